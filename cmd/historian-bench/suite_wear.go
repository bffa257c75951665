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
		wear := figures[slices.IndexFunc(figures, func(f figure) bool { return f.name == wearFigure })]
		const day = 24 * 60 * 60
		return []figure{wear, {name: "MiB a day", value: wear.value * float64(d.Readings) * rate * day / (1 << 20)}}, nil
	})
}
