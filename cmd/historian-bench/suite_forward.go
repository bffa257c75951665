package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/edgehistorian/app-historian/pkg/forward"
)

var forwardSuite = suite{
	name: "forward", about: "a backlog drained to VictoriaMetrics during ingest, beside ready-made line protocol; then following live data for -duration",
	workloads: "B", run: runForward,
}

const (
	// liveRate is the events that arrive in a second, unless -rate says otherwise.
	liveRate = 100
	// readyMadeSize is the bytes of lines in one request.
	readyMadeSize = 1 << 20
)

func runForward(b *bench, large dataset) error {
	defer func(rate float64) { b.rate = rate }(b.rate)
	b.rate = cmp.Or(b.rate, liveRate)
	var drains, follows []column
	for _, d := range []dataset{large, newDataset(large.Workload, b.baseline)} {
		drain, follow, err := b.measureForwarder(d)
		if err != nil {
			return err
		}
		name := humanize.Comma(d.readings())
		drains, follows = append(drains, column{name, drain}), append(follows, column{name, follow})
	}
	beside := []column{{"forwarder", drains[0].figures}}
	for _, encoding := range []string{"gzip", "identity"} {
		figures, err := b.postReadyMade(large, encoding)
		if err != nil {
			return err
		}
		beside = append(beside, column{"ready-made, " + encoding, figures})
	}
	b.print("A backlog of "+drains[0].name, beside...)
	b.print("Draining a backlog of", drains...)
	b.print("Following a history of", follows...)
	return nil
}

func (b *bench) measureForwarder(d dataset) (drain, follow []figure, err error) {
	database, err := b.launchVictoriaMetrics()
	if err != nil {
		return nil, nil, err
	}
	defer database.Stop()
	defer b.withForwarder(forward.Influx, database.url, 0)()
	h, d, err := b.startLoaded(d)
	if err != nil {
		return nil, nil, err
	}
	defer h.server.Stop()
	f := forwarding{b, h}
	if drain, d, err = f.drain(d); err != nil {
		return nil, nil, err
	}
	if follow, d, err = f.follow(d); err != nil {
		return nil, nil, err
	}
	_, err = b.request(http.MethodGet, database.url+"/internal/force_flush", new(bytes.Buffer))
	return drain, follow, cmp.Or(err, b.checkVictoriaMetrics(database, d))
}

// drain also returns what the store holds afterwards.
func (f forwarding) drain(d dataset) ([]figure, dataset, error) {
	var took time.Duration
	var sent forward.Status
	var stored int64
	before, err := f.usage()
	if err != nil {
		return nil, d, err
	}
	live, err := f.whileFeeding(f.target, d, func() (err error) {
		if sent, took, err = f.sendAll(d); err == nil {
			stored, err = f.stored()
		}
		return err
	})
	if err != nil {
		return nil, d, err
	}
	after, err := f.usage()
	readings := float64(sent.ReadingsSent)
	figures := []figure{
		{name: "Readings a second", value: readings / took.Seconds(), moreIsBetter: true},
		{name: "Bytes on the wire a reading", value: float64(sent.BytesSent) / readings},
		{name: "CPU a reading, µs", value: float64((after.cpu - before.cpu).Microseconds()) / readings},
		mebibytes("Peak RSS", after.peakRSS),
		{name: "Live events stored meanwhile, a second", value: float64(stored-d.events()) / took.Seconds(), moreIsBetter: true},
	}
	d.rounds = (live.sent + d.Round() - 1) / d.Round()
	return figures, d, cmp.Or(err, live.awaitBacklog(0), f.publishAt(f.target, d, 0))
}

// follow also returns what the store holds afterwards.
func (f forwarding) follow(held dataset) ([]figure, dataset, error) {
	d := held
	d.rounds += held.lasting(f.duration, f.rate).rounds
	first, err := f.awaitCursor(held.events())
	before, usageErr := f.usage()
	if err = cmp.Or(err, usageErr); err == nil {
		err = f.publish(f.target, d)
	}
	if err != nil {
		return nil, d, err
	}
	last, err := f.awaitCursor(d.events())
	after, usageErr := f.usage()
	readings := float64(d.readings() - held.readings())
	return []figure{
		{name: "CPU a reading, ingest included, µs", value: float64((after.cpu - before.cpu).Microseconds()) / readings},
		{name: "Bytes on the wire a reading", value: float64(last.BytesSent-first.BytesSent) / readings},
	}, d, cmp.Or(err, usageErr)
}

// postReadyMade times a new VictoriaMetrics on lines that lie ready in files, one request at a time.
func (b *bench) postReadyMade(d dataset, encoding string) ([]figure, error) {
	paths, size, err := b.writeLines(d, encoding)
	if err != nil {
		return nil, err
	}
	database, err := b.launchVictoriaMetrics()
	if err != nil {
		return nil, err
	}
	defer database.Stop()
	began := time.Now()
	for _, path := range paths {
		if err := b.postFile(database.url+"/write?precision=ns", path, encoding); err != nil {
			return nil, err
		}
	}
	return []figure{
		{name: "Readings a second", value: float64(d.readings()) / time.Since(began).Seconds()},
		{name: "Bytes on the wire a reading", value: float64(size) / float64(d.readings())},
	}, nil
}

func (b *bench) writeLines(d dataset, encoding string) (paths []string, size int, err error) {
	dir, err := b.folder()
	var lines []byte
	for n := int64(0); n < d.events() && err == nil; n++ {
		e := d.Event(n)
		for _, r := range e.Readings {
			value, isNumber := r.Number()
			if !isNumber {
				return nil, 0, fmt.Errorf("VictoriaMetrics keeps no %s values", r.Type)
			}
			lines = value.Append(append(lines, r.Resource+",device="+e.Device+",gateway=bench value="...))
			lines = append(strconv.AppendInt(append(lines, ' '), r.Origin, 10), '\n')
		}
		if len(lines) < readyMadeSize && n < d.events()-1 {
			continue
		}
		body := lines
		if encoding == "gzip" {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(lines) // a buffer takes everything
			_ = w.Close()
			body = packed.Bytes()
		}
		paths, size, lines = append(paths, filepath.Join(dir, strconv.Itoa(len(paths)))), size+len(body), lines[:0]
		err = cmp.Or(os.WriteFile(paths[len(paths)-1], body, 0o600), b.ctx.Err())
	}
	return paths, size, err
}

func (b *bench) postFile(url, path, encoding string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	request, err := http.NewRequestWithContext(b.ctx, http.MethodPost, url, file) // which closes it
	if err != nil {
		return err
	}
	request.Header.Set("Content-Encoding", encoding)
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	if _ = reply.Body.Close(); reply.StatusCode != http.StatusNoContent {
		return fmt.Errorf("POST %s: %s", url, reply.Status)
	}
	return nil
}
