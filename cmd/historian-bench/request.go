package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"time"
)

// client keeps a connection for every concurrent caller, and uses no proxy.
var client = &http.Client{
	Timeout:   2 * time.Minute,
	Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true},
}

// request reads the whole reply into a buffer, which it empties first, and
// says how long that took. Any status but 2xx is an error.
func (b *bench) request(method, url string, into *bytes.Buffer) (time.Duration, error) {
	return b.requestWith(method, url, nil, into)
}

// requestWith is request with a body.
func (b *bench) requestWith(method, url string, body io.Reader, into *bytes.Buffer) (time.Duration, error) {
	request, err := http.NewRequestWithContext(b.ctx, method, url, body)
	if err != nil {
		return 0, err
	}
	into.Reset()
	start := time.Now()
	reply, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	_, err = into.ReadFrom(reply.Body)
	took := time.Since(start)
	if err == nil && reply.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %.300s", method, url, reply.Status, into)
	}
	return took, err
}

func (b *bench) getJSON(url string, into any) error {
	var reply bytes.Buffer
	if _, err := b.request(http.MethodGet, url, &reply); err != nil {
		return err
	}
	return json.Unmarshal(reply.Bytes(), into)
}

// probe is a GET and the judge of its reply.
type probe struct {
	url   string
	check func(reply []byte) error
}

// timeProbes returns the median time of -repeats probes, after one that warms up.
func (b *bench) timeProbes(next func() probe) (time.Duration, error) {
	var times []time.Duration
	var reply bytes.Buffer
	for range 1 + b.repeats {
		p := next()
		runtime.GC() // or collecting what the last check left would compete with the target
		took, err := b.request(http.MethodGet, p.url, &reply)
		if err != nil {
			return 0, err
		}
		if err := p.check(reply.Bytes()); err != nil {
			return 0, fmt.Errorf("wrong answer to GET %s: %w", p.url, err)
		}
		times = append(times, took)
	}
	return median(times[1:]), nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
