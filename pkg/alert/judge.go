package alert

import (
	"context"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// recalledReadings is how many stored readings give a watch its memory after a start.
const recalledReadings = 64

// judgeArrival lets an event that causes a panic cost no other its alerts.
func (e *Engine) judgeArrival(in *arrival) {
	defer func() {
		if cause := recover(); cause != nil {
			e.log.Errorf("An event of %.200q was stored, but not checked for all alerts: %v", in.event.Device, cause)
		}
	}()
	if !in.from.History {
		e.judgeEvent(in)
	} else if in.from.Missed && e.spells > 0 {
		e.judgeMissed(in)
	}
}

func (e *Engine) judgeEvent(in *arrival) {
	d := e.deviceOf(in.event)
	for _, w := range d.watches {
		e.judgeSubject(w, in, wholeEvent)
	}
	if len(d.rules) == 0 {
		return
	}
	for i := range in.event.Readings {
		r := &in.event.Readings[i]
		s := e.seriesOf(d, i, r.Resource)
		if r.Original != "" {
			e.followRename(d, s, in, r)
		}
		if len(s.watches) == 0 {
			continue
		}
		e.scope.Set(in.event, r)
		late := false
		for _, w := range s.watches {
			late = e.judgeSubject(w, in, i) || late
		}
		if late {
			e.counts.LateReadings++
		}
	}
}

// judgeMissed lets a reading that a catch-up has fetched end trouble, as a late one from a broker's backlog may.
func (e *Engine) judgeMissed(in *arrival) {
	for _, rule := range e.rules {
		if len(rule.troubled) == 0 || rule.silent > 0 || !rule.Device.Matches(in.event.Device) {
			continue
		}
		for i := range in.event.Readings {
			r := &in.event.Readings[i]
			w := rule.watches[subject{in.event.Device, r.Resource}]
			at := likelyTime(r.Origin)
			if w != nil && w.spell != nil && at >= w.clock.newest {
				e.scope.Set(in.event, r)
				e.judgeReading(w, in, r, at, true)
			}
		}
	}
}

// Hear is told of live readings that rules have kept out of the store. They
// show that their series are not silent, and that the stored values still hold.
func (e *Engine) Hear(removed *event.Event, from event.Provenance) {
	if !e.judging.Load() {
		return
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	in := e.newArrival(e.now())
	in.event, in.from = removed, from
	hear := func(watches []*watch, r *event.Reading, origin int64) {
		for _, w := range watches {
			_, late := w.clock.place(origin, in)
			if w.rule.silent > 0 {
				e.hear(w, in, r, late)
			} else if !late {
				w.hearValue(in)
			}
		}
	}
	d := e.deviceOf(removed)
	hear(d.watches, nil, removed.Origin)
	for i := 0; i < len(removed.Readings) && len(d.rules) > 0; i++ {
		r := &removed.Readings[i]
		s := e.seriesOf(d, i, r.Resource)
		e.followRename(d, s, in, r)
		hear(s.watches, r, r.Origin)
	}
}

// judgeSubject gives a watch the reading at a place in an event, or the wholeEvent. e.scope must hold that reading.
func (e *Engine) judgeSubject(w *watch, in *arrival, place int) (late bool) {
	r, origin := in.reading(place), in.event.Origin
	if r != nil {
		origin = r.Origin
	}
	at, late := w.clock.place(origin, in)
	isBehind := w.clock.isBehind(at, in.wall)
	if isBehind {
		e.holdBack(w, in, place, at, w.clock.byOwnClock(origin, in))
	} else {
		e.endTrial(w)
		w.seq = in.event.Seq
	}
	switch {
	case w.rule.silent > 0:
		if !isBehind {
			w.clock.advance(origin, at, in.wall)
		}
		e.hear(w, in, r, late)
	case !isBehind:
		e.judgeReading(w, in, r, at, late)
	}
	return late
}

func (w *watch) hearValue(in *arrival) {
	w.heard, w.offBus = in.now, in.from.OffBus
	if w.spell != nil {
		w.spell.overdue = false
	}
}

// judgeReading lets a late reading end trouble, since no later one may come, but never begin or confirm it.
func (e *Engine) judgeReading(w *watch, in *arrival, r *event.Reading, at int64, late bool) {
	if w.spell != nil {
		e.restartAfterGap(w, at, in.now)
	}
	w.clock.advance(r.Origin, at, in.wall)
	w.hearValue(in)
	var v verdict
	var move float64
	var known bool
	switch {
	case late && w.spell == nil:
	case !isJudged(r):
		e.lapse(w)
	case w.rule.band != nil:
		v, move, known = e.judgeTrend(w, in, r, at)
	default:
		v, known = e.judgeCondition(w, in, r)
	}
	if !known {
		return
	}
	changes := (v == bad) != (w.spell != nil)
	if changes && !w.recalled && at < w.rule.since.UnixNano() && e.isSuperseded(w, in, r, at) {
		return
	}
	if late && v == bad {
		w.spell.keepWaiting(mark{at, in.now})
		return
	}
	e.applyVerdict(w, v, move, r, mark{at, in.now})
}

// keepWaiting takes a late reading that shows the trouble to have gone on.
func (s *spell) keepWaiting(now mark) {
	s.Calm = mark{}
	if !s.Trouble.isSet() {
		s.Trouble = now
	}
}

func (e *Engine) applyVerdict(w *watch, v verdict, move float64, r *event.Reading, now mark) {
	if w.spell == nil {
		if v != bad || !e.beginSpell(w, now.Arrived) {
			return
		}
		w.spell.Cause = w.rule.explain(move)
	}
	w.spell.note(r)
	if w.spell.Lapsed {
		w.spell.Lapsed = false
		e.noteProgress(w)
	}
	e.advance(w, v, now)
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

func (e *Engine) judgeTrend(w *watch, in *arrival, r *event.Reading, at int64) (v verdict, move float64, known bool) {
	value, isNumber := r.Number()
	if !isNumber {
		e.lapse(w)
		return good, 0, false
	}
	if w.trend == nil {
		w.trend = &trend{}
		for _, row := range e.recallBefore(w, in, r) {
			if past, ok := row.Reading.Number(); ok {
				w.trend.add(w.rule.plan, point{at - (likelyTime(r.Origin) - likelyTime(row.Reading.Origin)), past.Float64()})
			}
		}
	}
	move, known = w.trend.add(w.rule.plan, point{at, value.Float64()})
	return w.rule.band.judge(move), move, known
}

// isSuperseded looks, once, for a newer reading that was stored before the rule was saved or the service started.
func (e *Engine) isSuperseded(w *watch, in *arrival, r *event.Reading, at int64) bool {
	if w.recalled = true; at != r.Origin {
		return false
	}
	newer := e.recall(w, event.Span{Start: at + 1, End: in.wall}, in.event.Seq-1, 1)
	if len(newer) > 0 {
		w.clock = clock{newest: newer[0].Reading.Origin, origin: newer[0].Reading.Origin}
	}
	return len(newer) > 0
}

// recallBefore returns the good readings that led up to one, oldest first.
func (e *Engine) recallBefore(w *watch, in *arrival, r *event.Reading) []query.Row {
	rows := e.recall(w, event.Span{Start: event.Always.Start, End: r.Origin}, in.event.Seq-1, recalledReadings)
	slices.Reverse(rows)
	return slices.DeleteFunc(rows, func(row query.Row) bool { return !isJudged(row.Reading) })
}

func isJudged(r *event.Reading) bool { return r.Flags == "" && r.Kind != event.Null }

// recall returns a series' newest readings among those stored up to a sequence. An alert can do without them.
func (e *Engine) recall(w *watch, span event.Span, through uint64, limit int) []query.Row {
	const mostAsked = 1 << 14
	filter := event.Filter{Devices: []string{w.Device}, Resources: []string{w.Resource}, Span: span}
	for asked := limit + 1; ; asked *= 8 {
		result, err := e.service.Query.Readings(context.Background(), filter, query.Page{Limit: asked, SkipCount: true})
		if err != nil {
			w.rule.noteError(err)
		}
		isAll := len(result.Items) < asked
		rows := slices.DeleteFunc(result.Items, func(row query.Row) bool { return row.Event.Seq > through })
		if len(rows) >= limit || isAll || asked >= mostAsked {
			return rows[:min(len(rows), limit)]
		}
	}
}
