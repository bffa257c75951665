package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// series is one resource of one device, across the streams that hold it.
type series struct {
	device string
	store.Series
	streams []*store.Stream
}

// seriesIn lists the selected series that may have readings in the span, by device and then resource.
func seriesIn(view *store.View, f event.Filter) ([]series, error) {
	var parts []series
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return nil, err
		}
		for _, one := range totals.Series {
			if one.Span.Overlaps(f.Span) && f.HasResource(one.Resource) {
				parts = append(parts, series{stream.Device, one, []*store.Stream{stream}})
			}
		}
	}
	slices.SortFunc(parts, func(a, b series) int {
		return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Span.End, b.Span.End))
	})
	joined := parts[:0]
	for _, part := range parts {
		if n := len(joined) - 1; n >= 0 && joined[n].device == part.device && joined[n].Resource == part.Resource {
			part.Count, part.Span = part.Count+joined[n].Count, part.Span.Union(joined[n].Span)
			part.streams, joined = append(joined[n].streams, part.streams...), joined[:n]
		}
		joined = append(joined, part)
	}
	return joined, nil
}

func (s *series) selection(span event.Span) store.Selection {
	return store.Readings(event.Filter{Resources: []string{s.Resource}, Span: span})
}

// pointSink takes a series in order of origin.
type pointSink interface {
	// summary offers a whole stretch, which no other reading falls into. If it is declined, the points follow.
	summary(span event.Span, s event.Summary) (taken bool)
	// points are valid during the call.
	points(p *block.Points)
}

// read feeds the series' numbers in span to sink.
func (s *series) read(ctx context.Context, view *store.View, span event.Span, sink pointSink) error {
	blocks := view.Walk(s.streams, s.selection(span), store.Ascending)
	var points block.Points
	var waiting overlap
	next, nextAt, more, err := blocks.Next(store.End)
	for more && err == nil {
		ref := next
		if next, nextAt, more, err = blocks.Next(store.End); err != nil {
			return err
		}
		index, _ := ref.Find(s.Resource)
		column := &ref.Columns[index]
		alone := len(waiting.points) == 0 && (!more || column.Span.End < nextAt.Origin)
		if alone && span.Covers(column.Span) {
			if summary, ok := column.Summary(); ok && sink.summary(column.Span, summary) {
				continue
			}
		}
		b, err := view.Open(ref)
		if err == nil {
			err = b.Points(index, &points)
		}
		if err != nil {
			return err
		}
		from, to := block.Within(points.Times, span)
		if part := points.Slice(from, to); !alone {
			seqs, err := b.SeqsOf(index)
			if err != nil {
				return err
			}
			waiting.add(&part, seqs[from:to])
			waiting.flush(sink, nextAt.Origin, !more)
		} else if from < to {
			sink.points(&part)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return err
}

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
