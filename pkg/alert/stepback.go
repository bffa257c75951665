package alert

import (
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// A reading that is older than its series' newest is from a backlog, or from a clock that has stepped
// back. The first of a backlog can look just like a step, so such readings are held for a moment.
const (
	stepProbation = time.Second
	// leastStep is how far readings may be out of order by chance.
	leastStep = int64(2 * time.Second)
	// heldBytesPerTick bounds the memory of held readings. Past it, it is the next reading that is judged.
	heldBytesPerTick = 4 << 20
	// heldReadingBytes is about what a reading takes beside its text.
	heldReadingBytes = 256
)

// stepTrial is the readings that have come since a subject's newest, and are all older than that.
type stepTrial struct {
	arrivals []meaning.Arrival
	// held is the latest of them that wait for a decision.
	held []heldReading
}

type heldReading struct {
	in    arrival
	place int // in the event, or wholeEvent
	meaning.Arrival
}

// holdBack takes a reading that is behind its subject's newest.
// at is its time as placed, and stamped by its own clock.
func (e *Engine) holdBack(w *watch, in *arrival, place int, at, stamped int64) {
	if w.clock.newest-at < leastStep || !w.clock.newestArrival().IsLive() {
		return
	}
	if w.trial == nil {
		w.trial = &stepTrial{}
	}
	t, came := w.trial, meaning.Arrival{Origin: stamped, Received: in.wall}
	t.arrivals = appendLatest(t.arrivals, came)
	if own := e.keepEvent(in); own != nil {
		held := heldReading{arrival{event: own, from: in.from, now: in.now, wall: in.wall, lateness: in.lateness}, place, came}
		t.held = appendLatest(t.held, held)
	}
	if _, waiting := e.trials[w]; !waiting {
		e.trials[w] = in.now
	}
}

func appendLatest[T any](list []T, item T) []T {
	if len(list) == meaning.RhythmReach {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}

// keepEvent returns a copy of an event that outlasts its commit, or nil if there is no room.
func (e *Engine) keepEvent(in *arrival) *event.Event {
	if in.kept != nil {
		return in.kept
	}
	size := in.event.Size() + heldReadingBytes*len(in.event.Readings)
	if e.heldBytes+size > heldBytesPerTick {
		return nil
	}
	e.heldBytes += size
	in.kept = new(*in.event)
	in.kept.Readings = slices.Clone(in.event.Readings)
	in.kept.Detach()
	return in.kept
}

func (e *Engine) endTrial(w *watch) {
	if w.trial != nil {
		w.trial = nil
		delete(e.trials, w)
	}
}

// decideSteps judges the held readings of clocks that have stepped back, and lets go of the others.
func (e *Engine) decideSteps(now time.Time) {
	e.heldBytes = 0
	for w, since := range e.trials {
		if now.Sub(since).Abs() < stepProbation {
			continue
		}
		delete(e.trials, w)
		var rhythm meaning.Rhythm
		if len(w.trial.arrivals) == 1 && w.Resource != "" {
			rhythm = e.rhythmOf(w, w.clock.origin)
		}
		if meaning.SteppedBack(w.clock.newestArrival(), w.trial.arrivals, rhythm) {
			e.followStep(w)
		} else {
			w.trial.held = nil
		}
	}
	e.scope.Set(nil, nil)
}

func (e *Engine) followStep(w *watch) {
	t := w.trial
	last := t.arrivals[len(t.arrivals)-1]
	behind := last.Received - last.Origin
	w.trial = nil
	w.clock.wrong = &wrongClock{behind: behind}
	if w.past != nil { // or the time since the previous value would be negative
		step := behind - (w.clock.received - w.clock.origin)
		w.past.Origin -= step
		w.past.Since -= step
	}
	for i := range t.held {
		held := &t.held[i]
		if abs(held.Received-held.Origin-behind) <= paceSlack {
			w.clock.newest = min(w.clock.newest, held.Origin+behind)
			e.scope.Set(held.in.event, held.in.reading(held.place))
			e.judgeSubject(w, &held.in, held.place)
		}
	}
}
