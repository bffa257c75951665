package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// overlap sorts the points of blocks that overlap in time, holding each until no later block can precede it.
type overlap struct {
	points []sortedPoint
	end    int64 // the last of their origins
	sorted bool
}

type sortedPoint struct {
	time      int64
	seq       uint64
	number    event.Number
	hasNumber bool
	kind      pointKind
}

type pointKind struct{ valueType, units string }

// pass takes a block's points, and hands over all those before the next block's origin, or all if it is the last.
// Blocks mostly overlap only at their edges, so what lies between those goes straight through.
func (o *overlap) pass(sink pointSink, p *read.Points, seqs []uint64, next int64, last bool) {
	from, to := 0, len(p.Times)
	if len(o.points) > 0 {
		_, from = read.Within(p.Times, event.Span{Start: math.MinInt64, End: o.end})
	}
	if !last {
		to, _ = slices.BinarySearch(p.Times, next)
	}
	if from < to {
		o.add(p, seqs, 0, from)
		o.flush(sink, 0, true)
		sink.points(new(p.Slice(from, to)))
		o.add(p, seqs, to, len(p.Times))
		return
	}
	o.add(p, seqs, 0, len(p.Times))
	o.flush(sink, next, last)
}

func (o *overlap) add(p *read.Points, seqs []uint64, from, to int) {
	for i := from; i < to; i++ {
		point := sortedPoint{time: p.Times[i], seq: seqs[i], hasNumber: !math.IsNaN(p.Values[i])}
		point.kind = pointKind{p.Type, p.Units}
		if point.hasNumber {
			point.number = p.Number(i)
		}
		if len(o.points) == 0 || point.time > o.end {
			o.end = point.time
		}
		o.points, o.sorted = append(o.points, point), false
	}
}

// flush hands over the points before an origin, or all of them.
func (o *overlap) flush(sink pointSink, before int64, all bool) {
	if !all && !slices.ContainsFunc(o.points, func(p sortedPoint) bool { return p.time < before }) {
		return
	}
	if !o.sorted {
		slices.SortStableFunc(o.points, func(a, b sortedPoint) int {
			return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.seq, b.seq))
		})
		o.sorted = true
	}
	count := len(o.points)
	if !all {
		count, _ = slices.BinarySearchFunc(o.points, before, func(p sortedPoint, t int64) int { return cmp.Compare(p.time, t) })
	}
	for ready := o.points[:count]; len(ready) > 0; {
		length := 1
		for length < len(ready) && ready[length].kind == ready[0].kind {
			length++
		}
		sink.points(asPoints(ready[:length]))
		ready = ready[length:]
	}
	o.points = slices.Delete(o.points, 0, count)
}

// asPoints needs points of one kind.
func asPoints(run []sortedPoint) *read.Points {
	p := &read.Points{Times: make([]int64, len(run)), Values: make([]float64, len(run))}
	p.Type, p.Units = run[0].kind.valueType, run[0].kind.units
	if first := slices.IndexFunc(run, func(point sortedPoint) bool { return point.hasNumber }); first >= 0 {
		p.Integer = !run[first].number.IsFloat()
	}
	for i, point := range run {
		p.Times[i], p.Values[i] = point.time, math.NaN()
		if point.hasNumber {
			p.Set(i, point.number)
		}
	}
	return p
}
