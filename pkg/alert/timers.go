package alert

import "time"

const (
	tickInterval = time.Second
	// longestTick is the pause from which we take it that the process was not running.
	longestTick = 30 * time.Second
	// catchUp is the time that a broker's backlog gets to contradict the last value before an outage.
	catchUp = 10 * time.Second
)

// hearing knows since when nothing can have been missed.
type hearing struct {
	checked, ingest, bus time.Time
}

func (h *hearing) update(ingest, bus bool, now time.Time) {
	if !ingest || now.Sub(h.checked) > longestTick {
		h.ingest, h.bus = now, now
	} else if !bus {
		h.bus = now
	}
	h.checked = now
}

// of is for how long any reading of the watch's would have reached us.
func (h *hearing) of(w *watch) time.Duration {
	if w.offBus {
		return h.checked.Sub(h.ingest)
	}
	return h.checked.Sub(h.bus)
}

// tick does what falls due with no reading to prompt it.
func (e *Engine) tick() {
	ingest, bus := e.service.Hearing()
	found := make([]map[string]string, len(e.builtIns))
	for i, r := range e.builtIns {
		found[i] = r.probe()
	}

	e.lock.Lock()
	defer e.lock.Unlock()
	now := e.now()
	e.hearing.update(ingest, bus, now)
	for i, r := range e.builtIns {
		if r.active {
			// At runs on from the start, whatever steps the wall clock takes.
			e.judgeProbe(r, found[i], mark{e.started.UnixNano() + int64(now.Sub(e.started)), now})
		}
	}
	e.reviewDevices(now)
	e.decideSteps(now)
	for r := range e.allRules() {
		if r.silent > 0 {
			e.findSilent(r, now)
		}
		for w := range r.troubled {
			e.age(w, now)
		}
	}
}

// age lets time count for as long as a series' last value holds, since many devices report only changes.
func (e *Engine) age(w *watch, now time.Time) {
	s, r := w.spell, w.rule
	hasStood := func(since mark, d time.Duration) bool {
		return r.probe == nil && d > 0 && since.isSet() && now.Sub(since.Arrived) >= d && e.hearing.of(w) >= min(d, catchUp)
	}
	switch {
	case s.Alert == nil:
		// A rate is about a change, which does not go on by itself.
		if r.Rate == nil && hasStood(s.Trouble, r.delay) && e.stillHolds(w, now) {
			e.fire(w, now)
		} else if s.overdue {
			e.calmDown(w)
		}
	case hasStood(s.Calm, r.clearDelay) && e.stillHolds(w, now):
		e.resolve(w, r.recovery(), now)
	case r.clearDelay == 0 && hasStood(s.Calm, settling):
		// The value was only just good, and has not hovered since.
		e.resolve(w, r.recovery(), now)
	case r.nags > 0 && s.Alert.AcknowledgedAt.IsZero() && now.Sub(s.Notified) >= r.nags:
		e.remind(w, now)
	}
}
