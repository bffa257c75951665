package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

var targetsSuite = suite{
	name: "targets", about: "backlogs of -baseline readings and of -readings drained to each kind of target, raw and as aggregates",
	workloads: "B", run: func(b *bench, d dataset) error { return b.smallAndLarge(d, b.measureTargets) },
}

const (
	bucketWidth = 5 * time.Minute
	// bucketReadings is how many functions a forwarder sends by default.
	bucketReadings = 4
)

func (b *bench) measureTargets(d dataset) (figures []figure, err error) {
	dir, err := b.loadAnew(d)
	if err != nil {
		return nil, err
	}
	for _, mode := range []struct {
		name     string
		interval time.Duration
		want     int64
	}{{"raw", 0, d.readings()}, {"aggregates", bucketWidth, d.buckets(bucketWidth) * bucketReadings}} {
		for i := 0; i < len(receivers) && mode.want > 0; i++ {
			name := receivers[i].name + ", " + mode.name
			drained, err := b.drainTo(receivers[i].start, dir, d, mode.interval, mode.want)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			for _, f := range drained {
				f.name = name + ": " + f.name
				figures = append(figures, f)
			}
		}
	}
	return figures, nil
}

// buckets counts those of numeric series that hold a reading.
func (d dataset) buckets(width time.Duration) int64 {
	type bucket struct {
		device, resource string
		number           int64
	}
	seen := map[bucket]bool{}
	for e := range d.Events(0, d.events()) {
		for _, r := range e.Readings {
			if _, isNumber := r.Number(); isNumber {
				seen[bucket{e.Device, r.Resource, r.Origin / int64(width)}] = true
			}
		}
	}
	return int64(len(seen))
}

// drainTo sends the store in dir to a new receiver, which should then hold so many readings.
func (b *bench) drainTo(start func(*bench) (receiver, error), dir string, d dataset, interval time.Duration, want int64) ([]figure, error) {
	b = &bench{options: b.options, ctx: b.ctx} // whose servers end with this drain
	defer b.cleanUp()
	to, err := start(b)
	if err != nil {
		return nil, err
	}
	b.withForwarder(to.kind, to.url, interval)
	h, err := b.startHistorian(dir)
	if err != nil {
		return nil, err
	}
	before, err := h.usage()
	if err != nil {
		return nil, err
	}
	sent, took, err := forwarding{b, h}.sendAll(d)
	after, usageErr := h.usage()
	if err = cmp.Or(err, usageErr); err != nil {
		return nil, err
	}
	// A bucket may go again when more of it has been read, and some targets keep both versions.
	var held int64
	err = b.await("the target to show all", stall, func() (bool, error) {
		held, err = to.count()
		return held >= want, err
	})
	if err != nil || held > sent.ReadingsSent || interval == 0 && sent.ReadingsSent != want {
		return nil, errors.Join(err, fmt.Errorf("%d readings were sent and the target holds %d; it should hold %d", sent.ReadingsSent, held, want))
	}
	return []figure{
		{name: "stored readings a second", value: float64(d.readings()) / took.Seconds(), moreIsBetter: true},
		each("CPU a reading", after.cpu-before.cpu, d.readings()),
		mebibytes("peak RSS", after.peakRSS),
	}, nil
}
