package pipeline

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// MaxOddClocks is how many devices OddClocks names.
const MaxOddClocks = 100

// OddClock names a device whose origins do not look like nanoseconds. They are stored as sent.
type OddClock struct {
	Device string `json:"deviceName"`
	// Unit is seconds, milliseconds or microseconds.
	Unit string `json:"unit"`
	// Origin is the latest such origin.
	Origin int64 `json:"origin"`
}

// OddClocks lists, by name, the first MaxOddClocks such devices since the start.
func (p *Pipeline) OddClocks() []OddClock {
	p.clocks.lock.Lock()
	defer p.clocks.lock.Unlock()
	clocks := make([]OddClock, 0, len(p.clocks.devices))
	for _, name := range slices.Sorted(maps.Keys(p.clocks.devices)) {
		clocks = append(clocks, *p.clocks.devices[name])
	}
	return clocks
}

type clockWatch struct {
	lock    sync.Mutex
	devices map[string]*OddClock
}

func (w *clockWatch) check(e *event.Event) {
	origin := e.Origin
	for i := 0; event.OddUnit(origin) == ""; i++ {
		if i == len(e.Readings) {
			return
		}
		origin = e.Readings[i].Origin
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	clock := w.devices[e.Device]
	if clock == nil {
		if len(w.devices) == MaxOddClocks {
			return
		}
		if w.devices == nil {
			w.devices = map[string]*OddClock{}
		}
		clock = &OddClock{Device: strings.Clone(e.Device)}
		w.devices[clock.Device] = clock
	}
	clock.Unit, clock.Origin = event.OddUnit(origin), origin
}
