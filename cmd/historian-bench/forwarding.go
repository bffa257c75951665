package main

import (
	"bytes"
	"fmt"
	"net/http"
	"time"

	"github.com/edgehistorian/app-historian/pkg/forward"
)

// withForwarder is withEnv for a forwarder, of raw readings if interval is 0. A store that
// has had one keeps its cursor, and a new one starts from now, so nothing goes before sendAll.
func (b *bench) withForwarder(kind, url string, interval time.Duration) (undo func()) {
	const prefix = "HISTORIAN_FORWARDERS_BENCH_"
	return b.withEnv(prefix+"TYPE="+kind, prefix+"URL="+url, prefix+"INTERVAL="+interval.String(), prefix+"START=now",
		"HISTORIAN_FORWARDING_GATEWAY=bench", "HISTORIAN_FORWARDING_BUCKETDELAY=0s")
}

// forwarding is a service with one forwarder.
type forwarding struct {
	*bench
	*historian
}

// awaitCursor waits until that many events have been sent.
func (f forwarding) awaitCursor(events int64) (forward.Status, error) {
	var reply struct{ Forwarder forward.Status }
	for deadline := time.Now().Add(time.Hour); ; {
		err := f.getJSON(f.api+"/forwarder/name/bench", &reply)
		if s := reply.Forwarder; err == nil && (s.Failures+s.SetAside > 0 || time.Now().After(deadline)) {
			err = fmt.Errorf("the forwarder is in trouble: %+v", s)
		}
		if err != nil || reply.Forwarder.Cursor >= uint64(events) {
			return reply.Forwarder, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// sendAll rewinds, and times the dataset on its way.
func (f forwarding) sendAll(d dataset) (sent forward.Status, took time.Duration, err error) {
	began := time.Now()
	if _, err = f.request(http.MethodPost, f.api+"/forwarder/name/bench/rewind?to=beginning", new(bytes.Buffer)); err == nil {
		sent, err = f.awaitCursor(d.events())
	}
	return sent, time.Since(began), err
}
