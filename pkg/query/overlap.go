package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// overlap sorts the points of blocks that overlap in time, holding each until no later block can precede it.
type overlap struct {
	points []sortedPoint
	sorted bool
}

type sortedPoint struct {
	time      int64
	seq       uint64
	number    event.Number
	hasNumber bool
}

func (o *overlap) add(p *block.Points, seqs []uint64) {
	for i, value := range p.Values {
		point := sortedPoint{time: p.Times[i], seq: seqs[i], hasNumber: !math.IsNaN(value)}
		if point.hasNumber {
			point.number = p.Number(i)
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
	if count == 0 {
		return
	}
	ready := block.Points{Times: make([]int64, count), Values: make([]float64, count)}
	if first := slices.IndexFunc(o.points, func(p sortedPoint) bool { return p.hasNumber }); first >= 0 {
		ready.Integer = !o.points[first].number.IsFloat()
	}
	for i, point := range o.points[:count] {
		if ready.Times[i], ready.Values[i] = point.time, math.NaN(); point.hasNumber {
			ready.Set(i, point.number)
		}
	}
	sink.points(&ready)
	o.points = slices.Delete(o.points, 0, count)
}
