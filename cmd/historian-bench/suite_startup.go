package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

var startupSuite = suite{
	name: "startup", about: "from start to first answer after kill -9: on an empty store, and on one of -readings killed under load",
	workloads: "B", run: runStartup,
}

// loadBeforeCrash leaves the service with a journal to replay and blocks to merge.
const loadBeforeCrash = time.Second

func runStartup(b *bench, d dataset) error {
	empty, err := b.startHistorian("")
	if err != nil {
		return err
	}
	loaded, d, err := b.startLoaded(d)
	if err != nil {
		return err
	}
	var emptyTimes, loadedTimes []time.Duration
	for range b.crashes {
		took, err := b.crash(empty)
		if err != nil {
			return err
		}
		emptyTimes = append(emptyTimes, took)
		if took, err = b.crashUnderLoad(loaded, d); err != nil {
			return err
		}
		loadedTimes = append(loadedTimes, took)
	}
	loaded.fidelity.growing = true
	if _, err := b.timeRoutes(loaded.target, d); err != nil {
		return err
	}
	figures := func(times []time.Duration) []figure {
		return []figure{milliseconds("Start to first answer", median(times)), milliseconds("The slowest", slices.Max(times))}
	}
	b.print(fmt.Sprintf("%d times kill -9", b.crashes),
		column{"empty", figures(emptyTimes)}, column{humanize.Comma(d.readings()) + " readings", figures(loadedTimes)})
	return nil
}

// crashUnderLoad kills the service the moment it has stored a flood. It waits
// for the last event, so that the store stays the start of the workload.
func (b *bench) crashUnderLoad(h *historian, d dataset) (time.Duration, error) {
	f, err := b.whileFeeding(h.target, d, func() error { return b.sleep(loadBeforeCrash) })
	if err == nil {
		err = f.awaitBacklog(0)
	}
	if err != nil {
		return 0, err
	}
	took, err := b.crash(h)
	if err != nil {
		return 0, err
	}
	kept, err := h.stored()
	if err == nil && kept != f.sent {
		err = fmt.Errorf("%d events were stored before the kill, and %d after it", f.sent, kept)
	}
	return took, err
}

// crash kills the service and times its next start.
func (b *bench) crash(h *historian) (time.Duration, error) {
	h.server.Kill()
	start := time.Now()
	if err := h.server.Start(); err != nil {
		return 0, err
	}
	return time.Since(start), b.awaitSubscribed(h)
}
