package main

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// query is a request to one of core-data's list or count routes.
type query struct {
	events           bool // else readings
	device, resource string
	span             event.Span
	offset, limit    int64
}

// row is a reading or, with no reading, a whole event.
type row struct {
	event   *event.Event
	reading *event.Reading
}

func (r row) origin() int64 {
	if r.reading == nil {
		return r.event.Origin
	}
	return r.reading.Origin
}

// model works out the answer to a query from the workload alone, and makes
// only the events near the page, so a dataset may be of any size.
type model struct {
	dataset
	query
	// slots are where the query's names match in each round, in the order sent.
	slots []slot
}

type slot struct {
	place   int64
	reading int // -1 for the event
}

func newModel(d dataset, q query) model {
	m := model{dataset: d, query: q}
	for place := range d.Round() {
		if q.device != "" && d.Device(int(place%int64(d.Devices))) != q.device {
			continue
		}
		if q.events {
			m.slots = append(m.slots, slot{place, -1})
			continue
		}
		for i, r := range d.Event(place).Readings {
			if q.resource == "" || r.Resource == q.resource {
				m.slots = append(m.slots, slot{place, i})
			}
		}
	}
	return m
}

func (m model) perRound() int64 { return int64(len(m.slots)) }

// matches counts the rows of the dataset that have the query's names.
func (m model) matches() int64 { return m.rounds * m.perRound() }

// answer returns the total and the page of a store that holds the first sent
// matches. near is the page and its neighbours, for a peer whose order is rough.
func (m model) answer(sent int64) (total int64, page, near []row) {
	// No row is further than this from the place that its turn to be sent gives it.
	margin := (m.overlap() + 1) * m.perRound()
	offset := m.offset
	if m.span == event.Always {
		skipped, end := max(0, offset-margin), min(offset+m.limit+margin, sent)
		total, offset = sent, offset-skipped
		if m.Interval > 0 {
			near = m.rows(sent-end, sent-skipped)
		} else {
			near = m.rows(skipped, end)
		}
	} else {
		a, b := (m.span.Start-m.Start)/int64(m.Interval), (m.span.End-m.Start)/int64(m.Interval)
		near = m.rows(max(0, min(a, b)*m.perRound()-margin), min((max(a, b)+1)*m.perRound()+margin, sent))
		near = slices.DeleteFunc(near, func(r row) bool { return !m.span.Has(r.origin()) })
		total = int64(len(near))
	}
	slices.SortFunc(near, func(a, b row) int { return cmp.Compare(b.origin(), a.origin()) })
	size := int64(len(near))
	return total, near[min(offset, size):min(offset+m.limit, size)], near
}

// rows makes the matches from first up to end, in the order sent.
func (m model) rows(first, end int64) (rows []row) {
	var e *event.Event
	made := int64(-1)
	for i := first; i < end; i++ {
		s := m.slots[i%m.perRound()]
		if n := i/m.perRound()*m.Round() + s.place; n != made {
			e, made = m.Event(n), n
		}
		r := row{event: e}
		if s.reading >= 0 {
			r.reading = &e.Readings[s.reading]
		}
		rows = append(rows, r)
	}
	return rows
}
