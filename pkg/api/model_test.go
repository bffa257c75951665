package api_test

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// model is the plainest store: the events, in commit order.
type model struct {
	events []*event.Event
	known  map[identity]bool
}

type identity struct {
	device, id string
	origin     int64
}

func identityOf(e *event.Event) identity { return identity{e.Device, e.ID, e.Origin} }

type row struct {
	event   *event.Event
	reading *event.Reading
}

// add reports false for a duplicate.
func (m *model) add(e *event.Event) bool {
	if m.known[identityOf(e)] {
		return false
	}
	m.known[identityOf(e)] = true
	m.events = append(m.events, clone(e))
	return true
}

func clone(e *event.Event) *event.Event {
	c := *e
	c.Readings = slices.Clone(e.Readings)
	return &c
}

func (m *model) deleteEvents(doomed func(*event.Event) bool) {
	m.events = slices.DeleteFunc(m.events, func(e *event.Event) bool {
		m.known[identityOf(e)] = !doomed(e)
		return !m.known[identityOf(e)]
	})
}

// deleteReadings also deletes the events that it leaves empty.
func (m *model) deleteReadings(f event.Filter) {
	m.deleteEvents(func(e *event.Event) bool {
		e.Readings = slices.DeleteFunc(e.Readings, func(r event.Reading) bool {
			return f.HasDevice(e.Device) && f.HasResource(r.Resource) && f.Has(r.Origin)
		})
		return len(e.Readings) == 0
	})
}

// event is the last committed with that id, or nil.
func (m *model) event(id string) *event.Event {
	for _, e := range slices.Backward(m.events) {
		if e.ID == id {
			return e
		}
	}
	return nil
}

// selectEvents lists the matches, oldest first.
func (m *model) selectEvents(f event.Filter) []*event.Event {
	matches := slices.DeleteFunc(slices.Clone(m.events), func(e *event.Event) bool { return !f.HasDevice(e.Device) || !f.Has(e.Origin) })
	slices.SortStableFunc(matches, func(a, b *event.Event) int { return cmp.Compare(a.Origin, b.Origin) })
	return matches
}

// selectReadings lists the matches, oldest first.
func (m *model) selectReadings(f event.Filter) []row {
	var matches []row
	for _, e := range m.events {
		for i := range e.Readings {
			if r := &e.Readings[i]; f.HasDevice(e.Device) && f.HasResource(r.Resource) && f.Has(r.Origin) {
				matches = append(matches, row{e, r})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b row) int { return cmp.Compare(a.reading.Origin, b.reading.Origin) })
	return matches
}
