package query

import (
	"cmp"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// This file works out the functions that depend on the way from each number to the next.

// longestGap keeps one reading from a wrong clock from weighing as decades.
const longestGap = 366 * day

func (f *filler) joins(from, to int64) bool {
	return uint64(to-from) <= uint64(cmp.Or(f.MaxGap, longestGap))
}

// rise takes a fall for a counter's restart from 0.
func rise(from, to event.Number) event.Number {
	if to.Compare(from) < 0 {
		return to
	}
	return to.Sub(from)
}

func floatRise(from, to float64) float64 {
	if to < from {
		return to
	}
	return to - from
}

// stepAll is step for the points of one bucket. Only the way to the first can lie in others.
func (f *filler) stepAll(p *block.Points) {
	for i, value := range p.Values {
		if math.IsNaN(value) {
			continue
		}
		first := point{p.Times[i], p.Number(i), true}
		if f.step(first); f.previous == first {
			f.stepWithin(f.bucketAt(first.time), p, i)
			return
		}
	}
}

// stepWithin goes from one point to the last.
func (f *filler) stepWithin(b *Bucket, p *block.Points, from int) {
	var area, covered, risen float64
	increases, floats := f.needs&needsIncrease != 0, !p.Integer && p.Exact == nil
	for to := from + 1; to < len(p.Values); to++ {
		if math.IsNaN(p.Values[to]) {
			continue
		}
		if f.joins(p.Times[from], p.Times[to]) {
			length, level := float64(p.Times[to]-p.Times[from]), p.Values[from]
			if f.Linear {
				level = level/2 + p.Values[to]/2
			}
			area, covered = area+length*level, covered+length
		}
		if increases && floats {
			risen += floatRise(p.Values[from], p.Values[to])
		} else if increases {
			b.increase = b.increase.Add(rise(p.Number(from), p.Number(to)))
		}
		from = to
	}
	if risen != 0 {
		b.increase = b.increase.Add(event.Float(risen))
	}
	if f.previous = (point{p.Times[from], p.Number(from), true}); f.needs&needsArea != 0 {
		b.area, b.covered = b.area+area, b.covered+covered
	}
}

// step accounts for the way from the previous number to the next.
func (f *filler) step(to point) {
	from := f.previous
	if !to.ok || from.ok && to.time < from.time { // it came late, into time that rollups have accounted for
		return
	}
	if f.previous = to; !from.ok {
		return
	}
	if f.needs&needsArea != 0 && f.joins(from.time, to.time) {
		f.spread(from, to)
	}
	if f.needs&needsIncrease != 0 && f.Has(to.time) {
		b := f.bucketAt(to.time)
		b.increase = b.increase.Add(rise(from.number, to.number))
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
