package block

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Reach ties stretches of a block's events to the origins of their rows: the events themselves, or some of their readings.
type Reach struct {
	block       *Block
	wholeEvents bool
	Parts       Parts
	// No row from event i on is before low[i], and none up to event i is
	// after high[i]. Both are nil if the events' own origins serve.
	low, high []int64
}

// EventReach goes by the events' own origins.
func (b *Block) EventReach() Reach { return Reach{block: b, wholeEvents: true} }

// Reach goes by the readings in the chosen columns, which must not change afterwards.
func (b *Block) Reach(parts Parts) (Reach, error) {
	if !b.ownOrigins {
		return Reach{block: b, Parts: parts}, nil
	}
	low, high := slices.Repeat([]int64{math.MaxInt64}, b.Events), slices.Repeat([]int64{math.MinInt64}, b.Events)
	err := b.eachOrigin(parts, 0, b.Events, func(i int, origin int64) { low[i], high[i] = min(low[i], origin), max(high[i], origin) })
	if err != nil {
		return Reach{}, err
	}
	for i, j := 1, b.Events-2; i < b.Events; i, j = i+1, j-1 {
		high[i], low[j] = max(high[i], high[i-1]), min(low[j], low[j+1])
	}
	return Reach{block: b, Parts: parts, low: low, high: high}, nil
}

// eachOrigin visits the chosen readings of events [from, to), in no order.
func (b *Block) eachOrigin(parts Parts, from, to int, visit func(event int, origin int64)) error {
	if from >= to {
		return nil
	} else if err := b.load(parts); err != nil {
		return err
	}
	first, _ := b.rowsBefore(make([]int, fewColumns), from)
	end, _ := b.rowsBefore(make([]int, fewColumns), to)
	origins := b.origins.raised(make([]int64, pageLength), from, to, b.EventSpan.Start)
	offsets := make([]int64, pageLength)
	for index, c := range b.columns {
		if parts.has(index) {
			owners := b.ownersOf(index)
			offsets = c.offsets.slice(offsets, first[index], end[index])
			for row, offset := range offsets {
				i := owner(owners, first[index]+row)
				visit(i, origins[i-from]+offset)
			}
		}
	}
	return nil
}

// Count counts the rows whose origins lie in span.
func (r Reach) Count(span event.Span) (count int, err error) {
	b, parts := r.block, r.Parts
	from, to := r.Events(span)
	if r.wholeEvents {
		return to - from, nil
	}
	if r.low != nil {
		// Only the events at either end may hold readings on both sides of it.
		inside, _ := slices.BinarySearch(r.low, span.Start)
		inside = max(from, min(inside, to))
		beyond := inside + sort.Search(to-inside, func(i int) bool { return r.high[inside+i] > span.End })
		tally := func(_ int, origin int64) {
			if span.Has(origin) {
				count++
			}
		}
		err = errors.Join(b.eachOrigin(parts, from, inside, tally), b.eachOrigin(parts, beyond, to, tally))
		from, to = inside, beyond
	}
	first, _ := b.rowsBefore(make([]int, fewColumns), from)
	end, _ := b.rowsBefore(make([]int, fewColumns), to)
	for index := range b.Columns {
		if parts.has(index) {
			count += end[index] - first[index]
		}
	}
	return count, err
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
