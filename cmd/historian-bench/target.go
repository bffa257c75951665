package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/bus"
)

// target is a running system that takes events from a broker.
type target struct {
	name    string
	url     string
	api     string // url with /api/v3
	broker  string
	busType string
	pids    func() []int
	dir     string // its data, if known

	// window is how many events may be on their way to it; 0 is ampleWindow.
	window int64
	// stored counts the events it holds.
	stored func() (int64, error)
	// settle, if set, returns when its work in the background is done.
	settle func() error
	// cool, if set, starts it again with none of its data in memory.
	cool func() error

	fidelity fidelity
	// used says that its memory tells of an earlier workload.
	used bool
}

func (t *target) usage() (usage, error) { return measureProcesses(t.pids()) }

// coreDataTarget is anything with core-data's routes.
func (b *bench) coreDataTarget(name, url, broker string) *target {
	t := &target{name: name, url: url, api: strings.TrimSuffix(url, "/") + common.ApiBase, broker: broker, busType: bus.MQTT}
	t.stored = func() (int64, error) { return b.count(t.api + "/event/count") }
	return t
}

func (b *bench) count(url string) (int64, error) {
	var reply struct{ Count int64 }
	err := b.getJSON(url, &reply)
	return reply.Count, err
}

// checkCounts holds the target to exactly the dataset's events and readings.
func (b *bench) checkCounts(t *target, d dataset) error {
	for route, want := range map[string]int64{"/event/count": d.events(), "/reading/count": d.readings()} {
		if got, err := b.count(t.api + route); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("%s is %d, and should be %d", route, got, want)
		}
	}
	return nil
}

const wearFigure = "Bytes reaching the disk a reading"

// measureIngest returns what it costs the target to take the dataset and
// settle. send returns once all is stored.
func (b *bench) measureIngest(t *target, d dataset, send func(*target, dataset) error) ([]figure, error) {
	diskBefore, err := diskWrites(b.dir)
	if err != nil {
		return nil, err
	}
	before, err := t.usage()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := send(t, d); err != nil {
		return nil, err
	}
	took := time.Since(start)
	if t.settle != nil {
		if err := t.settle(); err != nil {
			return nil, err
		}
	}
	after, err := t.usage()
	if err != nil {
		return nil, err
	}
	disk, err := diskWrites(b.dir)
	if err != nil {
		return nil, err
	}
	readings := float64(d.readings())
	figures := []figure{
		{name: "CPU a reading, µs", value: (after.cpu - before.cpu).Seconds() * 1e6 / readings},
		{name: "Readings a second", value: readings / took.Seconds(), moreIsBetter: true},
	}
	if t.dir != "" {
		size, err := b.settledSize(t.dir)
		if err != nil {
			return nil, err
		}
		figures = append(figures,
			figure{name: "Disk bytes a reading", value: float64(size) / readings},
			figure{name: "Bytes written a reading", value: float64(after.written-before.written) / readings})
	}
	figures = append(figures, figure{name: wearFigure, value: (disk - diskBefore) / readings})
	if !t.used {
		figures = append(figures, mebibytes("Idle RSS", before.rss), mebibytes("Peak RSS", after.peakRSS))
	}
	return figures, nil
}
