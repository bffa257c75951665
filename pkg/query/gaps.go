package query

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Gaps returns the silences that a chart should leave blank: those longer than
// a bucket, and than missedReports of the series' usual interval. Each runs
// from one reading to the next.
func (g *Group) Gaps() (gaps []event.Span) {
	steps := make([]float64, 0, 2*len(g.Buckets))
	var between []event.Span
	var previous *Bucket
	for i := range g.Buckets {
		b := &g.Buckets[i]
		if readings := b.Count + b.Skipped; readings == 0 {
			continue
		} else if readings > 1 && b.Seen.Start < b.Seen.End {
			steps = append(steps, distance(b.Seen.Start, b.Seen.End)/float64(readings-1))
		}
		if previous != nil && previous.Seen.End < b.Seen.Start {
			steps = append(steps, distance(previous.Seen.End, b.Seen.Start))
			between = append(between, event.Span{Start: previous.Seen.End, End: b.Seen.Start})
		}
		previous = b
	}
	slices.Sort(steps)
	for _, span := range between {
		if distance(span.Start, span.End) > max(missedReports*steps[(len(steps)-1)/2], float64(g.Interval)) {
			gaps = append(gaps, span)
		}
	}
	return gaps
}
