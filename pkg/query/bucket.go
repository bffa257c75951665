package query

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// Bucket is what one stretch of time holds. Read it through a Function.
type Bucket struct {
	event.Span
	event.Summary
	// Seen spans its readings, those left out included. It is Never if there are none.
	Seen event.Span
	// RolledUp says that rollups stand for some of its readings.
	RolledUp bool

	squares float64 // of the distances from the mean
	course  *course // nil until a function needs it
	held    *heldValues
	ranked  []rankedValue
}

type rankedValue struct {
	rank  *Rank
	value event.Number
}

// course is what a series did during a bucket, as opposed to what its readings add up to. Time is in nanoseconds.
type course struct {
	area    float64
	held    float64 // the time in which a value held
	unheard float64 // the part of that in which we were not listening
	asked   float64 // the time in which a value could have held, for each device

	increase event.Number
	level    float64 // the counter's greatest value, which bounds the digits of increase
	counted  bool    // the counter was read before and after some of the bucket
	resets   int64
	glitches int64
	starts   int64
	// startsUnknown says that a rollup may hide starts, and isBoolean that increase counts them.
	startsUnknown, isBoolean bool

	atStart event.Number // summed over devices
	atCount int64

	sines, cosines float64
}

// noCourse is that of a bucket in which nothing happened.
var noCourse course

// seenCourse is for reading only.
func (b *Bucket) seenCourse() *course { return cmp.Or(b.course, &noCourse) }

// ownCourse is for changing.
func (b *Bucket) ownCourse() *course {
	if b.course == nil {
		b.course = new(course)
	}
	return b.course
}

// HasValue reports whether the bucket holds a number, or the series' course says something of it.
func (b *Bucket) HasValue() bool {
	c := b.seenCourse()
	return b.Count > 0 || c.held > 0 || c.counted || c.atCount > 0
}

// addAngles takes the points as degrees.
func (b *Bucket) addAngles(p *read.Points) {
	c := b.ownCourse()
	for _, degrees := range p.Values {
		if !math.IsNaN(degrees) {
			sine, cosine := math.Sincos(degrees * math.Pi / 180)
			c.sines += sine
			c.cosines += cosine
		}
	}
}

func (b *Bucket) mean() float64 { return b.Sum.Float64() / float64(b.Count) }

// addSquares must come before the points' summary is merged. Distances are
// taken from each part's own mean, so that a large offset costs no precision.
func (b *Bucket) addSquares(p *read.Points, part *event.Summary) {
	mean := part.Sum.Float64() / float64(part.Count)
	for _, v := range p.Values {
		if !math.IsNaN(v) {
			b.squares += (v - mean) * (v - mean)
		}
	}
	if b.Count > 0 {
		apart := mean - b.mean()
		b.squares += apart * apart * float64(b.Count) * float64(part.Count) / float64(b.Count+part.Count)
	}
}

// exactInFloat is the size up to which a float64 holds every integer.
const exactInFloat = 1 << 53

// heldValues keeps a bucket's numbers for its percentiles.
type heldValues struct {
	floats []float64
	// exact holds the integers that a float64 may not; they are in floats too.
	exact   []event.Number
	isFloat bool
	// settled lists the places of floats that have no greater value before them, and no smaller one after.
	settled []int
}

// add returns how many floats' worth of memory it took.
func (h *heldValues) add(p *read.Points, hasSkipped bool) int {
	before := h.size()
	if !p.Integer && p.Exact == nil && !hasSkipped {
		h.floats, h.isFloat = append(h.floats, p.Values...), true
		return len(p.Values)
	}
	h.floats = slices.Grow(h.floats, len(p.Values))
	for i, v := range p.Values {
		if math.IsNaN(v) {
			continue
		}
		h.floats = append(h.floats, v)
		if n := p.Number(i); n.IsFloat() {
			h.isFloat = true
		} else if math.Abs(v) >= exactInFloat {
			h.exact = append(h.exact, n)
		}
	}
	return h.size() - before
}

func (h *heldValues) size() int { return len(h.floats) + 3*len(h.exact) }

// at gives the value that has a place in ascending order. It needs exact sorted:
// the large integers have the places at the two ends.
func (h *heldValues) at(place int) event.Number {
	switch v := h.settle(place); {
	case h.isFloat:
		return event.Float(v)
	case v <= -exactInFloat:
		return h.exact[place]
	case v >= exactInFloat:
		return h.exact[len(h.exact)-(len(h.floats)-place)]
	default:
		return event.Int(int64(v))
	}
}

// settle moves the right value to a place, which takes a tenth of the time of sorting them all.
func (h *heldValues) settle(place int) float64 {
	const worthSplitting = 12
	at, known := slices.BinarySearch(h.settled, place)
	if known {
		return h.floats[place]
	}
	from, to := 0, len(h.floats)
	if at > 0 {
		from = h.settled[at-1] + 1
	}
	if at < len(h.settled) {
		to = h.settled[at]
	}
	for to-from > worthSplitting {
		pivot := h.floats[from+rand.IntN(to-from)]
		equal := from + moveBelow(h.floats[from:to], pivot)
		if place < equal {
			to = equal
		} else if from = equal + moveBelow(h.floats[equal:to], math.Nextafter(pivot, math.Inf(1))); place < from {
			to = from
		}
	}
	slices.Sort(h.floats[from:to])
	h.settled = slices.Insert(h.settled, at, place)
	return h.floats[place]
}

// moveBelow moves the values under a limit to the front, and counts them. It has no branch that the values decide.
func moveBelow(values []float64, limit float64) (count int) {
	for i, v := range values {
		values[i], values[count] = values[count], v
		var below int
		if v < limit {
			below = 1
		}
		count += below
	}
	return count
}

// rank works out the percentiles, and lets the values go.
func (b *Bucket) rank(functions []Function) {
	h := b.held
	b.held = nil
	slices.SortFunc(h.exact, event.Number.Compare)
	for _, f := range functions {
		if f.rank == nil {
			continue
		}
		if low, high := (*f.rank)(len(h.floats)); low >= 0 && low < len(h.floats) {
			value := h.at(low)
			if other := h.at(high); other != value {
				value = event.Float(value.Float64()/2 + other.Float64()/2)
			}
			b.ranked = append(b.ranked, rankedValue{f.rank, value})
		}
	}
}
