package query

import (
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// Bucket is what one stretch of time holds. Read it through a Function.
type Bucket struct {
	event.Span
	event.Summary
	// Seen spans its readings, those left out included. It is Never if there are none.
	Seen event.Span
	// RolledUp says that rollups stand for some of its readings.
	RolledUp bool

	squares       float64 // of the distances from the mean
	area, covered float64 // time is in nanoseconds
	increase      event.Number
	held          *heldValues
	ranked        []rankedValue
}

type rankedValue struct {
	rank  *Rank
	value event.Number
}

// HasValue reports whether the bucket holds a number, or lies between two that a time-weighted function joins.
func (b *Bucket) HasValue() bool { return b.Count > 0 || b.covered > 0 }

func (b *Bucket) mean() float64 { return b.Sum.Float64() / float64(b.Count) }

// addSquares must come before the points' summary is merged. Distances are
// taken from each part's own mean, so that a large offset costs no precision.
func (b *Bucket) addSquares(p *block.Points, part *event.Summary) {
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
}

// add returns how many floats' worth of memory it took.
func (h *heldValues) add(p *block.Points) int {
	before := h.size()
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

// at needs both lists sorted. The large integers then lie at the two ends of floats.
func (h *heldValues) at(place int) event.Number {
	switch v := h.floats[place]; {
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

// rank works out the percentiles, and lets the values go.
func (b *Bucket) rank(functions []Function) {
	h := b.held
	b.held = nil
	slices.Sort(h.floats)
	slices.SortFunc(h.exact, event.Number.Compare)
	for _, f := range functions {
		if f.rank == nil {
			continue
		}
		if low, high := (*f.rank)(len(h.floats)); low >= 0 && low < len(h.floats) {
			value := h.at(low)
			if h.at(high) != value {
				value = event.Float(h.floats[low]/2 + h.floats[high]/2)
			}
			b.ranked = append(b.ranked, rankedValue{f.rank, value})
		}
	}
}
