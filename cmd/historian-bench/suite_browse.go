package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/dustin/go-humanize"
)

var browseSuite = suite{
	name: "browse", about: "the lists of series, devices and latest values, and a chart of one whole series",
	workloads: "fleet,fast", run: runBrowse,
}

const (
	browsePage  = 100
	chartPoints = 2000
)

// browsed holds what the check needs of any of the answers.
type browsed struct {
	TotalCount int64
	Devices    []struct{}
	Readings   []struct{ Origin int64 }
	Series     []struct{}
}

func runBrowse(b *bench, d dataset) error {
	h, d, err := b.startLoaded(d)
	if err != nil {
		return err
	}
	random, series, devices := rand.New(rand.NewPCG(1, 2)), d.Round()*int64(d.Readings), int64(d.Devices)
	page := func(path string, total, rows int64) func() probe {
		return func() probe {
			url := fmt.Sprintf("%s/%slimit=%d&offset=%d", h.api, path, rows, random.Int64N(max(total-rows, 0)+1))
			return probe{url, func(data []byte) error { return d.checkPage(data, total, min(total, rows)) }}
		}
	}
	var figures []figure
	for _, query := range []struct {
		name string
		next func() probe
	}{
		{"100 series", page("series/all?", series, browsePage)},
		{"100 series, searched", page("series/all?search=DEVICE&", series, browsePage)},
		{"100 devices", page("device/all?", devices, browsePage)},
		{"100 devices that are offline", page("device/all?online=false&", devices, browsePage)},
		{"100 latest values", page("reading/latest?", series, browsePage)},
		{"10,000 latest values", page("reading/latest?", series, 10_000)},
		{"A chart of a whole series", func() probe {
			e := d.Event(random.Int64N(d.Round()))
			url := fmt.Sprintf("%s/aggregate?points=%d&func=min,max,avg,count,skipped&device=%s&resource=%s", h.api, chartPoints, e.Device, e.Readings[0].Resource)
			return probe{url, d.checkChart}
		}},
	} {
		took, err := b.timeProbes(query.next)
		if err != nil {
			return err
		}
		figures = append(figures, milliseconds(query.name, took))
	}
	after, err := h.usage()
	b.print(humanize.Comma(d.readings())+" readings", column{h.name, append(figures, mebibytes("Peak RSS", after.peakRSS))})
	return err
}

func (d dataset) checkPage(data []byte, total, rows int64) error {
	var reply browsed
	if err := json.Unmarshal(data, &reply); err != nil {
		return err
	}
	if got := int64(len(reply.Devices) + len(reply.Readings) + len(reply.Series)); got != rows || reply.TotalCount != total {
		return fmt.Errorf("%d rows of %d, and should be %d of %d", got, reply.TotalCount, rows, total)
	}
	lastRound := max(d.Start, d.Start+(d.rounds-1)*int64(d.Interval)) - int64(d.Lag)
	if slices.ContainsFunc(reply.Readings, func(r struct{ Origin int64 }) bool { return r.Origin < lastRound }) {
		return fmt.Errorf("a latest value is from before %d", lastRound)
	}
	return nil
}

func (d dataset) checkChart(data []byte) error {
	var reply struct {
		Series [1]struct{ Count, Skipped []int64 }
	}
	err := json.Unmarshal(data, &reply)
	var readings int64
	for _, count := range slices.Concat(reply.Series[0].Count, reply.Series[0].Skipped) {
		readings += count
	}
	if buckets := len(reply.Series[0].Count); err == nil && (readings != d.rounds || buckets > chartPoints) {
		return fmt.Errorf("%d readings in %d points, and should be %d", readings, buckets, d.rounds)
	}
	return err
}
