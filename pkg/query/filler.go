package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// filler is the pointSink that fills the buckets of one group, a series at a time.
type filler struct {
	*Aggregation
	needs    needs
	calendar calendar
	stop     context.CancelCauseFunc
	catalog  *meaning.Catalog
	now      int64
	// chartInterval is the length of a bucket, if Points has chosen it.
	chartInterval time.Duration

	group   *Group
	isLone  bool // the group has one series
	buckets []Bucket
	places  map[int64]int // by start; nil while the buckets come in order
	current *Bucket
	place   int   // of current
	held    int   // see heldValues.size
	holders []int // the places of the buckets that hold values

	values int // in the groups so far; see MaxValues

	// Of the series in hand:
	device   string
	units    unitConverter
	follower follower
}

// usualBuckets is the most that room is made for in advance.
const usualBuckets = 4096

var bucketLists = sync.Pool{New: func() any { return new([]Bucket) }}

func (f *filler) begin(group *Group, isLone bool) {
	f.group, f.isLone = group, isLone
	f.buckets, f.places, f.current = f.buckets[:0], nil, nil
}

func (f *filler) needsOrder() bool { return slices.ContainsFunc(f.Functions, Function.needsOrder) }

// finish returns the buckets in order.
func (f *filler) finish() []Bucket {
	f.rankHeld()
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
	if next := f.place + 1; next < len(f.buckets) && f.buckets[next].Has(origin) {
		f.current, f.place = &f.buckets[next], next
		return f.current
	}
	span := f.calendar.at(origin)
	if n := len(f.buckets); f.places == nil && n > 0 && span.Start <= f.buckets[n-1].Start {
		f.places = make(map[int64]int, n)
		for place := range f.buckets {
			f.places[f.buckets[place].Start] = place
		}
	}
	if f.places != nil {
		if place, ok := f.places[span.Start]; ok {
			f.current, f.place = &f.buckets[place], place
			return f.current
		}
	}
	if len(f.buckets) >= MaxBuckets {
		f.stop(tooManyBuckets(len(f.buckets) + 1))
		f.current.Span = event.Always // so that the block in hand adds no more
		return f.current
	}
	if f.places != nil {
		f.places[span.Start] = len(f.buckets)
	}
	f.place, f.buckets = len(f.buckets), append(f.buckets, Bucket{})
	f.current = &f.buckets[f.place]
	f.current.Span, f.current.Seen = span, event.Never
	return f.current
}

func (f *filler) enter(column *read.Column) { f.units.enter(column.Units) }

// ignores passes over a block of which nothing is kept or, where only the extremes
// across devices are wanted, one that can break no record.
func (f *filler) ignores(span event.Span, s *event.Summary) bool {
	if f.Keep.of(f.device, s) == None {
		return true
	}
	s = new(f.units.summary(*s, span.Overlaps(f.Span)))
	if f.places == nil || f.Points > 0 || f.Keep != nil || f.Interval.IsZero() || s.Skipped > 0 ||
		slices.ContainsFunc(f.Functions, func(one Function) bool { return one.side == 0 }) {
		return false
	}
	for at, last := max(span.Start, f.Start), min(span.End, f.End); ; {
		place, ok := f.places[f.calendar.at(at).Start]
		if !ok {
			return false
		}
		b := &f.buckets[place]
		if b.Count == 0 || slices.ContainsFunc(f.Functions, func(one Function) bool {
			return one.side < 0 && s.Min.Compare(b.Min) < 0 || one.side > 0 && s.Max.Compare(b.Max) > 0
		}) {
			return false
		} else if b.End >= last {
			return true
		}
		at = b.End + 1
	}
}

func (f *filler) takesHours(span event.Span) bool {
	return f.needs == 0 && f.Keep == nil && f.calendar.keepsHours(span)
}

func (f *filler) takesUntil(origin int64) int64 { return f.bucketAt(origin).End }

func (f *filler) summary(span event.Span, s event.Summary) bool {
	if f.needs != 0 || f.Keep.of(f.device, &s) != All {
		return false
	}
	b := f.bucketAt(span.Start)
	if !b.Covers(span) {
		return false
	}
	b.Merge(f.units.summary(s, true))
	b.Seen = b.Seen.Union(span)
	return true
}

// points leaves p as the aggregation sees it, and adds the part that lies in its span.
func (f *filler) points(p *read.Points) {
	f.Keep.sift(f.device, p)
	from, end := 0, len(p.Times)
	if !f.Covers(event.Span{Start: p.Times[0], End: p.Times[end-1]}) {
		from, end = read.Within(p.Times, f.Span)
	}
	if !f.units.points(p, from, end) {
		return
	}
	for from < end {
		to := from + countThrough(p.Times[from:end], f.bucketAt(p.Times[from]).End)
		f.add(p, from, to)
		from = to
	}
}

// countThrough counts the ascending times up to end, which the first is not after.
func countThrough(times []int64, end int64) int {
	if len(times) == 1 || times[1] > end {
		return 1
	}
	low, high := 2, 8
	for high < len(times) && times[high] <= end {
		low, high = high+1, high*8
	}
	for high = min(high, len(times)); low < high; {
		if middle := (low + high) / 2; times[middle] <= end {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// add takes points [from, to), which are of the current bucket.
func (f *filler) add(p *read.Points, from, to int) {
	b := f.current
	b.Seen = b.Seen.Union(event.Span{Start: p.Times[from], End: p.Times[to-1]})
	if f.needs == 0 && b.Count == 0 && b.Skipped == 0 {
		p.SumUp(&b.Summary, from, to) // short buckets are many, and would spend most of their time on copies
		return
	}
	var summary event.Summary
	if p.SumUp(&summary, from, to); f.needs == 0 || summary.Count == 0 {
		b.Merge(summary)
		return
	}
	part := p.Slice(from, to)
	if f.needs&needsDeviation != 0 {
		b.addSquares(&part, &summary)
	}
	b.Merge(summary)
	if f.needs&needsValues != 0 {
		f.hold(&part, summary.Skipped > 0)
	}
	if f.needs&needsAngles != 0 {
		b.addAngles(&part)
	}
}

// hold keeps values for the current bucket's percentiles. A lone series is done with its earlier buckets.
func (f *filler) hold(p *read.Points, hasSkipped bool) {
	if f.current.held == nil {
		if f.isLone {
			f.rankHeld()
		}
		f.current.held, f.holders = new(heldValues), append(f.holders, f.place)
	}
	if f.held += f.current.held.add(p, hasSkipped); f.held > MaxRankedValues { // large integers count as several
		f.stop(errTooManyRanked)
	}
}

func (f *filler) rankHeld() {
	for _, place := range f.holders {
		f.buckets[place].rank(f.Functions)
	}
	f.held, f.holders = 0, f.holders[:0]
}

// codeOfText makes each text that the aggregation admits the number 1.
func (f *filler) codeOfText(text string, kind event.Kind, flagged bool) float64 {
	if flagged || kind != event.Text && kind != event.Object || !f.Texts(f.device, text) {
		return math.NaN()
	}
	return 1
}
