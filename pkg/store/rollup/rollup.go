// Package rollup holds the minutes and hours that stand for expired readings: what a
// bucket keeps, how two are merged, and their bytes. docs/storage-format.md describes those.
package rollup

import (
	"cmp"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// Tier is a width of bucket. Buckets are aligned to UTC.
type Tier uint8

// The tiers. The numbers are stored.
const (
	Minutes Tier = iota
	Hours
	// Tiers is how many there are.
	Tiers
)

// Width is the length of the tier's buckets, in nanoseconds.
func (t Tier) Width() int64 { return int64([...]time.Duration{time.Minute, time.Hour}[t]) }

// mostUnits is the most buckets that one minute or hour of a series has.
const mostUnits = 64

// Bucket is a minute or an hour of one series. Its Span is the whole of that time.
// Readings in units that do not convert into each other have a bucket each.
type Bucket struct {
	block.Bucket
	Units string
	// IsTraced says that Entry and Inside are known. If not, they can only be estimated from the summary.
	IsTraced bool
	// Entry is the course from the number before the bucket's first, and Inside that from its first to its last.
	Entry, Inside Course
}

// Of makes a bucket that has only a summary.
func Of(span event.Span, summary event.Summary, units string) Bucket {
	return Bucket{Bucket: block.Bucket{Span: span, Summary: summary}, Units: units}
}

// EvenLevel is the mean of the bucket's readings weighted by time, if they were evenly spaced.
func (b *Bucket) EvenLevel(linear bool) float64 { return block.EvenLevel(&b.Summary, linear) }

// OfReading makes the minute of one reading.
func OfReading(r *event.Reading) Bucket {
	b := Bucket{Units: r.Units}
	b.Span = block.BucketSpan(r.Origin, Minutes.Width())
	if n, ok := r.Number(); ok {
		b.Summary = event.Summary{
			Count: 1, Min: n, Max: n, Sum: n, First: n, Last: n, FirstAt: r.Origin, LastAt: r.Origin,
		}
	} else {
		b.Skipped = 1
	}
	return b
}

// Origins spans a bucket's readings, as far as they are known.
func (b *Bucket) Origins() event.Span {
	if b.Count == 0 {
		return b.Span
	}
	return event.Span{Start: b.FirstAt, End: b.LastAt}
}

// Find returns the place, among buckets in order, of the one that takes o, or where that belongs.
func Find(buckets []Bucket, o *Bucket) (at int, found bool) {
	at = len(buckets)
	for range 2 { // as a rule it is the last, or a new one after it
		if at > 0 && buckets[at-1].End >= o.Start {
			at--
		}
	}
	if at > 0 && buckets[at-1].End >= o.Start {
		at, _ = slices.BinarySearchFunc(buckets, o.Start, func(b Bucket, start int64) int {
			return cmp.Compare(b.End, start)
		})
	}
	for first := at; at < len(buckets) && buckets[at].Has(o.Start); at++ {
		if buckets[at].takes(o) || at-first == mostUnits-1 {
			return at, true
		}
	}
	return at, false
}

func (b *Bucket) takes(o *Bucket) bool {
	return b.Units == o.Units || b.Units == "" || o.Units == "" || b.Count == 0 || o.Count == 0 ||
		meaning.ParseUnit(b.Units).Base == meaning.ParseUnit(o.Units).Base
}

// Add merges o into its bucket among some of a tier, which are in order.
func Add(buckets []Bucket, tier Tier, o *Bucket) []Bucket {
	at, found := Find(buckets, o)
	if !found {
		var fresh Bucket
		fresh.Span = block.BucketSpan(o.Start, tier.Width())
		buckets = slices.Insert(buckets, at, fresh)
	}
	buckets[at].merge(*o)
	return buckets
}

func (b *Bucket) merge(o Bucket) {
	if o.Count == 0 {
		b.Skipped += o.Skipped
		return
	}
	if b.Count == 0 {
		b.Units, b.IsTraced = o.Units, false
	}
	b.Units = cmp.Or(b.Units, o.Units)
	o.Convert(b.Units)
	switch {
	case !o.IsTraced:
	case !b.IsTraced || o.Inside.covers(&b.Inside):
		b.IsTraced, b.Entry, b.Inside = true, o.Entry, o.Inside
	default:
		if entry, inside, ok := join(b, &o); ok {
			b.Entry, b.Inside = entry, inside
		} else if entry, inside, ok := join(&o, b); ok {
			b.Entry, b.Inside = entry, inside
		}
	}
	b.Merge(o.Summary)
	if b.Inside.From != b.FirstAt || b.Inside.To != b.LastAt {
		b.IsTraced, b.Entry, b.Inside = false, Course{}, Course{}
	}
}

// Convert expresses the bucket in other units, which must differ from its own at most by their prefix.
func (b *Bucket) Convert(units string) {
	if b.Units == units || b.Units == "" || units == "" {
		return
	}
	from, to := meaning.ParseUnit(b.Units), meaning.ParseUnit(units)
	b.Units = units
	if from.Power == to.Power {
		return
	}
	for _, n := range [...]*event.Number{&b.Min, &b.Max, &b.Sum, &b.First, &b.Last, &b.Entry.Rise, &b.Inside.Rise} {
		*n = event.Float(from.Convert(n.Float64(), to))
	}
	b.Entry.Area = from.Convert(b.Entry.Area, to)
	b.Inside.Area = from.Convert(b.Inside.Area, to)
}

// TakeBack lowers the count and the sum, if the minute of one reading fits the bucket by time
// and by value. The other figures are the same however often the reading is counted.
func (b *Bucket) TakeBack(one Bucket) (taken bool) {
	one.Convert(b.Units)
	isWithinExtremes := one.Sum.Compare(b.Min) >= 0 && one.Sum.Compare(b.Max) <= 0
	switch {
	case one.Count == 0 && b.Skipped > 0:
		b.Skipped--
	case one.Count > 0 && b.Count > 0 && b.Origins().Has(one.FirstAt) && isWithinExtremes:
		b.Count--
		b.Sum = b.Sum.Sub(one.Sum)
	default:
		return false
	}
	return true
}
