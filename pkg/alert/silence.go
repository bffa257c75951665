package alert

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// expect starts the wait for a subject's next word.
func (e *Engine) expect(w *watch, now time.Time, offBus bool) {
	news := w.heard.IsZero() || w.offBus != offBus
	if w.heard, w.offBus = now, offBus; news {
		e.save(w)
	}
}

// hear notes that a subject has spoken. Late data starts and resolves nothing,
// but a device is not silent while its backlog is coming in.
func (e *Engine) hear(w *watch, in *arrival, r *event.Reading, late bool) {
	if late && (w.heard.IsZero() || w.spell != nil) {
		return
	}
	if e.expect(w, in.now, in.event.OffBus); w.spell == nil {
		return
	}
	if w.spell.Latest.Origin = in.event.Origin; r != nil {
		w.spell.note(r)
	}
	e.resolve(w, "It reports again.", in.now)
}

// findSilent counts only time in which we would have heard, so an outage starts every wait afresh.
func (e *Engine) findSilent(r *liveRule, now time.Time) {
	for _, w := range r.watches {
		if w.spell == nil && !w.heard.IsZero() && min(now.Sub(w.heard), e.hearing.of(w)) >= r.silent && e.beginSpell(w, now) {
			w.spell.Cause = "Nothing has arrived for " + r.Silent + "."
			e.fire(w, now)
		}
	}
}

// expected lists what a new rule about silence waits for before it has heard
// anything: what it names outright, or else all that was live when it last reported.
func (e *Engine) expected(ctx context.Context, p *plan) ([]subject, error) {
	if isLiteral(p.Device) && p.Profile == "" && (p.Resource == "" || isLiteral(p.Resource)) {
		return []subject{{string(p.Device), string(p.Resource)}}, nil
	}
	view, err := e.service.Store.View(nil)
	if err != nil {
		return nil, err
	}
	devices := map[string]bool{}
	for _, stream := range view.Streams {
		if p.Device.Matches(stream.Device) {
			devices[stream.Device] = true
		}
	}
	view.Close()
	e.lock.Lock()
	lateness := int64(e.settings.MaxLateness)
	e.lock.Unlock()

	found := map[subject]bool{}
	for device := range devices {
		listing := query.Listing{Filter: event.Filter{Devices: []string{device}, Span: event.Always}, Limit: maxWatches}
		latest, err := e.service.Query.Latest(ctx, listing)
		if err != nil {
			return nil, err
		}
		for _, row := range latest.Items {
			wasLive := row.Event.Received-likelyTime(row.Event.Origin) <= lateness
			if !wasLive || !p.Profile.Matches(row.Event.Profile) || !p.Resource.Matches(row.Reading.Resource) {
				continue
			}
			s := subject{Device: device}
			if p.Resource != "" {
				s.Resource = strings.Clone(row.Reading.Resource)
			}
			found[s] = true
		}
	}
	return slices.Collect(maps.Keys(found)), nil
}
