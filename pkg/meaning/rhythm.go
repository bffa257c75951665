package meaning

import (
	"slices"
	"time"
)

const (
	// RhythmReach is how many readings to either side of a step decide its rhythm.
	RhythmReach = 16
	// missedPolls is how many intervals a polled value holds.
	missedPolls = 3

	// Intervals are even if they differ by less than evenShare, and alike if by less than alikeFactor.
	evenShare   = 0.05
	alikeFactor = 1.5
	// It takes leastEven even intervals to make a rhythm, or leastAlike that are only alike.
	leastEven  = 3
	leastAlike = 12

	// Readings are one burst if they are closer than longestBurstStep, and burstFactor times closer than others.
	longestBurstStep = float64(100 * time.Millisecond)
	burstFactor      = 1000
)

// Rhythm is how a series reports at some time.
type Rhythm struct {
	// Sampling is Polled or OnChange.
	Sampling Sampling
	// Interval is 0 unless the series is polled, and its interval is known.
	Interval time.Duration
}

// Holds reports whether a value still holds after a silence.
func (r Rhythm) Holds(silence time.Duration) bool {
	return r.Interval == 0 || silence <= r.Patience()
}

// Patience is the longest silence in which a polled value holds. A poll may be a tenth of an interval late.
func (r Rhythm) Patience() time.Duration { return missedPolls*r.Interval + r.Interval/10 }

// RhythmAfter judges a series by its latest readings, oldest first. It looks at the last RhythmReach+1.
// isState says that the values are booleans or stand for texts.
func (s *Series) RhythmAfter(latest []Sample, isState bool) Rhythm {
	latest = latest[max(0, len(latest)-RhythmReach-1):]
	if s.Sampling == Unknown && isState && !repeatsAValue(latest) {
		return Rhythm{Sampling: OnChange}
	}
	if n := len(latest); n > 1 && latest[n-2].Next&steadyStep != 0 {
		return s.rhythm(latest[n-2].stepTo(&latest[n-1]), nil)
	}
	var steps, buffer [RhythmReach]float64
	recent := appendSteps(steps[:0], latest)
	evident := evidentInterval(append(buffer[:0], recent...))
	newest := recent[max(0, len(recent)-leastEven):]
	if len(newest) >= min(leastEven, max(2, len(latest)-1)) && areEven(newest) {
		evident = newest[0] // the rate may just have changed
	}
	return s.rhythm(evident, recent)
}

// rhythmAround judges the step between the last sample of before and the first of after.
func (s *Series) rhythmAround(before, after []Sample, isState bool) Rhythm {
	if s.Sampling == Unknown && isState && !repeatsAValue(before) && !repeatsAValue(after) {
		return Rhythm{Sampling: OnChange}
	}
	var buffer [2 * RhythmReach]float64
	earlier := appendSteps(buffer[:0], before)
	around := appendSteps(earlier, after)
	slowest := max(slowestEvenRun(earlier), slowestEvenRun(around[len(earlier):]))
	evident := max(evidentInterval(earlier), evidentInterval(around[len(earlier):]))
	if evident > 0 { // a device may switch between rates too often for the slower one to be most of a side
		evident = max(evident, slowest)
	}
	if evident == 0 && len(around) < leastAlike { // neither side of a short series shows enough
		evident = evidentInterval(around)
	}
	return s.rhythm(evident, around)
}

// rhythm weighs the interval that the readings show, if any, against the stronger sources.
// core-metadata knows only today's interval, so a slower one in the readings stands.
func (s *Series) rhythm(evident float64, steps []float64) Rhythm {
	switch {
	case s.Sampling == OnChange, s.Sampling == Unknown && evident == 0:
		return Rhythm{Sampling: OnChange}
	case s.intervalIsSet, isEven(evident, float64(s.Interval)):
		return Rhythm{Polled, s.Interval}
	case evident == 0 && (len(steps) > leastEven || s.Interval == 0 && len(steps) > 0):
		slices.Sort(steps)
		evident = steps[(len(steps)-1)/2]
	}
	return Rhythm{Polled, max(s.Interval, time.Duration(min(evident, 1<<60)))}
}

// appendSteps appends the time from each sample to the next. Readings that share an origin count as one.
func appendSteps(steps []float64, samples []Sample) []float64 {
	for i := 1; i < len(samples); i++ {
		if step := samples[i-1].stepTo(&samples[i]); step > 0 {
			steps = append(steps, step)
		}
	}
	return steps
}

// stepTo is the time between two readings in a row, on the way from s to the next sample.
func (s *Sample) stepTo(next *Sample) float64 {
	if s.Steps > 1 {
		return s.timeTo(next) / float64(s.Steps)
	}
	return s.timeTo(next)
}

// evidentInterval returns the interval that most steps keep to, or 0 if there is none. It sorts the steps.
func evidentInterval(steps []float64) float64 {
	if len(steps) < leastEven {
		return 0
	}
	slices.Sort(steps)
	burstStep := min(longestBurstStep, steps[len(steps)-2]/burstFactor)
	for steps[0] < burstStep {
		steps = steps[1:]
	}
	median := steps[len(steps)/2]
	var even, alike int
	for _, step := range steps {
		if isEven(step, median) {
			even++
		}
		if median <= step*alikeFactor && step <= median*alikeFactor {
			alike++
		}
	}
	mostAreEven := even >= leastEven && 5*even >= 3*len(steps)
	nearlyAllAreAlike := len(steps) >= leastAlike && 4*alike >= 3*len(steps)
	if mostAreEven || nearlyAllAreAlike {
		return median
	}
	return 0
}

// slowestEvenRun returns the longest interval that leastEven steps in a row keep to, or 0 if there is none.
func slowestEvenRun(steps []float64) (slowest float64) {
	for ; len(steps) >= leastEven; steps = steps[1:] {
		if areEven(steps[:leastEven]) {
			slowest = max(slowest, slices.Min(steps[:leastEven]))
		}
	}
	return slowest
}

func isEven(step, other float64) bool {
	return step < other*(1+evenShare) && other < step*(1+evenShare)
}

func areEven(steps []float64) bool {
	return !slices.ContainsFunc(steps, func(step float64) bool { return !isEven(step, steps[0]) })
}

// repeatsAValue reports whether a value came twice in a row. A machine that cycles
// evenly has a rhythm too, but only a poll tells of a state that has not changed.
func repeatsAValue(samples []Sample) bool {
	for i := 1; i < len(samples); i++ {
		if samples[i].Value == samples[i-1].Value && samples[i].Time > samples[i-1].Time {
			return true
		}
	}
	return false
}
