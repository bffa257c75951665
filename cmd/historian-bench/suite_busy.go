package main

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

var busySuite = suite{
	name: "busy", about: "core-data's routes at rest, and while events arrive at -rate or as fast as they are taken",
	workloads: "B", run: runBusy,
}

func runBusy(b *bench, d dataset) error {
	h, d, err := b.startLoaded(d)
	if err != nil {
		return err
	}
	resting, err := b.timeRoutes(h.target, d)
	if err != nil {
		return err
	}
	var busy []figure
	h.fidelity.growing = true
	f, err := b.whileFeeding(h.target, d, func() (err error) {
		busy, err = b.timeRoutes(h.target, d)
		return err
	})
	if err == nil {
		err = f.awaitBacklog(0)
	}
	if err != nil {
		return err
	}
	arrived := float64(f.sent-f.held) * float64(d.Readings)
	used, err := h.usage()
	b.print(humanize.Comma(d.readings())+" readings", column{"at rest", resting}, column{"during ingest", busy})
	b.print("Meanwhile", column{h.name, []figure{
		{name: "Readings a second", value: arrived / time.Since(f.began).Seconds()},
		mebibytes("Peak RSS", used.peakRSS),
	}})
	return err
}

// whileFeeding calls work while the events that follow the dataset are published.
func (b *bench) whileFeeding(t *target, d dataset, work func() error) (*feed, error) {
	f, err := b.newFeed(t)
	if err != nil {
		return nil, err
	}
	d.rounds = math.MaxInt64 / d.Round()
	stop, cancel := context.WithCancel(b.ctx)
	fed := make(chan error)
	go func() { fed <- f.send(stop, d, b.rate) }()
	err = work()
	cancel()
	return f, errors.Join(err, <-fed)
}
