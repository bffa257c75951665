package query

import (
	"math"
	"math/bits"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// This file is the part of a follower that counts: rises, resets, glitches and starts.

// arrive counts a sample's start, and passes it on to the counter.
func (w *follower) arrive(sample *meaning.Sample) {
	polled := w.lastStep.IsPoll()
	w.lastStep = sample.Next
	if !sample.HasNumber() || sample.Steps > 0 {
		return
	}
	if w.needs&needsStarts != 0 && w.previous.Value == 0 && sample.Value != 0 && !w.numbers.IsEmpty() {
		if c := w.courseAt(sample.Time); c != nil {
			c.starts++
		}
	}
	w.previous = *sample
	w.numbers = w.numbers.Union(event.At(sample.Time))
	if w.needs&needsCounter != 0 && !sample.IsBoolean() {
		w.counter.Add(sample, polled)
	}
}

// instant is the time whose bucket gets what happened at a reading. In the
// course of a rollup, that is the end of the step to it.
func (w *follower) instant(time int64) int64 {
	if w.calendar.cuts != nil {
		return shifted(time, -1)
	}
	return time
}

// courseAt returns the course that gets what happened at a reading, or nil if none does.
func (w *follower) courseAt(time int64) *course {
	if !w.Has(w.instant(time)) || w.isSettledAt(time) {
		return nil
	}
	return w.bucketAt(w.instant(time)).ownCourse()
}

// markCounted gives an increase, if only of 0, to the buckets between the counter's first reading and its last.
func (w *follower) markCounted() {
	if w.numbers.IsEmpty() {
		return
	}
	counted := event.Span{Start: w.numbers.Start, End: max(w.numbers.Start, w.numbers.End-1)}
	mark := func(b *Bucket, _ event.Span) {
		c := b.ownCourse()
		c.counted = true
		c.isBoolean = c.isBoolean || w.previous.IsBoolean()
	}
	if w.previous.IsBoolean() || meaning.IsUnsetClock(counted.Start) != meaning.IsUnsetClock(counted.End) {
		// Nothing is known of the time between readings, so only buckets that have some get a figure.
		for i := range w.buckets {
			if w.buckets[i].HasValue() {
				mark(&w.buckets[i], counted)
			}
		}
		return
	}
	w.eachBucketIn(counted.Intersection(w.timed), mark)
}

// SameBucketUntil implements meaning.Tally.
func (w *follower) SameBucketUntil(time int64) int64 {
	switch {
	case w.isSettledFrom(time):
		return time
	case time < w.Start:
		return w.Start - 1
	case time > w.End:
		return math.MaxInt64
	}
	return min(w.calendar.at(time).End, w.timed.End)
}

// Rose implements meaning.Tally.
func (w *follower) Rose(from, to int64, amount event.Number, level float64) {
	if from == to && !w.isSettledAt(to) {
		w.addRise(from, to, amount, level, event.Always)
	} else if from < to {
		w.eachUnsettled(event.Span{Start: from, End: to - 1}, func(part event.Span) {
			w.addRise(from, to, amount, level, part)
		})
	}
}

// addRise takes the part of a rise that lies within a span. It shares the rise by time,
// so that the parts add up to the whole however it is cut.
func (w *follower) addRise(from, to int64, amount event.Number, level float64, within event.Span) {
	add := func(b *Bucket, part event.Number) {
		c := b.ownCourse()
		c.increase = c.increase.Add(part)
		c.level = max(c.level, level)
		c.counted = true
	}
	if from == to {
		if w.Has(w.instant(to)) {
			add(w.bucketAt(w.instant(to)), amount)
		}
		return
	}
	whole := event.Span{Start: from, End: to - 1}
	w.eachBucketIn(whole.Intersection(within).Intersection(w.timed), func(b *Bucket, part event.Span) {
		add(b, shareBy(part.End+1, from, to, amount).Sub(shareBy(part.Start, from, to, amount)))
	})
}

// shareBy is how much of a steady rise had come about by some time. That of an integer is the nearest integer.
func shareBy(time, from, to int64, amount event.Number) event.Number {
	switch {
	case time == from:
		return event.Number{}
	case time == to:
		return amount
	case amount.IsFloat():
		return event.Float(amount.Float64() * (distance(from, time) / distance(from, to)))
	}
	_, whole := amount.Int128() // a rise is less than 2⁶⁴
	length := uint64(to - from)
	high, low := bits.Mul64(whole, uint64(time-from))
	low, carry := bits.Add64(low, length/2, 0)
	share, _ := bits.Div64(high+carry, low, length)
	return event.Uint(share)
}

// Reset implements meaning.Tally.
func (w *follower) Reset(time int64) {
	if c := w.courseAt(time); c != nil {
		c.resets++
		w.group.Resets.add(event.At(time))
	}
}

// Glitch implements meaning.Tally.
func (w *follower) Glitch(span event.Span) {
	if c := w.courseAt(span.Start); c != nil {
		c.glitches++
	}
	if span.Overlaps(w.Span) && !w.isSettledAt(span.Start) {
		w.group.Glitches.add(span)
	}
}
