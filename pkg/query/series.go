package query

import (
	"cmp"
	"context"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// pointSink takes a series. It must not wait for anything slow.
type pointSink interface {
	// needsOrder reports whether blocks that overlap must be merged. If not, they come one after another.
	needsOrder() bool
	// enter names the column that the next calls of ignores and summary are about.
	enter(column *block.Column)
	// ignores reports whether no part of a stretch of numbers could change the sink.
	ignores(span event.Span, s *event.Summary) bool
	// summary offers a whole stretch. If it is declined, the points follow.
	summary(span event.Span, s event.Summary) (taken bool)
	// takesHours reports whether summary would take any UTC hour of a stretch.
	takesHours(span event.Span) bool
	// takesUntil is the last origin of the longest stretch from an origin on that summary would take.
	takesUntil(origin int64) int64
	// points share one type and units. They are valid during the call, which may change their Values.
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
	run    block.Points // a part of points
	hours  block.Hours

	timeline meaning.Timeline
	counter  meaning.Counter
}

var spareBuffers = sync.Pool{New: func() any { return new(readBuffers) }}

func (e *Engine) newReader(ctx context.Context, view *store.View) *reader {
	return &reader{ctx, view, e.gate, spareBuffers.Get().(*readBuffers)}
}

func (r *reader) close() {
	r.points.Code, r.hours.Omit = nil, block.Omit{}
	r.timeline.Visit, r.counter.Tally = nil, nil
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
		sink.enter(column)
		summary, summed := column.Summary()
		summed = summed && alone && r.points.Code == nil
		done := summed && (sink.ignores(column.Span, &summary) || span.Covers(column.Span) && sink.summary(column.Span, summary))
		if !done && summed && sink.takesHours(column.Span) {
			done, err = r.offerHours(column, span, sink)
		}
		if err = cmp.Or(err, r.ctx.Err()); done || err != nil {
			continue
		}
		err = r.inBlock(ref, index, span, !alone, func(run *block.Points, seqs []uint64, rest event.Span) {
			switch {
			case alone:
				sink.points(run)
			case more:
				waiting.pass(sink, run, seqs, min(nextAt.Origin, rest.Start), false)
			default:
				waiting.pass(sink, run, seqs, rest.Start, rest.IsEmpty())
			}
		})
	}
	if err == nil {
		waiting.flush(sink, 0, true)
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

// inBlock hands a column's points in span to use, with their sequences if asked. They come in runs
// of one type and units, in order, and rest spans the runs that are yet to come.
func (r *reader) inBlock(ref store.Ref, index int, span event.Span, withSeqs bool, use func(run *block.Points, seqs []uint64, rest event.Span)) error {
	return r.gate.inTurn(func() error {
		b, err := r.view.OpenUncached(ref)
		if err != nil {
			return err
		}
		before, err := b.PointsIn(index, span, &r.points)
		if err != nil {
			return err
		}
		kinds, err := b.KindsOf(index)
		if err != nil {
			return err
		}
		var seqs []uint64
		if withSeqs {
			if seqs, err = b.SeqsOf(index); err != nil {
				return err
			}
		}
		times := r.points.Times
		for from := 0; from < len(times); {
			to := kinds.EndOfRun(before+from, before+len(times)) - before
			r.run = r.points.Slice(from, to)
			r.run.Type, r.run.Units = kinds.At(before + from)
			rest := event.Never
			if to < len(times) {
				rest = event.Span{Start: times[to], End: times[len(times)-1]}
			}
			if withSeqs {
				use(&r.run, seqs[before+from:before+to], rest)
			} else {
				use(&r.run, nil, rest)
			}
			from = to
		}
		return r.ctx.Err()
	})
}
