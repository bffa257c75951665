package simulate

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Workload is an endless, regular stream of events. In each round every
// source of every device reports once.
type Workload struct {
	Name  string
	About string
	Seed  uint64

	Devices  int
	Sources  int           // events per device and round
	Readings int           // readings per event
	Start    int64         // the origin of round 0
	Interval time.Duration // from round to round; negative when history arrives backwards
	Jitter   time.Duration // an event's origin is later than its round's by less than this
	Lag      time.Duration // a reading's origin is earlier than its event's by less than this

	// describe gives a reading its resource, type and value.
	describe func(r *event.Reading, at position)
}

// position is a reading's place in a workload.
type position struct {
	series key // the same in every round
	round  int64
	column int // counted through the sources of a device
}

// FindWorkload returns the workload of that name, in any case.
func FindWorkload(name string) (Workload, error) {
	var names []string
	for _, w := range Workloads() {
		if strings.EqualFold(w.Name, name) {
			return w, nil
		}
		names = append(names, w.Name)
	}
	return Workload{}, fmt.Errorf("no workload is named %q: choose from %s", name, strings.Join(names, ", "))
}

// Round is the number of events in a round.
func (w Workload) Round() int64 { return int64(w.Devices) * int64(w.Sources) }

// EndingAt moves the workload in time so that its first count events fill the
// time just before end.
func (w Workload) EndingAt(end time.Time, count int64) Workload {
	rounds := (count + w.Round() - 1) / w.Round()
	w.Start = end.UnixNano() - max(rounds*int64(w.Interval), -int64(w.Interval))
	return w
}

// AtRate stretches time so that the origins advance by a second for every
// perSecond events.
func (w Workload) AtRate(perSecond float64) Workload {
	interval := max(1, time.Duration(float64(w.Round())/perSecond*float64(time.Second)))
	w.Jitter = min(w.Jitter, interval)
	if w.Interval < 0 {
		interval = -interval
	}
	w.Interval = interval
	return w
}

// Device is the name of the device with that number, from 0.
func (w Workload) Device(number int) string {
	return w.Name + "-device-" + strconv.Itoa(number)
}

// Event makes the event at place n of the stream, from 0. It comes from device
// number n % Devices. Another Seed gives other ids and values.
func (w Workload) Event(n int64) *event.Event {
	round, place := n/w.Round(), n%w.Round()
	source := int(place / int64(w.Devices))
	stream := key(w.Seed).named(w.Name).at(place)
	origin := w.Start + round*int64(w.Interval)
	own := stream.at(-1).at(origin)
	if w.Jitter > 0 {
		origin += own.below(int64(w.Jitter))
	}
	e := &event.Event{
		ID:       own.id(),
		Device:   w.Device(int(place % int64(w.Devices))),
		Profile:  w.Name + "-profile",
		Source:   "all",
		Origin:   origin,
		Readings: make([]event.Reading, w.Readings),
	}
	for i := range e.Readings {
		r := &e.Readings[i]
		r.ID, r.Origin = own.at(int64(2+i)).id(), origin
		series := stream.at(int64(i))
		if w.Lag > 0 {
			r.Origin -= series.at(origin).below(int64(w.Lag))
		}
		w.describe(r, position{series: series, round: round, column: source*w.Readings + i})
	}
	if w.Readings == 1 {
		e.Source = e.Readings[0].Resource
	}
	return e
}

// Events yields the events from place first up to, but not including, end.
func (w Workload) Events(first, end int64) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		for n := first; n < end; n++ {
			if !yield(w.Event(n)) {
				return
			}
		}
	}
}
