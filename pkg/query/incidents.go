package query

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// MaxIncidents is the most gaps, glitches or resets of one group that are listed.
const MaxIncidents = 1000

// Incidents counts the gaps, the glitches or the resets that an answer rests on, and lists the first MaxIncidents.
type Incidents struct {
	Count int64
	Spans []event.Span

	last event.Span
}

// add joins a span to the one before it, if they touch.
func (in *Incidents) add(span event.Span) {
	if in.Count == 0 || span.Start < in.last.Start || span.Start-1 > in.last.End {
		in.addSome(1, span)
		return
	}
	if n := len(in.Spans); in.Spans[n-1] == in.last {
		in.Spans[n-1] = in.last.Union(span)
	}
	in.last = in.last.Union(span)
}

// addSome counts incidents of which only the span that holds them all is known.
func (in *Incidents) addSome(count int64, span event.Span) {
	if count == 0 {
		return
	}
	in.Count += count
	in.last = span
	if len(in.Spans) < MaxIncidents {
		in.Spans = append(in.Spans, span)
	}
}

// sort puts the spans of several devices in order.
func (in *Incidents) sort() {
	slices.SortFunc(in.Spans, func(a, b event.Span) int { return cmp.Compare(a.Start, b.Start) })
}
