package block

import (
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// bucketColumns is a run of buckets as it is stored, so that many can be summed up without being unpacked.
type bucketColumns struct {
	indexes, counts, skipped []int64
	// The rest has entries only for the buckets that have a number.
	firstAt, lastAt []int64
	numbers         [5]numberColumn // as in numbersOf
}

func (c *bucketColumns) read(r *record.Reader, width int64, limit int, omit Omit) {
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
	for i, omitted := range [...]bool{omit.Extremes, omit.Extremes, omit.Ends, omit.Ends, false} {
		c.numbers[i].read(r, length, omitted)
	}
}

// numbersIn is a summary, but for its counts, of [from, to) among the buckets that have a number.
func (c *bucketColumns) numbersIn(from, to int) (s event.Summary) {
	n := &c.numbers
	if !n[0].omitted {
		s.Min, s.Max = n[0].extreme(from, to, -1), n[1].extreme(from, to, 1)
	}
	if !n[2].omitted {
		s.First, s.Last = n[2].at(from), n[3].at(to-1)
	}
	s.Sum, s.FirstAt, s.LastAt = n[4].sum(from, to), c.firstAt[from], c.lastAt[to-1]
	return s
}

// numberColumn is what appendNumbers wrote.
type numberColumn struct {
	omitted bool
	form    int
	packed  []int64
	mixed   []event.Number
}

func (c *numberColumn) read(r *record.Reader, length int, omitted bool) {
	if c.omitted, c.form = omitted, r.Count(scaledNumbers+mostBucketDecimals); c.form != mixedNumbers {
		if packed := readInts(r, length); !omitted {
			c.packed = packed.slice(c.packed, 0, length)
		}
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
