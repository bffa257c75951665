package rollup

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// PolledRhythm gives the rhythm of a series that was judged to be polled at the bucket's time.
// A bucket that is not traced counts as polled if it has many readings.
func (b *Bucket) PolledRhythm() (rhythm meaning.Rhythm, wasPolled bool) {
	var interval int64
	switch {
	case !b.IsTraced && b.Count > meaning.RhythmReach:
		interval = (b.LastAt - b.FirstAt) / (b.Count - 1)
	case !b.IsTraced || !b.Entry.IsShared:
		return rhythm, false
	case b.Count > 1:
		interval = b.Inside.Held / (b.Count - 1)
	default:
		interval = b.Entry.Held
	}
	return meaning.Rhythm{Sampling: meaning.Polled, Interval: time.Duration(interval)}, true
}

// join gives the courses of two traced buckets together. It fails if they overlap, or other numbers lie between them.
func join(earlier, later *Bucket) (entry, inside Course, ok bool) {
	step := later.Entry
	switch {
	case step.From == earlier.Inside.To:
	case earlier.Inside.To < step.To && (step.From < earlier.Inside.To || step.Span().IsEmpty()):
		step = stepAfterBacklog(earlier, later)
	default:
		return entry, inside, false
	}
	entry = earlier.Entry
	if entry.Span().IsEmpty() { // a series' first number has no step to show that it is polled
		entry.IsShared = entry.IsShared || later.Entry.IsShared
	}
	return entry, earlier.Inside.then(step).then(later.Inside), true
}

// stepAfterBacklog estimates the one step between two buckets, if the later was traced before the earlier had arrived.
func stepAfterBacklog(earlier, later *Bucket) Course {
	outdated := &later.Entry
	step := Course{From: earlier.Inside.To, To: later.Inside.From, Glitches: outdated.Glitches}
	length := step.To - step.From
	rhythm, wasPolled := earlier.PolledRhythm()
	if !wasPolled || rhythm.Holds(time.Duration(length)) {
		step.Held = length
		step.Area = earlier.Last.Float64() * float64(length)
	}
	if earlier.Last.Float64() == 0 && later.First.Float64() != 0 {
		step.Starts = 1
	}
	if later.First.Compare(earlier.Last) < 0 {
		step.Resets = outdated.Resets
		return step
	}
	// Either end may be a glitch, so the rise is bounded by what else is known.
	most := outdated.Rise
	if outdated.Span().IsEmpty() {
		most = later.First.Sub(earlier.Max)
	}
	step.Rise = later.First.Sub(earlier.Last)
	if step.Rise.Compare(most) > 0 {
		step.Rise = most
	}
	if step.Rise.Float64() < 0 {
		step.Rise = event.Number{}
	}
	return step
}
