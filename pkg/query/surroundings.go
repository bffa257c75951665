package query

import (
	"math"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// nearReadings is how many readings beyond a span decide the rhythm of the steps in it, and of the one across its end.
const nearReadings = meaning.RhythmReach + 2

// surroundings widens a span to near, which takes in nearReadings to either side,
// and to far, which also takes in some changes of value.
func (r *reader) surroundings(
	s *series, span event.Span, changes int, withRollups bool,
) (near, far event.Span, err error) {
	near, far = span, span
	if s.Span.Start < span.Start {
		before := side{direction: store.Descending, changes: changes, asked: lengthOf(span)}
		before.span = event.Span{Start: s.Span.Start, End: span.Start - 1}
		if near.Start, far.Start, err = r.reach(s, before, withRollups); err != nil {
			return near, far, err
		}
	}
	if s.Span.End > span.End {
		after := side{direction: store.Ascending, changes: changes, asked: lengthOf(span)}
		after.span = event.Span{Start: span.End + 1, End: s.Span.End}
		near.End, far.End, err = r.reach(s, after, withRollups)
	}
	return near, far, err
}

// side counts what lies to one side of a span, going away from it.
type side struct {
	span      event.Span
	direction store.Direction
	changes   int     // that are wanted
	asked     float64 // the length of the span that this is beside

	readings, changed int
	value             float64
	seen              event.Span
}

// farEnd is the end of a stretch that lies away from the span.
func (s *side) farEnd(stretch event.Span) int64 {
	if s.direction == store.Descending {
		return stretch.Start
	}
	return stretch.End
}

func (s *side) count(time int64, value float64) {
	s.readings++
	s.seen = s.seen.Union(event.At(time))
	if !math.IsNaN(value) && (s.changed == 0 || value != s.value) {
		s.changed++
		s.value = value
	}
}

func (s *side) isEnough() bool { return s.readings >= nearReadings && s.changed >= s.changes }

// reach returns how far to one side the near and the far surroundings go.
func (r *reader) reach(s *series, side side, withRollups bool) (near, far int64, err error) {
	near, far, err = r.reachInReadings(s, side)
	if err != nil || !withRollups {
		return near, far, err
	}
	if side.direction == store.Descending {
		side.span.Start = max(side.span.Start, far)
	} else {
		side.span.End = min(side.span.End, far)
	}
	if !side.span.Overlaps(s.rolled.Span) {
		return near, far, nil
	}
	far, err = r.reachInRollups(s, side)
	return near, far, err
}

func (r *reader) reachInReadings(s *series, side side) (near, far int64, err error) {
	side.seen = event.Never
	near = side.farEnd(side.span)
	chunks := r.stored.From(s.stored(), side.span, side.direction)
	for !side.isEnough() {
		chunk, more, err := chunks.Next()
		if !more {
			return near, side.farEnd(side.span), err
		}
		column := chunk.Column
		steady, isSteady := column.Steady()
		isLong := side.asked > lengthOf(column.Span)
		if isSteady && isLong && isPlain(&steady, column, side.changes) && r.points.Code == nil {
			// A long span is followed by summaries, which needs whole blocks around it.
			if side.span.Covers(column.Span) {
				side.readings += column.Count
				side.changed += steady.Changes + 1
				side.seen = side.seen.Union(column.Span)
				near = side.farEnd(side.seen)
			}
			continue
		}
		summary, summed := column.Summary()
		if summed && isConstant(&summary) && side.readings >= nearReadings && r.points.Code == nil {
			if summary.Count > 0 {
				side.count(side.farEnd(column.Span.Intersection(side.span)), summary.Min.Float64())
			}
			continue
		}
		err = r.inChunk(&chunk, side.span, false, func(run *read.Run) {
			if !run.Rest.IsEmpty() {
				return // all runs are counted together, with the last
			}
			points := &r.points
			for i := 0; i < len(points.Times) && !side.isEnough(); i++ {
				at := i
				if side.direction == store.Descending {
					at = len(points.Times) - 1 - i
				}
				side.count(points.Times[at], points.Values[at])
				if side.readings == nearReadings {
					near = side.farEnd(side.seen)
				}
			}
		})
		if err != nil {
			return near, far, err
		}
	}
	return near, side.farEnd(side.seen), nil
}

// reachInRollups looks at ever more time, until its rollups alone are enough.
func (r *reader) reachInRollups(s *series, whole side) (far int64, err error) {
	for length := int64(time.Hour); ; length = min(length, math.MaxInt64/4) * 4 {
		side := whole
		if side.direction == store.Descending {
			side.span.Start = max(side.span.Start, shifted(side.span.End, -length))
		} else {
			side.span.End = min(side.span.End, shifted(side.span.Start, length))
		}
		rollups := rollupQueue{view: r.view, series: s, left: side.span.Intersection(s.rolled.Span)}
		for next := rollups.peek(); next != nil && !side.isEnough(); next = rollups.peek() {
			if next.Count > 0 {
				side.count(next.Start, next.Last.Float64())
			}
			rollups.drop()
		}
		if rollups.err != nil || side.isEnough() || side.span == whole.span || length > math.MaxInt64/4 {
			return side.farEnd(side.span), rollups.err
		}
	}
}
