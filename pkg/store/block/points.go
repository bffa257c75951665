package block

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// exactInFloat is the size up to which a float64 holds every integer.
const exactInFloat = 1 << 53

// Points is a stretch of one series as numbers, in order of origin.
type Points struct {
	Times []int64
	// Values is NaN where a reading has no number; see event.Reading.Number.
	Values []float64
	// Integer says that the values are integers.
	Integer bool
	// Exact is nil unless Values and Integer cannot tell the numbers: a large
	// integer, or integers among floats.
	Exact []event.Number
	// Type and Units are for the reader to set, where all the points share them.
	Type, Units string
	// Code, if the reader sets it, asks for texts in place of numbers. It gives each reading's
	// value, which must be an integer or NaN. The text is valid during the call.
	Code func(text string, kind event.Kind, flagged bool) float64

	rows    valueRows
	origins []int64
}

// Number returns point i, whose value must not be NaN.
func (p *Points) Number(i int) event.Number {
	if p.Exact != nil {
		return p.Exact[i]
	}
	return p.number(p.Values[i])
}

func (p *Points) number(value float64) event.Number {
	if p.Integer {
		return event.Int(int64(value))
	}
	return event.Float(value)
}

// Set makes point i hold n. Times and Values must have their full length.
func (p *Points) Set(i int, n event.Number) {
	value := n.Float64()
	if p.Exact == nil && (n.IsFloat() == p.Integer || p.Integer && math.Abs(value) >= exactInFloat) {
		p.Exact = make([]event.Number, len(p.Values))
		for j, earlier := range p.Values {
			p.Exact[j] = p.number(earlier)
		}
	}
	if p.Values[i] = value; p.Exact != nil {
		p.Exact[i] = n
	}
}

// Slice returns points [from, to), sharing their memory.
func (p *Points) Slice(from, to int) Points {
	part := Points{Times: p.Times[from:to], Values: p.Values[from:to], Integer: p.Integer, Type: p.Type, Units: p.Units}
	if p.Exact != nil {
		part.Exact = p.Exact[from:to]
	}
	return part
}

// Summary describes the points.
func (p *Points) Summary() (s event.Summary) {
	p.SumUp(&s, 0, len(p.Values))
	return s
}

// SumUp describes points [from, to) in s, which must be zero.
func (p *Points) SumUp(s *event.Summary, from, to int) {
	low, high, sum, count := math.Inf(1), math.Inf(-1), 0.0, to-from
	for _, v := range p.Values[from:to] {
		if math.IsNaN(v) {
			count--
			continue
		}
		if sum += v; v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	if s.Skipped = int64(to - from - count); count == 0 {
		return
	}
	if p.Exact != nil || p.Integer && max(-low, high)*float64(count) >= exactInFloat {
		for i := from; i < to; i++ {
			if n, at := p.Number(i), p.Times[i]; !math.IsNaN(p.Values[i]) {
				s.Merge(event.Summary{Count: 1, Min: n, Max: n, Sum: n, First: n, Last: n, FirstAt: at, LastAt: at})
			}
		}
		return
	}
	first, last := from, to-1
	for math.IsNaN(p.Values[first]) {
		first++
	}
	for math.IsNaN(p.Values[last]) {
		last--
	}
	s.Count, s.FirstAt, s.LastAt = int64(count), p.Times[first], p.Times[last]
	s.Min, s.Max, s.Sum = p.number(low), p.number(high), p.number(sum)
	s.First, s.Last = p.number(p.Values[first]), p.number(p.Values[last])
}
