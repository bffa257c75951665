package query

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// follower follows one series through time, and gives each bucket its part of the series' course.
// It is the meaning.Holder and the meaning.Tally of that series.
type follower struct {
	*filler
	holding meaning.Holding
	counter *meaning.Counter
	timed   event.Span

	lastStep meaning.Step   // the one that led to the sample in hand
	previous meaning.Sample // the last that had a number
	numbers  event.Span     // from the first sample that had a number to the last time that is known of it
	settled  []event.Span   // the times whose course rollups have given, in order
	nextAt   int64          // the time from which buckets have yet to get their first value
}

// follow returns the time in which the series had a value, or should have had one.
func (w *follower) follow(f *filler, r *reader, m *member) (reached event.Span, err error) {
	*w = follower{filler: f, counter: &r.counter, timed: f.timed(), numbers: event.Never, nextAt: event.Always.Start}
	w.counter.Rollover, w.counter.Tally = m.meaning.Rollover, w
	w.counter.Restart()
	trace := tracing{series: m.series, meaning: m.meaning, span: f.Span, maxGap: f.MaxGap, aggregate: f, visit: w.visit}
	trace.holding = &w.holding
	w.holding = meaning.Holding{Holder: w, Now: f.now}
	if f.needs&needsAt != 0 && !f.Interval.IsZero() {
		trace.span.Start = f.calendar.at(f.Start).Start
	}
	switch {
	case f.needs&needsCounter != 0 && !isState(m.Type):
		trace.changes = meaning.CounterReach
	case f.needs&needsStarts != 0:
		trace.changes = 1
	}
	trace.end, trace.traced = w.end, w.takeTraced
	if reached, err = r.trace(&trace, f.catalog); err != nil {
		return reached, err
	}
	if f.needs&needsCounter != 0 {
		w.counter.End()
		w.markCounted()
	}
	return reached, nil
}

// visit takes samples from the series' timeline.
func (w *follower) visit(samples []meaning.Sample) {
	if w.needs&(needsCounter|needsStarts) != 0 {
		for i := range samples[:len(samples)-1] {
			w.arrive(&samples[i])
		}
	}
	span := event.Span{Start: samples[0].Time, End: samples[len(samples)-1].Time}
	undisturbed := w.holding.IsUndisturbed(span) && !w.isSettledFrom(span.Start)
	for len(samples) > 1 {
		w.holding.Step(&samples[0], &samples[1])
		samples = samples[1:]
		if undisturbed {
			samples = w.holdWithinBucket(samples)
		}
	}
}

// end takes the series' last sample.
func (w *follower) end(last *meaning.Sample, _ meaning.Rhythm) {
	w.arrive(last)
	if last.HasNumber() {
		w.takeAt(last, nil, event.At(last.Time))
	}
}

// holdWithinBucket is the quick way through the steps that hold and lie inside
// one bucket. It returns the samples that are left.
func (w *follower) holdWithinBucket(samples []meaning.Sample) []meaning.Sample {
	start := samples[0].Time
	if len(samples) < 2 || start <= w.timed.Start || start > w.timed.End {
		return samples
	}
	bucket := w.calendar.at(start)
	if start == bucket.Start {
		return samples
	}
	end := min(bucket.End, w.timed.End)
	var area float64
	count := 0
	for ; count+1 < len(samples); count++ {
		from, to := &samples[count], &samples[count+1]
		if to.Time > end || from.Next.IsGap() || !from.HasNumber() {
			break
		}
		level := from.Value
		if w.Linear && w.slopes(from, to) {
			level = level/2 + to.Value/2
		}
		area += level * float64(to.Time-from.Time)
	}
	if held := distance(start, samples[count].Time); held > 0 {
		c := w.bucketAt(start).ownCourse()
		c.area += area
		c.held += held
	}
	return samples[count:]
}

// slopes reports whether a straight line joins two samples.
func (w *follower) slopes(from, to *meaning.Sample) bool {
	return w.Linear && to != nil && to.HasNumber() && from.Steps == 0 && (from.Next.IsPoll() || !w.Confined)
}

// valueAt is the value some nanoseconds into a step that holds.
func (w *follower) valueAt(from, to *meaning.Sample, elapsed float64) float64 {
	if !w.slopes(from, to) {
		return from.Value
	}
	return from.Value + (to.Value-from.Value)*(elapsed/distance(from.Time, to.Time))
}

// Held implements meaning.Holder.
func (w *follower) Held(from, to *meaning.Sample, span event.Span) {
	w.takeAt(from, to, span)
	if to == nil {
		w.numbers = w.numbers.Union(event.Span{Start: span.Start, End: shifted(span.End, 1)})
	}
	w.eachUnsettled(span, func(part event.Span) { w.addArea(from, to, part) })
}

// addArea takes a span in which the value of from held.
func (w *follower) addArea(from, to *meaning.Sample, span event.Span) {
	if w.Confined && from.Next.IsPoll() && (!w.Has(from.Time) || !w.Has(to.Time)) {
		return
	}
	w.eachBucketIn(span.Intersection(w.timed), func(b *Bucket, part event.Span) {
		length := lengthOf(part)
		c := b.ownCourse()
		c.area += length * w.valueAt(from, to, distance(from.Time, part.Start)+length/2)
		c.held += length
	})
}

// Missing implements meaning.Holder.
func (w *follower) Missing(from *meaning.Sample, span event.Span) {
	if span.Start == from.Time && from.HasNumber() {
		w.takeAt(from, nil, event.At(from.Time))
	}
	w.eachUnsettled(span, w.noteGap)
}

// Unheard implements meaning.Holder.
func (w *follower) Unheard(span event.Span) { w.eachUnsettled(span, w.addUnheard) }

func (w *follower) addUnheard(span event.Span) {
	w.eachBucketIn(span.Intersection(w.timed), func(b *Bucket, part event.Span) {
		b.ownCourse().unheard += lengthOf(part)
	})
	w.noteGap(span)
}

func (w *follower) noteGap(span event.Span) {
	if span = span.Intersection(w.timed); !span.IsEmpty() {
		w.group.Gaps.add(event.Span{Start: span.Start, End: shifted(span.End, 1)})
	}
}

// takeAt gives their value to the buckets that start in a span, in which the value of from holds.
func (w *follower) takeAt(from, to *meaning.Sample, span event.Span) {
	if w.needs&needsAt == 0 {
		return
	}
	first := w.calendar.at(w.Start).Start
	if w.Interval.IsZero() {
		first = w.Start
		if first == event.Always.Start {
			first = span.Start
		}
		span.End = min(span.End, first)
	}
	for span = span.Intersection(event.Span{Start: max(first, w.nextAt), End: w.End}); !span.IsEmpty(); {
		bucket := w.calendar.at(span.Start)
		if bucket.Start == span.Start || w.Interval.IsZero() {
			value := from.Number()
			if span.Start > from.Time && w.slopes(from, to) {
				value = event.Float(w.valueAt(from, to, distance(from.Time, span.Start)))
			}
			b := w.bucketAt(max(span.Start, w.Start))
			c := b.ownCourse()
			c.atStart = c.atStart.Add(value)
			c.atCount++
			bucket.End = b.End // which is the end of time, once there are too many buckets
			w.nextAt = shifted(bucket.End, 1)
		}
		if bucket.End >= span.End {
			return
		}
		span.Start = bucket.End + 1
	}
}
