package query

import (
	"sort"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// A traced rollup has the course that its readings had. The follower takes that, and passes over what the
// timeline makes of the same time, since the timeline sees only a few samples of each rollup.

// takeTraced takes a rollup's course. previous is the last number before it, or nil.
func (w *follower) takeTraced(b *rollup.Bucket, previous *meaning.Sample) {
	// Readings may have come or gone since the entry was traced, or the query may judge silences in its own way.
	isCurrent := previous != nil && previous.Time == b.Entry.From && b.Entry.From < b.Entry.To
	if isCurrent && w.MaxGap == 0 && w.Sampling == meaning.Unknown {
		w.takeEntry(b, previous)
	}
	inside := &b.Inside
	span := inside.Span()
	if span.IsEmpty() {
		return
	}
	area := inside.Area
	if w.Linear && b.Count > 1 && (!w.Confined || b.Entry.IsShared) {
		area += (b.Last.Float64() - b.First.Float64()) / 2 * float64(inside.Held) / float64(b.Count-1)
	}
	w.eachBucketIn(span.Intersection(w.timed), func(bucket *Bucket, part event.Span) {
		share := lengthOf(part) / lengthOf(span)
		c := bucket.ownCourse()
		c.area += share * area
		c.held += share * float64(inside.Held)
		c.unheard += share * float64(inside.Unheard)
	})
	if inside.Held-inside.Unheard < inside.To-inside.From {
		w.noteGap(span)
	}
	w.takeCounts(inside, inside.From, w.instant(inside.To))
	w.settle(span)
}

func (w *follower) takeEntry(b *rollup.Bucket, previous *meaning.Sample) {
	entry, span := &b.Entry, b.Entry.Span()
	from, to := *previous, meaning.NewSample(b.FirstAt, b.First, 64)
	from.Next = meaning.StepOf(entry.IsShared)
	held := event.Span{Start: span.Start, End: span.Start + entry.Held - 1}
	if held != span {
		to = meaning.NoNumber(to.Time)
		w.noteGap(event.Span{Start: held.End + 1, End: span.End})
	}
	w.addArea(&from, &to, held)
	if entry.Unheard > 0 {
		w.addUnheard(event.Span{Start: held.End + 1 - entry.Unheard, End: held.End})
	}
	riseFrom := entry.To
	if entry.IsShared {
		riseFrom = entry.From
	}
	w.takeCounts(entry, riseFrom, w.instant(entry.To))
	w.settle(span)
}

// takeCounts shares a course's rise from some time on, and puts what else it counts at one instant.
func (w *follower) takeCounts(course *rollup.Course, riseFrom, instant int64) {
	if w.needs&needsCounter != 0 && course.Rise.Float64() != 0 {
		w.addRise(riseFrom, course.To, course.Rise, course.Rise.Float64(), event.Always)
	}
	if !w.Has(instant) || course.Starts+course.Resets+course.Glitches == 0 {
		return
	}
	c := w.bucketAt(instant).ownCourse()
	c.starts += course.Starts
	if w.needs&needsCounter != 0 {
		c.resets += course.Resets
		c.glitches += course.Glitches
		w.group.Resets.addSome(course.Resets, event.At(course.To))
		w.group.Glitches.addSome(course.Glitches, event.Span{Start: course.From, End: course.To})
	}
}

// settle says that the course of a span is known. Spans come in order.
func (w *follower) settle(span event.Span) {
	if n := len(w.settled); n > 0 && w.settled[n-1].End+1 >= span.Start {
		w.settled[n-1] = w.settled[n-1].Union(span)
		return
	}
	w.settled = append(w.settled, span)
}

// isSettledFrom reports whether any course is known at or after a time.
func (w *follower) isSettledFrom(time int64) bool {
	return len(w.settled) > 0 && w.settled[len(w.settled)-1].End >= time
}

// isSettledAt reports whether what happened at an instant is part of a known course.
func (w *follower) isSettledAt(time int64) bool {
	isSettled := true
	w.eachUnsettled(event.At(shifted(time, -1)), func(event.Span) { isSettled = false })
	return isSettled
}

// eachUnsettled visits the parts of a span whose course is not known from rollups.
func (w *follower) eachUnsettled(span event.Span, visit func(event.Span)) {
	first := sort.Search(len(w.settled), func(i int) bool { return w.settled[i].End >= span.Start })
	for _, settled := range w.settled[first:] {
		if settled.Start > span.End {
			break
		}
		if settled.Start > span.Start {
			visit(event.Span{Start: span.Start, End: settled.Start - 1})
		}
		span.Start = settled.End + 1
	}
	if !span.IsEmpty() {
		visit(span)
	}
}
