package query

import (
	"cmp"
	"context"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// pointSink takes a series. It must not wait for anything slow.
type pointSink interface {
	// needsOrder reports whether blocks that overlap must be merged. If not, they come one after another.
	needsOrder() bool
	// enter names the column that the next calls of ignores and summary are about.
	enter(column *read.Column)
	// ignores reports whether no part of a stretch of numbers could change the sink.
	ignores(span event.Span, s *event.Summary) bool
	// summary offers a whole stretch. If it is declined, the points follow.
	summary(span event.Span, s event.Summary) (taken bool)
	// takesHours reports whether summary would take any UTC hour of a stretch.
	takesHours(span event.Span) bool
	// takesUntil is the last origin of the longest stretch from an origin on that summary would take.
	takesUntil(origin int64) int64
	// points share one type and units. They are valid during the call, which may change their Values.
	points(p *read.Points)
}

// wholeChunkSink is a pointSink that can sometimes make do with a chunk's summaries.
type wholeChunkSink interface {
	// takeWhole gets the column of the next chunk too, or nil. isAlone says that no other chunk overlaps this one.
	takeWhole(chunk *read.Chunk, next *read.Column, isAlone bool) (taken bool, err error)
}

// reader reads series as numbers, one after another.
type reader struct {
	ctx    context.Context
	view   *store.View
	gate   gate
	stored *read.SeriesReader
	*readBuffers
}

type readBuffers struct {
	points read.Points
	hours  read.Hours

	timeline meaning.Timeline
	counter  meaning.Counter
}

var spareBuffers = sync.Pool{New: func() any { return new(readBuffers) }}

func (e *Engine) newReader(ctx context.Context, view *store.View) *reader {
	return &reader{ctx, view, e.gate, read.NewSeriesReader(ctx, view), spareBuffers.Get().(*readBuffers)}
}

func (r *reader) close() {
	r.points.Code, r.hours.Omit = nil, read.Omit{}
	r.timeline.Visit, r.counter.Tally = nil, nil
	spareBuffers.Put(r.readBuffers)
}

// read feeds the series' numbers in span to sink.
func (r *reader) read(s *series, span event.Span, sink pointSink) error {
	chunks, err := r.stored.All(s.stored(), span)
	if err != nil {
		return err
	}
	waiting, ordered := overlap{}, sink.needsOrder()
	whole, _ := sink.(wholeChunkSink)
	next, more, err := chunks.Next()
	for more && err == nil {
		chunk := next
		if next, more, err = chunks.Next(); err != nil {
			return err
		}
		column := chunk.Column
		alone := !ordered || len(waiting.points) == 0 && (!more || column.Span.End < next.Span.Start)
		if whole != nil {
			taken, err := whole.takeWhole(&chunk, next.Column, alone)
			if err != nil {
				return err
			}
			if taken {
				continue
			}
		}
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
		err = r.inChunk(&chunk, span, !alone, func(run *read.Run) {
			switch {
			case alone:
				sink.points(&run.Points)
			case more:
				waiting.pass(sink, &run.Points, run.Seqs, min(next.Span.Start, run.Rest.Start), false)
			default:
				waiting.pass(sink, &run.Points, run.Seqs, run.Rest.Start, run.Rest.IsEmpty())
			}
		})
	}
	if err == nil {
		waiting.flush(sink, 0, true)
	}
	return err
}

// offerHours gives the sink a column's hours in span, unless it keeps none, or the span cuts through one.
func (r *reader) offerHours(column *read.Column, span event.Span, sink pointSink) (done bool, err error) {
	err = r.gate.inTurn(func() error {
		if done, err = column.Hours(&r.hours); !done {
			return err
		}
		first, last := r.hours.Origins()
		from, to := read.Within(first, span)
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

// inChunk hands a chunk's points in span to use, in its turn. r.points holds them all meanwhile.
func (r *reader) inChunk(chunk *read.Chunk, span event.Span, withSeqs bool, use func(*read.Run)) error {
	return r.gate.inTurn(func() error { return cmp.Or(chunk.EachRun(span, &r.points, withSeqs, use), r.ctx.Err()) })
}
