package alert

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// eachLatest visits the latest stored reading of each series that a rule matches, without the engine's lock.
func (e *Engine) eachLatest(ctx context.Context, p *plan, visit func(subject, query.Row) error) error {
	view, err := e.service.Store.View(nil)
	if err != nil {
		return err
	}
	devices := store.ByDevice(view.Streams)
	view.Close()
	for _, streams := range devices {
		device := streams[0].Device
		if !p.Device.Matches(device) || e.isRetired(device) {
			continue
		}
		filter := event.Filter{Devices: []string{device}, Span: event.Always}
		if isLiteral(p.Resource) {
			filter.Resources = []string{string(p.Resource)}
		}
		latest, err := e.service.Query.Latest(ctx, query.Listing{Filter: filter, Limit: maxWatches})
		if err != nil {
			return err
		}
		for _, row := range latest.Items {
			if !p.Profile.Matches(row.Event.Profile) || !p.Resource.Matches(row.Reading.Resource) {
				continue
			}
			if err := visit(subject{device, strings.Clone(row.Reading.Resource)}, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// wasLive tells a stored reading from an import or a backlog.
func (e *Engine) wasLive(row query.Row) bool {
	return row.Event.Received-likelyTime(row.Event.Origin) <= int64(e.settings.MaxLateness)
}

// judgeLatest puts a condition that is now in force to the last value of each series,
// since one that reports on change may not send another for days.
func (e *Engine) judgeLatest(ctx context.Context, r *liveRule, p *plan) error {
	err := e.eachLatest(ctx, p, func(s subject, row query.Row) (err error) {
		if p.uses(expression.OfEvent) {
			row, err = e.withWholeEvent(ctx, row)
		}
		if err == nil {
			e.lock.Lock()
			defer e.lock.Unlock()
			e.judgeStored(r, s, row)
		}
		return err
	})
	return e.change(func() error {
		if err != nil { // the rule is in force all the same
			r.noteError(err)
		}
		return nil
	})
}

// withWholeEvent gives a row the rest of its event, unless that has been deleted meanwhile.
func (e *Engine) withWholeEvent(ctx context.Context, row query.Row) (query.Row, error) {
	filter := event.Filter{Devices: []string{row.Event.Device}, Span: event.At(row.Event.Origin)}
	events, err := e.service.Query.Events(ctx, filter, query.Page{Limit: math.MaxInt16, SkipCount: true})
	at := slices.IndexFunc(events.Items, func(whole *event.Event) bool { return whole.Seq == row.Event.Seq })
	if at >= 0 {
		row.Event = events.Items[at]
	}
	return row, err
}

func (e *Engine) judgeStored(r *liveRule, s subject, row query.Row) {
	now, reading := e.now(), row.Reading
	w := r.watches[s]
	isNew := w == nil || w.seq == 0 && w.spell == nil
	switch {
	case !isJudged(reading), row.Event.Seq > e.journal.cursor.Judged: // the latter is about to be judged
		return
	case isNew && e.wasLive(row):
		w = e.watchOf(r, s)
		if w == nil {
			return
		}
		// Its arrival is not taken from the store, whose clock may have stepped since.
		taken := min(likelyTime(reading.Origin), now.UnixNano())
		w.clock.advance(reading.Origin, taken, taken)
		w.seq, w.heard = row.Event.Seq, now.Add(-time.Duration(now.UnixNano()-taken))
	case isNew, w.past != nil, w.seq > row.Event.Seq, w.seq < row.Event.Seq && !e.wasLive(row):
		return // it is history, or a newer reading has come, or it would be compared with itself
	}

	defer e.scope.Set(nil, nil)
	e.scope.Set(row.Event, reading)
	v, known := e.judgeCondition(w, &arrival{event: row.Event, now: now}, reading)
	begins := known && v == bad && w.spell == nil
	if !known || begins && (e.isGone(w.Device) || !e.holds(w, reading.Origin, now.Sub(w.heard))) {
		return
	}
	since := mark{w.clock.newest, now}
	if begins && r.delay > 0 {
		since.Arrived = w.heard
	}
	e.applyVerdict(w, v, 0, reading, since)
}
