package main

import (
	"cmp"
	"fmt"
	"slices"
)

var wearSuite = suite{
	name: "wear", about: "bytes that reach the disk in -duration at 10 events a second, or -rate; beside the peer, if there is one",
	workloads: "B", run: runWear,
}

// runWear needs the disk to itself, and the peer's data on the same disk as -dir.
func runWear(b *bench, d dataset) error {
	rate := cmp.Or(b.rate, 10)
	d = d.lasting(b.duration, rate).recent()
	title := fmt.Sprintf("%d events at %g a second", d.events(), rate)
	return b.compare(title, d, func(t *target) ([]figure, error) {
		figures, err := b.ingestAndAsk(t, d, func(t *target, d dataset) error { return b.publishAt(t, d, rate) })
		if err != nil {
			return nil, err
		}
		return wearFigures(figures, d, rate), nil
	})
}

// wearFigures takes the wear from those of an ingest, and works out a day's at that many events a second.
func wearFigures(ingest []figure, d dataset, rate float64) []figure {
	wear := ingest[slices.IndexFunc(ingest, func(f figure) bool { return f.name == wearFigure })]
	readingsInDay := float64(d.Readings) * rate * day.Seconds()
	return []figure{wear, {name: "MiB a day", value: wear.value * readingsInDay / (1 << 20)}}
}
