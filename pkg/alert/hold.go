package alert

import (
	"cmp"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// arrivalSlack is how much later than its interval a reading may come to us, since commits are grouped.
const arrivalSlack = time.Second

// rhythmOf says how a watch's series reported, up to an origin.
func (e *Engine) rhythmOf(w *watch, until int64) meaning.Rhythm {
	series := e.catalog.Series(w.Device, w.Resource)
	if series.Sampling == meaning.OnChange {
		return series.RhythmAfter(nil, false)
	}
	rows := e.recall(w, event.Span{Start: event.Always.Start, End: until}, e.journal.cursor.Judged, meaning.RhythmReach+1)
	slices.Reverse(rows)
	// Of a state it matters only whether it repeats, so each text stands as a number of its own.
	samples, texts, isState := make([]meaning.Sample, len(rows)), map[string]float64{}, false
	for i, row := range rows {
		r := row.Reading
		texts[r.Value] = cmp.Or(texts[r.Value], float64(i+1))
		samples[i] = meaning.Sample{Time: r.Origin, Value: texts[r.Value]}
		if w.clock.wrong == nil || w.clock.wrong.behind == 0 {
			samples[i].Time = likelyTime(r.Origin)
		}
		class, _ := event.ClassOf(r.Type)
		isState = class == event.Boolean || class == event.Other
	}
	return series.RhythmAfter(samples, isState)
}

// holds reports whether the value of a watch's reading with that origin still holds after a silence.
func (e *Engine) holds(w *watch, origin int64, silence time.Duration) bool {
	if silence <= arrivalSlack {
		return true
	}
	return e.rhythmOf(w, origin).Holds(silence - arrivalSlack)
}

// silenceOf is for how long a watch's series has sent nothing while we would have heard it.
func (e *Engine) silenceOf(w *watch, now time.Time) time.Duration {
	return min(now.Sub(w.heard), e.hearing.of(w))
}

// stillHolds reports whether the last value of a watch in trouble is its value now.
func (e *Engine) stillHolds(w *watch, now time.Time) bool {
	s := w.spell
	if s.Lapsed || s.overdue || e.isGone(w.Device) {
		return false
	}
	s.overdue = !e.holds(w, w.clock.origin, e.silenceOf(w, now))
	return !s.overdue
}

func (e *Engine) isGone(device string) bool {
	known := e.catalog.Device(device)
	return known != nil && known.IsGone()
}

// isTiming reports whether a watch waits for its trouble, or the end of it, to have lasted.
func (w *watch) isTiming() bool {
	return w.spell != nil && (w.spell.Alert == nil || w.spell.Calm.isSet() && w.rule.clearDelay > 0)
}

// restartAfterGap begins for or clearFor anew if no value held before a reading that was taken at that time.
func (e *Engine) restartAfterGap(w *watch, at int64, now time.Time) {
	step := at - w.clock.newest
	// A step like those before it is no gap, which spares asking the store at each reading.
	if !w.isTiming() || step <= 2*min(w.clock.steps[0], w.clock.steps[1]) {
		return
	}
	if !e.holds(w, w.clock.origin, min(time.Duration(step), e.silenceOf(w, now))) {
		w.spell.Trouble, w.spell.Calm = mark{}, mark{}
	}
}

// lapse notes a reading with no value to judge. It changes no alert, but the value before it no longer holds.
func (e *Engine) lapse(w *watch) {
	if w.isTiming() && !w.spell.Lapsed {
		w.spell.Lapsed = true
		e.noteProgress(w)
	}
}
