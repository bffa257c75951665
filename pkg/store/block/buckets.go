package block

import (
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Bucket sums up the readings of one series in a minute or an hour.
type Bucket struct {
	// Span is the whole minute or hour.
	event.Span
	event.Summary
}

// BucketSpan returns the bucket of that width around origin, cut short at the ends of time.
func BucketSpan(origin, width int64) event.Span {
	into := (origin%width + width) % width
	return event.Span{Start: max(origin, math.MinInt64+into) - into, End: min(origin, math.MaxInt64-(width-1-into)) + (width - 1 - into)}
}

// BucketIndex numbers the buckets of that width from the one that starts in 1970.
func BucketIndex(origin, width int64) int64 {
	if origin%width < 0 {
		return origin/width - 1
	}
	return origin / width
}

// How the numbers of a run of buckets are written. From scaledNumbers on, they
// are floats that a power of ten, the form less scaledNumbers, makes integers.
const (
	mixedNumbers = iota
	integerNumbers
	floatBitsNumbers
	scaledNumbers
	mostBucketDecimals = 15
)

func numbersOf(s *event.Summary) [5]*event.Number {
	return [...]*event.Number{&s.Min, &s.Max, &s.First, &s.Last, &s.Sum}
}

// packNumber returns n in that form. A sum may shed the rounding error of its additions.
func packNumber(n event.Number, form int, isSum bool) (int64, bool) {
	switch form {
	case integerNumbers:
		high, low := n.Int128()
		return int64(low), !n.IsFloat() && high == int64(low)>>63
	case floatBitsNumbers:
		return int64(math.Float64bits(n.Float64())), n.IsFloat()
	}
	const sumError = 1e-13
	value := n.Float64()
	scaled := math.Round(value * math.Pow10(form-scaledNumbers))
	if !n.IsFloat() || !(math.Abs(scaled) < exactInFloat) {
		return 0, false
	}
	back := unpackNumber(int64(scaled), form).Float64()
	return int64(scaled), back == value || isSum && math.Abs(back-value) <= sumError*math.Abs(value)
}

func unpackNumber(packed int64, form int) event.Number {
	switch form {
	case integerNumbers:
		return event.Int(packed)
	case floatBitsNumbers:
		return event.Float(math.Float64frombits(uint64(packed)))
	}
	return record.Decimal(packed, form-scaledNumbers)
}

// appendNumbers writes numbers in the first form that holds them all.
func appendNumbers(dst []byte, numbers []event.Number, areSums bool) []byte {
	packed := make([]int64, len(numbers))
	fits := func(form int) (ok bool) {
		for i, n := range numbers {
			if packed[i], ok = packNumber(n, form, areSums); !ok {
				return false
			}
		}
		return true
	}
	for decimals := 0; decimals <= mostBucketDecimals; decimals++ {
		if fits(scaledNumbers + decimals) {
			return appendInts(append(dst, byte(scaledNumbers+decimals)), packed)
		}
	}
	for _, form := range [...]int{integerNumbers, floatBitsNumbers} {
		if fits(form) {
			return appendInts(append(dst, byte(form)), packed)
		}
	}
	dst = append(dst, mixedNumbers)
	for _, n := range numbers {
		dst = record.AppendNumber(dst, n)
	}
	return dst
}

// AppendBuckets writes buckets of one width, which are in order and not none, in columns.
func AppendBuckets(dst []byte, buckets []Bucket, width int64) []byte {
	values := make([]int64, len(buckets))
	column := func(buckets []Bucket, value func(*Bucket) int64) {
		for i := range buckets {
			values[i] = value(&buckets[i])
		}
		dst = appendInts(dst, values[:len(buckets)])
	}
	dst = record.AppendCount(dst, len(buckets))
	column(buckets, func(b *Bucket) int64 { return BucketIndex(b.Start, width) })
	column(buckets, func(b *Bucket) int64 { return b.Count })
	column(buckets, func(b *Bucket) int64 { return b.Skipped })
	counted := slices.DeleteFunc(slices.Clone(buckets), func(b Bucket) bool { return b.Count == 0 })
	if len(counted) == 0 {
		return dst
	}
	column(counted, func(b *Bucket) int64 { return b.FirstAt - b.Start })
	column(counted, func(b *Bucket) int64 { return b.End - b.LastAt })
	numbers := make([]event.Number, len(counted))
	var one event.Summary
	for which, field := range numbersOf(&one) {
		for i := range counted {
			numbers[i] = *numbersOf(&counted[i].Summary)[which]
		}
		dst = appendNumbers(dst, numbers, field == &one.Sum)
	}
	return dst
}

// ReadBuckets takes at most limit buckets off r. Check r.Err before using them.
func ReadBuckets(r *record.Reader, width int64, limit int) []Bucket {
	var c bucketColumns
	c.read(r, width, limit, Omit{})
	buckets, counted := make([]Bucket, len(c.counts)), 0
	for i := range buckets {
		b := &buckets[i]
		if c.counts[i] != 0 {
			b.Summary = c.numbersIn(counted, counted+1)
			counted++
		}
		b.Span, b.Count, b.Skipped = indexedSpan(c.indexes[i], width), c.counts[i], c.skipped[i]
	}
	return buckets
}

// indexedSpan is the bucket that has a BucketIndex.
func indexedSpan(index, width int64) event.Span {
	start := index * width
	if index < 0 && start > 0 { // the first bucket of all is cut short
		return BucketSpan(math.MinInt64, width)
	}
	return event.Span{Start: start, End: min(start, math.MaxInt64-(width-1)) + width - 1}
}
