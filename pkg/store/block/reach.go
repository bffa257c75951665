package block

import (
	"math"
	"slices"
	"sort"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Reach ties stretches of a block's events to the origins of their readings.
type Reach struct {
	block *Block
	// No reading from event i on is before low[i], and none up to event i is
	// after high[i]. Both are nil if the events' own origins serve.
	low, high []int64
}

// EventReach goes by the events' own origins.
func (b *Block) EventReach() Reach { return Reach{block: b} }

// Reach goes by the readings in the chosen columns.
func (b *Block) Reach(parts Parts) (Reach, error) {
	if !b.ownOrigins {
		return b.EventReach(), nil
	}
	low, high := slices.Repeat([]int64{math.MaxInt64}, b.Events), slices.Repeat([]int64{math.MinInt64}, b.Events)
	for index := range b.Columns {
		if !parts.has(index) {
			continue
		}
		times, err := b.rowOrigins(index)
		if err != nil {
			return Reach{}, err
		}
		owners := b.ownersOf(index)
		for row, origin := range times {
			i := owner(owners, row)
			low[i], high[i] = min(low[i], origin), max(high[i], origin)
		}
	}
	for i, j := 1, b.Events-2; i < b.Events; i, j = i+1, j-1 {
		high[i], low[j] = max(high[i], high[i-1]), min(low[j], low[j+1])
	}
	return Reach{b, low, high}, nil
}

// Events returns a stretch of events outside which nothing lies in span.
func (r Reach) Events(span event.Span) (from, to int) {
	if r.low == nil {
		return r.block.EventsIn(span)
	}
	from, _ = slices.BinarySearch(r.high, span.Start)
	return from, sort.Search(len(r.low), func(i int) bool { return r.low[i] > span.End })
}

// Span covers all that events [from, to) hold.
func (r Reach) Span(from, to int) event.Span {
	if r.low == nil {
		return event.Span{Start: r.block.origin(from), End: r.block.origin(to - 1)}
	}
	return event.Span{Start: r.low[from], End: r.high[to-1]}
}
