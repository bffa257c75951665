package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"time"
)

var changesSuite = suite{
	name: "changes", about: "the deletes, and listing and replaying dead letters, with -baseline readings and with -readings",
	workloads: "B", run: runChanges,
}

func runChanges(b *bench, large dataset) error {
	return b.smallAndLarge(large, func(d dataset) ([]figure, error) {
		deletes, err := b.measureDeletes(d)
		if err != nil {
			return nil, err
		}
		letters, err := b.measureDeadLetters(newDataset(d.Workload, d.readings()/10))
		return append(deletes, letters...), err
	})
}

// measureDeletes times each delete, the count that follows it, and the work that it leaves to the merger.
func (b *bench) measureDeletes(d dataset) (figures []figure, err error) {
	dir, err := b.loadAnew(d)
	if err != nil {
		return nil, err
	}
	h, err := b.startHistorian(dir)
	if err != nil {
		return nil, err
	}
	defer h.server.Stop()
	// The deletes are modelled by round and device, so a reading must lie within its event's round.
	if d.Lag > 0 || d.Interval.Abs() < time.Second {
		return nil, fmt.Errorf("the rounds of %s lie too close to be deleted one by one", d.Name)
	}
	devices, half := int64(d.Devices), d.rounds/2
	middle := d.between(half / 2).Union(d.between(half + half/2))
	gone := make([]bool, d.events())
	for _, step := range []struct {
		name  string
		path  func() string
		takes func(n, round int64) bool
	}{
		{"the oldest event by id", func() string { return "/event/id/" + d.Event(0).ID }, func(n, _ int64) bool { return n == 0 }},
		{"half of a device by range", func() string {
			return fmt.Sprintf("/reading?device=%s&start=%d&end=%d", d.Device(0), middle.Start, middle.End)
		}, func(n, round int64) bool { return n%devices == 0 && half/2 <= round && round < half+half/2 }},
		{"half of all by age", func() string {
			return fmt.Sprint("/event/age/", time.Now().UnixNano()-d.between(half).Start)
		}, func(_, round int64) bool { return round < half == (d.Interval > 0) }},
		{"a device", func() string { return "/event/device/name/" + d.Device(0) }, func(n, _ int64) bool { return n%devices == 0 }},
	} {
		before, err := h.usage()
		if err != nil {
			return nil, err
		}
		took, err := b.request(http.MethodDelete, h.api+step.path(), new(bytes.Buffer))
		if err != nil {
			return nil, err
		}
		began := time.Now()
		left, err := h.stored()
		counted := time.Since(began)
		var want int64
		for n := range d.events() {
			if gone[n] = gone[n] || step.takes(n, n/d.Round()); !gone[n] {
				want++
			}
		}
		if err := cmp.Or(err, h.settle()); err != nil {
			return nil, err
		} else if left != want {
			return nil, fmt.Errorf("deleting %s leaves %d events, and should leave %d", step.name, left, want)
		}
		after, err := h.usage()
		if err != nil {
			return nil, err
		}
		figures = append(figures, milliseconds("Delete "+step.name, took), milliseconds("The next count, after "+step.name, counted),
			milliseconds("CPU until merged, after "+step.name, after.cpu-before.cpu))
	}
	used, err := h.usage()
	return append(figures, mebibytes("Peak RSS of the deletes", used.peakRSS)), err
}

// measureDeadLetters sends the dataset to a store with room for one series, which then gets room for all.
func (b *bench) measureDeadLetters(d dataset) ([]figure, error) {
	defer b.withEnv("HISTORIAN_STORE_DEADLETTERSIZE=4GiB")()
	undo := b.withEnv("HISTORIAN_STORE_MAXSERIES=1")
	h, err := b.startHistorian("")
	if undo(); err != nil {
		return nil, err
	}
	var letters struct{ TotalCount int64 }
	stored := h.stored
	h.stored = func() (int64, error) {
		events, err := stored()
		err = cmp.Or(err, b.getJSON(h.api+"/deadletter/all?limit=1", &letters))
		return events + letters.TotalCount, err
	}
	if err := b.publishAt(h.target, d, 0); err != nil {
		return nil, err
	}
	h.server.Stop()
	if h, err = b.startHistorian(h.dir); err != nil {
		return nil, err
	}
	defer h.server.Stop()
	var figures []figure
	const page = 20
	for i, offset := range []int64{0, max(0, letters.TotalCount-page)} {
		took, err := b.timeProbes(func() probe {
			return probe{fmt.Sprintf("%s/deadletter/all?limit=%d&offset=%d", h.api, page, offset), func(reply []byte) error {
				if got := int64(bytes.Count(reply, []byte(`"payload":`))); got != min(page, letters.TotalCount) {
					return fmt.Errorf("it has %d letters", got)
				}
				return nil
			}}
		})
		if err != nil {
			return nil, err
		}
		figures = append(figures, milliseconds([]string{"First", "Last"}[i]+" page of dead letters", took))
	}
	took, err := b.request(http.MethodPost, h.api+"/deadletter/replay", new(bytes.Buffer))
	used, usageErr := h.usage()
	return append(figures, figure{name: "Dead letters", value: float64(letters.TotalCount)}, each("Replay, a letter", took, letters.TotalCount),
		mebibytes("Peak RSS of the replay", used.peakRSS)), cmp.Or(err, usageErr, b.checkCounts(h.target, d))
}
