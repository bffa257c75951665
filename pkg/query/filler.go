package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// filler is the pointSink that fills the buckets of one group, a series at a time.
type filler struct {
	*Aggregation
	needs needs
	stop  context.CancelCauseFunc

	buckets []Bucket
	places  map[int64]int // by start; nil while the buckets come in order
	current *Bucket
	held    int // see heldValues.size

	previous point // of the series in hand
}

// point is a reading that has a number, if ok.
type point struct {
	time   int64
	number event.Number
	ok     bool
}

var bucketLists = sync.Pool{New: func() any { return new([]Bucket) }}

func (f *filler) begin(several bool) {
	f.buckets, f.places, f.current = f.buckets[:0], nil, nil
	if several {
		f.places = map[int64]int{}
	}
}

// finish returns the buckets in order.
func (f *filler) finish() []Bucket {
	for i := 0; i < len(f.buckets) && f.held > 0; i++ {
		f.held -= f.buckets[i].rank(f.Functions)
	}
	byStart := func(a, b Bucket) int { return cmp.Compare(a.Start, b.Start) }
	if f.places != nil && !slices.IsSortedFunc(f.buckets, byStart) {
		slices.SortFunc(f.buckets, byStart)
	}
	return f.buckets
}

// bucketAt returns the bucket of an origin, which is valid until the next call.
func (f *filler) bucketAt(origin int64) *Bucket {
	if f.current != nil && f.current.Has(origin) {
		return f.current
	}
	span := f.Interval.At(origin)
	if place, ok := f.places[span.Start]; ok {
		f.current = &f.buckets[place]
		return f.current
	}
	if len(f.buckets) >= MaxBuckets {
		f.stop(tooManyBuckets(len(f.buckets) + 1))
		f.current.Span = event.Always // so that the block in hand adds no more
		return f.current
	}
	if f.places != nil {
		f.places[span.Start] = len(f.buckets)
	} else if f.current != nil {
		f.held -= f.current.rank(f.Functions)
	}
	f.buckets = append(f.buckets, Bucket{Span: span, Seen: event.Never})
	f.current = &f.buckets[len(f.buckets)-1]
	return f.current
}

func (f *filler) summary(span event.Span, s event.Summary) bool {
	if f.needs != 0 {
		return false
	}
	b := f.bucketAt(span.Start)
	if !b.Covers(span) {
		return false
	}
	b.Merge(s)
	b.Seen = b.Seen.Union(span)
	return true
}

func (f *filler) points(p *block.Points) {
	for from, to := 0, 0; from < len(p.Times); from = to {
		to = from + countThrough(p.Times[from:], f.bucketAt(p.Times[from]).End)
		part := p.Slice(from, to)
		f.add(&part)
	}
}

// countThrough counts the ascending times up to end, which the first is not after.
func countThrough(times []int64, end int64) int {
	reach := 1
	for reach < len(times) && times[reach] <= end {
		reach *= 8
	}
	_, count := block.Within(times[:min(reach, len(times))], event.Span{Start: math.MinInt64, End: end})
	return count
}

// add takes points of the current bucket.
func (f *filler) add(p *block.Points) {
	part, b := p.Summary(), f.current
	if f.needs&needsDeviation != 0 && part.Count > 0 {
		b.addSquares(p, &part)
	}
	b.Merge(part)
	b.Seen = b.Seen.Union(event.Span{Start: p.Times[0], End: p.Times[len(p.Times)-1]})
	if f.needs&needsValues != 0 && part.Count > 0 {
		if b.held == nil {
			b.held = new(heldValues)
		}
		if f.held += b.held.add(p); f.held > MaxRankedValues {
			f.stop(errTooManyRanked)
		}
	}
	for i := 0; i < len(p.Values) && f.needs&(needsArea|needsIncrease) != 0; i++ {
		if !math.IsNaN(p.Values[i]) {
			f.step(point{p.Times[i], p.Number(i), true})
		}
	}
}

// step accounts for the way from the previous number to the next.
func (f *filler) step(to point) {
	from := f.previous
	if f.previous = to; !from.ok || !to.ok {
		return
	}
	if f.needs&needsArea != 0 && (f.MaxGap == 0 || distance(from.time, to.time) <= float64(f.MaxGap)) {
		f.spread(from, to)
	}
	if f.needs&needsIncrease != 0 && f.Has(to.time) {
		rise := to.number
		if rise.Compare(from.number) >= 0 {
			rise = rise.Sub(from.number)
		}
		b := f.bucketAt(to.time)
		b.increase = b.increase.Add(rise)
	}
}

// spread gives each bucket its share of the area between two numbers.
func (f *filler) spread(from, to point) {
	level, slope := from.number.Float64(), 0.0
	if f.Linear {
		slope = (to.number.Float64() - level) / distance(from.time, to.time)
	}
	for at, last := max(from.time, f.Start), min(to.time-1, f.End); at <= last && from.time < to.time; {
		b := f.bucketAt(at)
		end := min(b.End, last)
		length := distance(at, end) + 1
		b.area += length * (level + slope*(distance(from.time, at)+length/2))
		b.covered += length
		at = end + 1
	}
}
