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
		in.Count++
		in.last = span
		if in.Count <= MaxIncidents {
			in.Spans = append(in.Spans, span)
		}
		return
	}
	in.last = in.last.Union(span)
	if in.Count <= MaxIncidents {
		in.Spans[in.Count-1] = in.last
	}
}

// sort puts the spans of several devices in order.
func (in *Incidents) sort() {
	slices.SortFunc(in.Spans, func(a, b event.Span) int { return cmp.Compare(a.Start, b.Start) })
}
