package query

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// This file follows a series through steady blocks by their summaries. That gives the verdicts that their
// readings would give, because a block is taken only between neighbours that are just as steady: all that
// needs a judgement then lies at least a whole block of real readings away.

// isPlain reports whether nothing in a steady column needs a judgement, and it keeps what does far enough away.
func isPlain(steady *read.Steady, column *read.Column, changes int) bool {
	suitsACounter := steady.NeverFalls && steady.Changes >= changes
	return column.Count >= nearReadings && (changes < meaning.CounterReach || suitsACounter)
}

// flowsInto reports whether one column goes on into the next as steadily as both are inside.
func (f *feed) flowsInto(earlier, later *read.Column) bool {
	before, isSteady := earlier.Steady()
	after, isSteadyToo := later.Steady()
	if !isSteady || !isSteadyToo || earlier.Units != later.Units {
		return false
	}
	if !isPlain(&before, earlier, f.changes) || !isPlain(&after, later, f.changes) {
		return false
	}
	step := later.Span.Start - earlier.Span.End
	if !before.GoesOn(step, &after) {
		return false
	}
	if f.changes < meaning.CounterReach {
		return true
	}
	ending, _ := earlier.Summary()
	beginning, _ := later.Summary()
	return beginning.First.Compare(ending.Last) >= 0
}

// takeWhole implements wholeChunkSink.
func (f *feed) takeWhole(chunk *read.Chunk, next *read.Column, isAlone bool) (taken bool, err error) {
	previous := f.previous
	f.previous = chunk.Column
	if !isAlone {
		f.previous = new(read.Column) // which flows into nothing
		return false, nil
	}
	steady, ok := chunk.Steady()
	if !ok || !f.canSummarise(chunk.Column, &steady, previous, next) {
		return false, nil
	}
	f.aggregate.units.enter(chunk.Units)
	f.addRollupsUpTo(chunk.Span.Start)
	if steady.Parts() == 1 {
		summary, _ := chunk.Summary()
		if f.sameUntil(chunk.Span.Start) < chunk.Span.End {
			return false, nil
		}
		f.addSteady(chunk.Column, &summary, steady.Level(0, &summary, f.isLinear()))
		return true, nil
	}
	if !f.aggregate.calendar.keepsHours(chunk.Span) {
		return false, nil
	}
	hasHours, err := chunk.Hours(&f.hours)
	if first, _ := f.hours.Origins(); !hasHours || len(first) != steady.Parts() {
		return false, err
	}
	return true, f.takeHours(chunk, &steady)
}

func (f *feed) canSummarise(column *read.Column, steady *read.Steady, previous, next *read.Column) bool {
	const needsReadings = needsDeviation | needsValues | needsAngles
	aggregate, span := f.aggregate, column.Span
	if aggregate == nil || aggregate.needs&needsReadings != 0 || aggregate.Keep != nil || f.reader.points.Code != nil {
		return false
	}
	hasNoGap := f.timeline.TakesSteady(span, steady.LongestStep) && f.holding.IsUndisturbed(span)
	if !hasNoGap || !isPlain(steady, column, f.changes) {
		return false
	}
	if summary, _ := column.Summary(); aggregate.needs&needsStarts != 0 && mayHideStarts(&summary) {
		return false
	}
	if f.series.rolled != nil && f.series.rolled.Span.Overlaps(span) {
		return false
	}
	// The outermost blocks lie beyond the span, so what is on their far side does not matter.
	isBeyond := !span.Overlaps(f.span)
	startsWell := isBeyond || span.Start == f.series.Span.Start
	if previous != nil {
		startsWell = f.flowsInto(previous, column)
	}
	endsWell := isBeyond || span.End == f.series.Span.End && !isState(f.series.Type)
	if next != nil {
		endsWell = f.flowsInto(column, next)
	}
	return startsWell && endsWell
}

// sameUntil is the last time that belongs with another, so that readings up to it may be summed up with it.
func (f *feed) sameUntil(time int64) int64 {
	switch aggregate := f.aggregate; {
	case time < f.span.Start:
		return f.span.Start - 1
	case time < aggregate.Start:
		return aggregate.Start - 1
	case time > aggregate.End:
		return event.Always.End
	default:
		return min(aggregate.calendar.at(time).End, aggregate.End)
	}
}

func (f *feed) isLinear() bool {
	return f.aggregate.Linear && (!f.aggregate.Confined || f.meaning.Sampling != meaning.OnChange)
}

// takeHours sums up the hours of each bucket, and reads only those that an end of the span cuts through.
func (f *feed) takeHours(chunk *read.Chunk, steady *read.Steady) error {
	first, last := f.hours.Origins()
	for from := 0; from < len(first); {
		until := f.sameUntil(first[from])
		if last[from] > until {
			hour := event.Span{Start: first[from], End: last[from]}
			if err := f.inChunk(chunk, hour, false, func(run *read.Run) { f.points(&run.Points) }); err != nil {
				return err
			}
			from++
			continue
		}
		to := from + countThrough(last[from:], until)
		summary := f.hours.Summary(from, to)
		level := summary.First.Float64()
		if f.aggregate.needs&needsArea != 0 && summary.Count > 1 {
			level = f.areaOfHours(steady, from, to) / distance(summary.FirstAt, summary.LastAt)
		}
		f.addSteady(chunk.Column, &summary, level)
		from = to
	}
	return f.ctx.Err()
}

// areaOfHours is the area from the first reading of some hours to their last.
func (f *feed) areaOfHours(steady *read.Steady, from, to int) (area float64) {
	linear := f.isLinear()
	var lastValue float64
	var lastAt int64
	for i := from; i < to; i++ {
		hour := f.hours.Ends(i)
		if i > from {
			level := lastValue
			if linear {
				level = level/2 + hour.First.Float64()/2
			}
			area += level * float64(hour.FirstAt-lastAt)
		}
		area += steady.Level(i, &hour, linear) * float64(hour.LastAt-hour.FirstAt)
		lastValue, lastAt = hour.Last.Float64(), hour.LastAt
	}
	return area
}

// addSteady adds some steady readings, which lie in one bucket or outside the span, and have that mean over time.
func (f *feed) addSteady(column *read.Column, sent *event.Summary, level float64) {
	aggregate, seen := f.aggregate, seenIn(sent)
	summary := aggregate.units.summary(*sent, aggregate.Covers(seen))
	if seen.End < aggregate.Start {
		aggregate.units.before = aggregate.units.units
	}
	if summary.Count == 0 { // its units are of another kind
		f.timeline.Add(meaning.NoNumber(seen.Start))
		f.timeline.Add(meaning.NoNumber(seen.End))
		return
	}
	if aggregate.Covers(seen) {
		b := aggregate.bucketAt(seen.Start)
		b.Merge(summary)
		b.Seen = b.Seen.Union(seen)
	}
	bits := bitsOf(column.Type)
	first, last := meaning.NewSample(seen.Start, summary.First, bits), meaning.NewSample(seen.End, summary.Last, bits)
	f.timeline.AddSteady(first, last, int32(summary.Count-1), aggregate.units.value(level))
}
