package store

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// Selection is a filter over whole events or over readings. Make one with Events or Readings.
type Selection struct {
	event.Filter // its lists are sorted sets
	WholeEvents  bool
	// Known, unless nil, keeps a walk from reading a stream before it reaches the stream's rows.
	Known Whereabouts
}

// Whereabouts gives, for some streams of a view, a span outside which nothing is selected.
type Whereabouts map[*Stream]event.Span

// Events selects events by their device and origin.
func Events(f event.Filter) Selection {
	return Selection{Filter: event.Filter{Devices: sortedSet(f.Devices), Span: f.Span}, WholeEvents: true}
}

// Readings selects readings by their device, resource and own origin.
func Readings(f event.Filter) Selection {
	return Selection{Filter: event.Filter{Devices: sortedSet(f.Devices), Resources: sortedSet(f.Resources), Span: f.Span}}
}

func admits(sorted []string, name string) bool {
	_, ok := slices.BinarySearch(sorted, name)
	return ok || len(sorted) == 0
}

// HasColumn reports whether the column may hold selected readings.
func (s *Selection) HasColumn(c *block.Column) bool {
	return c.Span.Overlaps(s.Span) && admits(s.Resources, c.Resource)
}

// Parts chooses a block's columns by name alone, so that a reading's place in its event does not depend on the span.
func (s *Selection) Parts(h *block.Header) block.Parts {
	parts := block.Parts{NoEventIDs: true}
	if len(s.Resources) > 0 {
		parts.Columns = make([]bool, len(h.Columns))
		for i := range h.Columns {
			parts.Columns[i] = admits(s.Resources, h.Columns[i].Resource)
		}
	}
	return parts
}

// InBlock gives the count and span of a block's events, or of its columns,
// that may be selected. If the selection covers that span, they all are.
func (s *Selection) InBlock(h *block.Header) (count int64, span event.Span) {
	span = event.Never
	if s.WholeEvents && h.EventSpan.Overlaps(s.Span) {
		return int64(h.Events), h.EventSpan
	}
	for i := 0; i < len(h.Columns) && !s.WholeEvents; i++ {
		if c := &h.Columns[i]; s.HasColumn(c) {
			count, span = count+int64(c.Count), span.Union(c.Span)
		}
	}
	return count, span
}

// InTotals gives the count and span of a stream's events, or of its selected resources, at any time.
func (s *Selection) InTotals(t *Totals) (count int64, span event.Span) {
	switch {
	case s.WholeEvents:
		return t.Events, t.EventSpan
	case len(s.Resources) == 0:
		return t.Readings, t.ReadingSpan
	}
	span = event.Never
	for _, resource := range s.Resources {
		if at, ok := t.Find(resource); ok {
			count, span = count+t.Series[at].Count, span.Union(t.Series[at].Span)
		}
	}
	return count, span
}
