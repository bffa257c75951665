package alert

import (
	"context"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// recalledReadings is how many stored readings give a watch its memory after a start.
const recalledReadings = 64

// onCommit judges the events of a commit, and adds what they change to its batch. If the
// commit fails, its events come again, and the batch gets what they changed the first time.
func (e *Engine) onCommit(t *store.Tx, events []*event.Event, outcomes []store.Outcome) {
	if !e.judging.Load() {
		return
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			e.log.Errorf("Events were stored, but not all were checked for alerts: %v", cause)
		}
	}()
	now := e.now()
	in := &arrival{now: now, wall: now.UnixNano(), lateness: int64(e.settings.MaxLateness)}
	for i, ev := range events {
		if outcomes[i] == store.Stored && !ev.History && !ev.Judged {
			in.event, in.values, ev.Judged = ev, nil, true
			e.judgeEvent(in)
		}
	}
	e.scope.Set(nil, nil) // or it would keep the whole message
	// The journal's own write reports a failure, which must not cost the events.
	_ = e.journal.writeIn(t)
}

func (e *Engine) judgeEvent(in *arrival) {
	d := e.deviceOf(in.event)
	if len(d.watches) > 0 {
		_, late := d.clock.place(in.event.Origin, in)
		for _, w := range d.watches {
			e.hear(w, in, nil, late)
		}
	}
	if len(d.rules) == 0 {
		return
	}
	for i := range in.event.Readings {
		r := &in.event.Readings[i]
		s := e.seriesOf(d, i, r.Resource)
		if len(s.watches) == 0 {
			continue
		}
		at, late := s.clock.place(r.Origin, in)
		if late {
			e.counts.LateReadings++
		}
		e.scope.Set(in.event, r)
		for _, w := range s.watches {
			switch {
			case w.rule.silent > 0:
				e.hear(w, in, r, late)
			case !isJudged(r):
			case at < w.last && w.last <= in.wall: // out of order, unless our clock has stepped back
			case !late || w.spell != nil:
				e.judgeReading(w, in, r, at, late)
			}
		}
	}
}

// judgeReading lets a late reading end trouble, since no later one may come, but never begin or confirm it.
func (e *Engine) judgeReading(w *watch, in *arrival, r *event.Reading, at int64, late bool) {
	var v verdict
	var move float64
	var known bool
	if w.rule.band != nil {
		v, move, known = e.judgeTrend(w, r, at)
	} else {
		v, known = e.judgeCondition(w, in, r)
	}
	if !known {
		return
	}
	changes := (v == bad) != (w.spell != nil)
	if changes && !w.recalled && at < w.rule.since.UnixNano() && e.isSuperseded(w, r, at, in.wall) {
		return
	}
	w.last, w.offBus = min(at, in.wall), in.event.OffBus
	switch {
	case w.spell == nil && v != bad, late && v == bad:
		return
	case w.spell != nil:
	case e.beginSpell(w, in.now):
		w.spell.Cause = w.rule.explain(move)
	default:
		return
	}
	w.spell.note(r)
	e.advance(w, v, mark{at, in.now})
}

// note keeps a reading for the next notice.
func (s *spell) note(r *event.Reading) {
	const most = 512 // more than shorten keeps, so that it marks the cut
	if s.value, s.Latest.Origin = s.value[:0], r.Origin; r.Kind != event.Binary {
		s.value = append(s.value, r.Value[:min(len(r.Value), most)]...)
	}
	if s.Latest.Units != r.Units {
		s.Latest.Units = strings.Clone(r.Units[:min(len(r.Units), most)])
	}
}

func (e *Engine) judgeTrend(w *watch, r *event.Reading, at int64) (v verdict, move float64, known bool) {
	value, isNumber := r.Number()
	if !isNumber {
		return good, 0, false
	}
	if w.trend == nil {
		w.trend = &trend{}
		for _, row := range e.recallBefore(w, r) {
			if past, ok := row.Reading.Number(); ok {
				w.trend.add(w.rule.plan, point{at - (likelyTime(r.Origin) - likelyTime(row.Reading.Origin)), past.Float64()})
			}
		}
	}
	move, known = w.trend.add(w.rule.plan, point{at, value.Float64()})
	return w.rule.band.judge(move), move, known
}

// isSuperseded looks, once, for a newer reading that was stored before the rule was saved or the service started.
func (e *Engine) isSuperseded(w *watch, r *event.Reading, at, wall int64) bool {
	if w.recalled = true; at != r.Origin {
		return false
	}
	newer := e.recall(w, event.Span{Start: at + 1, End: wall}, 1)
	if len(newer) > 0 {
		w.last = newer[0].Reading.Origin
	}
	return len(newer) > 0
}

// recallBefore returns the good readings that led up to one, oldest first.
func (e *Engine) recallBefore(w *watch, r *event.Reading) []query.Row {
	rows := e.recall(w, event.Span{Start: event.Always.Start, End: r.Origin}, recalledReadings)
	slices.Reverse(rows)
	return slices.DeleteFunc(rows, func(row query.Row) bool { return !isJudged(row.Reading) })
}

func isJudged(r *event.Reading) bool { return r.Flags == "" && r.Kind != event.Null }

// recall returns a series' newest readings from before this commit. An alert can do without them.
func (e *Engine) recall(w *watch, span event.Span, limit int) []query.Row {
	filter := event.Filter{Devices: []string{w.Device}, Resources: []string{w.Resource}, Span: span}
	result, err := e.service.Query.Readings(context.Background(), filter, query.Page{Limit: limit, SkipCount: true})
	if err != nil {
		w.rule.noteError(err)
	}
	return result.Items
}
