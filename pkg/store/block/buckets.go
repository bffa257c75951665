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

// appendNumbers writes one of the five numbers of each bucket, in the first form that holds them all.
func appendNumbers(dst []byte, buckets []Bucket, which int) []byte {
	packed := make([]int64, len(buckets))
	fits := func(form int) (ok bool) {
		for i := range buckets {
			s := &buckets[i].Summary
			n := numbersOf(s)[which]
			if packed[i], ok = packNumber(*n, form, n == &s.Sum); !ok {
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
	for i := range buckets {
		dst = record.AppendNumber(dst, *numbersOf(&buckets[i].Summary)[which])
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
	for which := range numbersOf(&event.Summary{}) {
		dst = appendNumbers(dst, counted, which)
	}
	return dst
}

// ReadBuckets takes at most limit buckets off r. Check r.Err before using them.
func ReadBuckets(r *record.Reader, width int64, limit int) []Bucket {
	var c bucketColumns
	c.read(r, width, limit)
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

// bucketColumns is a run of buckets as it is stored, so that many can be summed up without being unpacked.
type bucketColumns struct {
	indexes, counts, skipped []int64
	// The rest has entries only for the buckets that have a number.
	firstAt, lastAt []int64
	numbers         [5]numberColumn // as in numbersOf
}

func (c *bucketColumns) read(r *record.Reader, width int64, limit int) {
	length := r.Count(limit)
	c.indexes, c.counts, c.skipped = takeInts(c.indexes, r, length), takeInts(c.counts, r, length), takeInts(c.skipped, r, length)
	for _, count := range c.counts {
		if count == 0 {
			length--
		}
	}
	if c.firstAt, c.lastAt = c.firstAt[:0], c.lastAt[:0]; length == 0 {
		return
	}
	c.firstAt, c.lastAt = takeInts(c.firstAt, r, length), takeInts(c.lastAt, r, length)
	counted := 0
	for i, count := range c.counts {
		if count != 0 {
			span := indexedSpan(c.indexes[i], width)
			c.firstAt[counted], c.lastAt[counted] = span.Start+c.firstAt[counted], span.End-c.lastAt[counted]
			counted++
		}
	}
	for i := range c.numbers {
		c.numbers[i].read(r, length)
	}
}

// numbersIn is a summary, but for its counts, of [from, to) among the buckets that have a number.
func (c *bucketColumns) numbersIn(from, to int) event.Summary {
	n := &c.numbers
	return event.Summary{
		Min: n[0].extreme(from, to, -1), Max: n[1].extreme(from, to, 1), First: n[2].at(from), Last: n[3].at(to - 1), Sum: n[4].sum(from, to),
		FirstAt: c.firstAt[from], LastAt: c.lastAt[to-1],
	}
}

// numberColumn is what appendNumbers wrote.
type numberColumn struct {
	form   int
	packed []int64
	mixed  []event.Number
}

func (c *numberColumn) read(r *record.Reader, length int) {
	if c.form = r.Count(scaledNumbers + mostBucketDecimals); c.form != mixedNumbers {
		c.packed = takeInts(c.packed, r, length)
		return
	}
	c.mixed = sized(c.mixed, length)
	for i := range c.mixed {
		c.mixed[i] = r.Number()
	}
}

func (c *numberColumn) at(i int) event.Number {
	if c.form == mixedNumbers {
		return c.mixed[i]
	}
	return unpackNumber(c.packed[i], c.form)
}

// extreme is the least of [from, to) on side -1, and the greatest on side 1.
func (c *numberColumn) extreme(from, to, side int) event.Number {
	if c.form >= scaledNumbers && side < 0 {
		return unpackNumber(slices.Min(c.packed[from:to]), c.form)
	} else if c.form >= scaledNumbers {
		return unpackNumber(slices.Max(c.packed[from:to]), c.form)
	}
	best := c.at(from)
	for i := from + 1; i < to; i++ {
		if n := c.at(i); n.Compare(best) == side {
			best = n
		}
	}
	return best
}

func (c *numberColumn) sum(from, to int) event.Number {
	if c.form >= scaledNumbers {
		sum := 0.0
		for _, packed := range c.packed[from:to] {
			sum += float64(packed)
		}
		return event.Float(sum / math.Pow10(c.form-scaledNumbers))
	}
	sum := c.at(from)
	for i := from + 1; i < to; i++ {
		sum = sum.Add(c.at(i))
	}
	return sum
}
