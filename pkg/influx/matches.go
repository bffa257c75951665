package influx

import (
	"cmp"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// matchParts is how many parts of all its series a table's matches are placed in.
const matchParts = 1000

// matches says where the readings lie that a condition on the value admits.
type matches struct {
	within  event.Span // what was searched
	count   int64
	devices []string
	spans   []event.Span // in order
}

// findMatches asks the engine, which goes through a column many times faster than through whole readings.
func (t *table) findMatches(span event.Span) (*matches, error) {
	if t.matches != nil && t.matches.within == span {
		return t.matches, nil
	}
	q := t.aggregation(span)
	q.Functions = []query.Function{query.Count}
	if parts := matchParts / len(t.series); parts > 1 {
		q.Points = parts
	}
	found, reach := &matches{within: span}, uint64(0)
	err := t.engine.Aggregate(t.ctx, q, func(g *query.Group) error {
		before := found.count
		for i := range g.Buckets {
			if b := &g.Buckets[i]; b.Count > 0 {
				found.count, found.spans = found.count+b.Count, append(found.spans, event.Span{Start: b.FirstAt, End: b.LastAt})
			}
		}
		if reach = uint64(g.Interval); found.count > before {
			found.devices = append(found.devices, g.Device)
		}
		return nil
	})
	if q.Points == 0 {
		reach = math.MaxUint64
	}
	found.spans = joinSpans(found.spans, reach)
	t.matches = found
	return found, err
}

// joinSpans sorts spans, and makes one of those that are no further apart than reach.
func joinSpans(spans []event.Span, reach uint64) (joined []event.Span) {
	slices.SortFunc(spans, func(a, b event.Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, span := range spans {
		if n := len(joined) - 1; n >= 0 && (span.Start <= joined[n].End || uint64(span.Start-joined[n].End) <= reach) {
			joined[n] = joined[n].Union(span)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}
