package main

import "github.com/dustin/go-humanize"

var growthSuite = suite{
	name: "growth", about: "core-data's routes and memory on a store of -baseline readings, and on one of -readings",
	workloads: "B", run: runGrowth,
}

func runGrowth(b *bench, large dataset) error {
	var columns []column
	for _, d := range []dataset{newDataset(large.Workload, b.baseline), large} {
		h, d, err := b.startLoaded(d)
		if err != nil {
			return err
		}
		idle, err := h.usage()
		if err != nil {
			return err
		}
		figures, err := b.timeRoutes(h.target, d)
		if err != nil {
			return err
		}
		after, err := h.usage()
		if err != nil {
			return err
		}
		h.server.Stop()
		figures = append(figures, mebibytes("Idle RSS", idle.rss), mebibytes("Peak RSS", after.peakRSS))
		columns = append(columns, column{humanize.Comma(d.readings()), figures})
	}
	b.print("Readings in the store", columns...)
	return nil
}
