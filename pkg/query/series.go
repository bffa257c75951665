package query

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// pointSink takes a series. It must not wait for anything slow.
type pointSink interface {
	// needsOrder reports whether blocks that overlap must be merged. If not, they come one after another.
	needsOrder() bool
	// ignores reports whether no part of a stretch of numbers could change the sink.
	ignores(span event.Span, s *event.Summary) bool
	// summary offers a whole stretch. If it is declined, the points follow.
	summary(span event.Span, s event.Summary) (taken bool)
	// takesHours reports whether summary would take any UTC hour of a stretch.
	takesHours(span event.Span) bool
	// takesUntil is the last origin of the longest stretch from an origin on that summary would take.
	takesUntil(origin int64) int64
	// points are valid during the call, which may change their Values.
	points(p *block.Points)
}

// reader reads series as numbers, one after another.
type reader struct {
	ctx  context.Context
	view *store.View
	gate gate
	*readBuffers
}

type readBuffers struct {
	points block.Points
	hours  block.Hours
	pages  store.Scratch
}

var spareBuffers = sync.Pool{New: func() any { return new(readBuffers) }}

func (e *Engine) newReader(ctx context.Context, view *store.View) *reader {
	return &reader{ctx, view, e.gate, spareBuffers.Get().(*readBuffers)}
}

func (r *reader) close() {
	r.points.Code, r.hours.Omit = nil, block.Omit{}
	spareBuffers.Put(r.readBuffers)
}

// read feeds the series' numbers in span to sink.
func (r *reader) read(s *series, span event.Span, sink pointSink) error {
	blocks := r.view.Walk(s.streams, s.selection(span), store.Ascending).ToTheEnd()
	waiting, ordered := overlap{}, sink.needsOrder()
	next, nextAt, more, err := blocks.Next(store.End)
	for more && err == nil {
		ref := next
		if next, nextAt, more, err = blocks.Next(store.End); err != nil {
			return err
		}
		index, _ := ref.Find(s.Resource)
		column := &ref.Columns[index]
		alone := !ordered || len(waiting.points) == 0 && (!more || column.Span.End < nextAt.Origin)
		summary, summed := column.Summary()
		summed = summed && alone && r.points.Code == nil
		done := summed && (sink.ignores(column.Span, &summary) || span.Covers(column.Span) && sink.summary(column.Span, summary))
		if !done && summed && sink.takesHours(column.Span) {
			done, err = r.offerHours(column, span, sink)
		}
		if err = cmp.Or(err, r.ctx.Err()); done || err != nil {
			continue
		}
		err = r.inBlock(ref, index, span, !alone, func(part *block.Points, seqs []uint64) {
			if !alone {
				waiting.pass(sink, part, seqs, nextAt.Origin, !more)
			} else if len(part.Times) > 0 {
				sink.points(part)
			}
		})
	}
	return err
}

// offerHours gives the sink a column's hours in span, unless it keeps none, or the span cuts through one.
func (r *reader) offerHours(column *block.Column, span event.Span, sink pointSink) (done bool, err error) {
	err = r.gate.inTurn(func() error {
		if done, err = column.Hours(&r.hours); !done {
			return err
		}
		first, last := r.hours.Origins()
		from, to := block.Within(first, span)
		if done = (from == 0 || last[from-1] < span.Start) && (to == 0 || last[to-1] <= span.End); !done {
			return nil
		}
		for from < to {
			end := from + countThrough(first[from:to], sink.takesUntil(first[from]))
			sink.summary(event.Span{Start: first[from], End: last[end-1]}, r.hours.Summary(from, end))
			from = end
		}
		return nil
	})
	return done, err
}

func seenIn(s *event.Summary) event.Span { return event.Span{Start: s.FirstAt, End: s.LastAt} }

// inBlock hands a column's points in span to use, with their sequences if asked.
func (r *reader) inBlock(ref store.Ref, index int, span event.Span, withSeqs bool, use func(*block.Points, []uint64)) error {
	return r.gate.inTurn(func() error {
		b, err := r.view.OpenIn(&r.pages, ref)
		if err != nil {
			return err
		}
		before, err := b.PointsIn(index, span, &r.points)
		if err != nil {
			return err
		}
		var seqs []uint64
		if withSeqs {
			if seqs, err = b.SeqsOf(index); err != nil {
				return err
			}
			seqs = seqs[before:][:len(r.points.Times)]
		}
		use(&r.points, seqs)
		return r.ctx.Err()
	})
}

// nearest returns the first number in span that a walk in that direction meets.
func (r *reader) nearest(s *series, span event.Span, direction store.Direction) (found point, err error) {
	blocks, best := r.view.Walk(s.streams, s.selection(span), direction), store.End
	for err == nil {
		ref, _, more, walkErr := blocks.Next(best)
		if !more {
			return found, walkErr
		}
		index, _ := ref.Find(s.Resource)
		if summary, ok := ref.Columns[index].Summary(); ok && summary.Count == 0 {
			continue
		}
		err = r.inBlock(ref, index, span, true, func(p *block.Points, seqs []uint64) {
			for i, value := range p.Values {
				at := direction.Turn(store.Position{Origin: p.Times[i], Seq: seqs[i], Index: int32(i)})
				if !math.IsNaN(value) && at.Before(best) {
					best, found = at, point{p.Times[i], p.Number(i), true}
				}
			}
		})
	}
	return found, err
}
