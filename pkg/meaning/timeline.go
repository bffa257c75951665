package meaning

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// timelineBatch is how many samples a Timeline gathers before it judges them.
const timelineBatch = 1024

// A Timeline takes the samples of one series in order of time, and says of each step whether its value holds.
// A verdict depends only on the RhythmReach samples to either side, so it is the same whatever range is read.
type Timeline struct {
	Series Series
	// IsState says that the values are booleans or stand for texts.
	IsState bool
	// MaxGap, if above 0, is the longest silence in which a value holds, whatever the rhythm.
	MaxGap time.Duration
	// Visit gets the samples with their Next set. Each call's last sample is only
	// the end of the step before it, and comes again as the next call's first.
	Visit func([]Sample)

	samples []Sample
	// forgotten is the last reading with a number from before samples were last cut short.
	forgotten *Sample
	visited   int // how many of samples are kept only for the sake of later ones
}

// Reset forgets all samples, and keeps their memory.
func (t *Timeline) Reset() {
	t.samples = t.samples[:0]
	t.visited = 0
	t.forgotten = nil
}

// Add takes the next sample. It passes over one that is out of order.
func (t *Timeline) Add(sample Sample) {
	if n := len(t.samples); n > 0 && sample.Time < t.samples[n-1].Time {
		return
	}
	t.samples = append(t.samples, sample)
	if len(t.samples) == timelineBatch {
		t.visitAllButTheNewest()
	}
}

// AddAll is Add for readings in order, whose values are exact as floats.
func (t *Timeline) AddAll(times []int64, values []float64, bits uint8) {
	for n := len(t.samples); n > 0 && len(times) > 0 && times[0] < t.samples[n-1].Time; {
		times, values = times[1:], values[1:]
	}
	for len(times) > 0 {
		count := min(len(times), timelineBatch-len(t.samples))
		for i, time := range times[:count] {
			t.samples = append(t.samples, Sample{Time: time, Value: values[i], Bits: bits})
		}
		times, values = times[count:], values[count:]
		if len(t.samples) == timelineBatch {
			t.visitAllButTheNewest()
		}
	}
}

// TakesSteady reports whether evenly spaced readings in a span, with steps up to some length, have no gap between them.
func (t *Timeline) TakesSteady(span event.Span, longestStep int64) bool {
	var rhythm Rhythm
	if t.Series.intervalIsSet {
		rhythm = t.Series.rhythm(0, nil)
	}
	return IsUnsetClock(span.Start) == IsUnsetClock(span.End) && t.Holds(rhythm, time.Duration(longestStep))
}

// AddSteady stands for readings that TakesSteady accepts by their first,
// their last, and their mean over the steps between.
func (t *Timeline) AddSteady(first, last Sample, steps int32, mean float64) {
	t.Add(first)
	if steps > 0 {
		verdict := steadyStep | StepOf(t.Series.Sampling != OnChange)
		t.Add(Sample{Time: first.Time, Value: mean, Steps: steps, Next: verdict})
		t.Add(last)
	}
}

// Last returns the time of the last sample, and the last reading that had a number, if one is still at hand.
func (t *Timeline) Last() (time int64, number *Sample) {
	if len(t.samples) == 0 {
		return event.Always.Start, nil
	}
	return t.samples[len(t.samples)-1].Time, t.lastNumber()
}

func (t *Timeline) lastNumber() *Sample {
	for i := len(t.samples) - 1; i >= 0; i-- {
		if t.samples[i].HasNumber() && t.samples[i].Steps == 0 {
			return &t.samples[i]
		}
	}
	return t.forgotten
}

func (t *Timeline) visitAllButTheNewest() {
	end := len(t.samples) - RhythmReach - 1
	t.visitUpTo(end)
	if number := t.lastNumber(); number != nil {
		t.forgotten = new(*number)
	}
	t.samples = append(t.samples[:0], t.samples[end-RhythmReach:]...)
	t.visited = RhythmReach
}

// End visits the remaining steps. It returns the last sample, if there was any, and the rhythm at that time.
func (t *Timeline) End() (last Sample, rhythm Rhythm, ok bool) {
	if len(t.samples) == 0 {
		return last, rhythm, false
	}
	t.visitUpTo(len(t.samples) - 1)
	return t.samples[len(t.samples)-1], t.Series.RhythmAfter(t.samples, t.IsState), true
}

func (t *Timeline) visitUpTo(end int) {
	for i := t.visited; i < end; i++ {
		t.samples[i].Next = t.judge(i)
	}
	if end > t.visited {
		t.Visit(t.samples[t.visited : end+1])
	}
}

// judge gives the verdict on the step from sample i to the next.
func (t *Timeline) judge(i int) Step {
	from, to := &t.samples[i], &t.samples[i+1]
	step := from.stepTo(to)
	rhythm := Rhythm{Sampling: Polled}
	switch {
	case step == 0:
		return 0
	case from.Next&steadyStep != 0:
		return from.Next
	case IsUnsetClock(from.Time) && !IsUnsetClock(to.Time):
		return gapStep
	case t.Series.Sampling == OnChange:
		rhythm.Sampling = OnChange
	case t.Series.intervalIsSet || !t.isInEvenRun(i, step):
		before := t.samples[max(0, i-RhythmReach) : i+1]
		after := t.samples[i+1 : min(len(t.samples), i+2+RhythmReach)]
		rhythm = t.Series.rhythmAround(before, after, t.IsState)
	}
	var verdict Step
	if rhythm.Sampling == Polled {
		verdict = pollStep
	}
	if !t.Holds(rhythm, time.Duration(min(step, 1<<62))) {
		verdict |= gapStep
	}
	return verdict
}

// Holds reports whether a value still holds after a silence.
func (t *Timeline) Holds(rhythm Rhythm, silence time.Duration) bool {
	if t.MaxGap > 0 {
		return silence <= t.MaxGap
	}
	return rhythm.Holds(silence)
}

// isInEvenRun reports whether step i is one of leastEven even steps in a row, or the series has only two, which are
// even. Such a step is a poll whatever lies around it, so a change of rate makes no gap.
func (t *Timeline) isInEvenRun(i int, step float64) bool {
	run := 1
	for _, direction := range [...]int{-1, 1} {
		for away := 1; away <= leastEven && run < leastEven; away++ {
			j := i + away*direction
			if j < 0 || j+1 >= len(t.samples) {
				break
			}
			other := t.samples[j].stepTo(&t.samples[j+1])
			if other != 0 && !isEven(step, other) {
				break
			}
			if other != 0 {
				run++
			}
		}
	}
	return run == leastEven || run == 2 && len(t.samples) == 3
}
