package alert

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// expect starts the wait for a subject's next word.
func (e *Engine) expect(w *watch, now time.Time, offBus bool) {
	news := w.heard.IsZero() || w.offBus != offBus
	w.heard, w.offBus, w.dismissed = now, offBus, false
	if news {
		e.save(w)
	}
}

// expectAll starts the wait for those of some subjects that a rule is not yet waiting for.
func (e *Engine) expectAll(r *liveRule, subjects []subject, now time.Time) {
	for _, s := range subjects {
		w := e.watchOf(r, s)
		if w != nil && w.heard.IsZero() && !w.dismissed {
			e.expect(w, now, false)
		}
	}
}

// hear notes that a subject has spoken. Late data starts and resolves nothing,
// but a device is not silent while its backlog is coming in.
func (e *Engine) hear(w *watch, in *arrival, r *event.Reading, late bool) {
	if late && (w.heard.IsZero() || w.spell != nil) {
		return
	}
	e.expect(w, in.now, in.from.OffBus)
	if w.spell == nil {
		return
	}
	w.spell.Latest.Origin = in.event.Origin
	if r != nil {
		w.spell.note(r)
	}
	e.resolve(w, "It reports again.", in.now)
}

// findSilent counts only time in which we would have heard, so an outage starts every wait afresh.
func (e *Engine) findSilent(r *liveRule, now time.Time) {
	before := e.watches
	for _, w := range r.watches {
		switch {
		case w.spell != nil || w.heard.IsZero() || e.silenceOf(w, now) < r.silent:
		case e.isRetired(w.Device):
			e.dropWatch(w, "")
		case !e.hasRoomForSpell(r, now):
		case e.mayBeSilent(w):
			w.heard = now // the question comes up again after as long
		case e.beginSpell(w, now):
			w.spell.Cause = "Nothing has arrived for " + r.Silent + "."
			e.fire(w, now)
		}
	}
	if e.watches != before {
		e.reindex()
	}
}

// namesItsSubject reports whether a rule is about the silence of one device or series, which it names in full.
func (p *plan) namesItsSubject() bool {
	return p.silent > 0 && isLiteral(p.Device) && p.Profile == "" && (p.Resource == "" || isLiteral(p.Resource))
}

// mayBeSilent reports whether a subject is known to report only changes. That does
// not excuse one that its rule names in full, nor a device that is known to be down.
func (e *Engine) mayBeSilent(w *watch) bool {
	if w.rule.namesItsSubject() || e.isGone(w.Device) {
		return false
	}
	resources := []string{w.Resource}
	if w.Resource == "" {
		resources = e.reportedBy(w.Device)
	}
	return len(resources) > 0 && !slices.ContainsFunc(resources, func(resource string) bool {
		return e.catalog.Series(w.Device, resource).Sampling != meaning.OnChange
	})
}

// reportedBy lists the resources that a device's auto events read or, if it has none, those that it has sent.
func (e *Engine) reportedBy(device string) (resources []string) {
	if known := e.catalog.Device(device); known != nil {
		for name, resource := range known.Resources {
			if resource.Sampling != meaning.Unknown {
				resources = append(resources, name)
			}
		}
	}
	if resources != nil {
		return resources
	}
	view, err := e.service.Store.View([]string{device})
	if err != nil {
		return nil
	}
	defer view.Close()
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return nil
		}
		for _, series := range totals.Series {
			resources = append(resources, series.Resource)
		}
	}
	return resources
}

// dueFrom lists what a rule about silence expects of a device even if that has never
// reported: what the rule names in full, or else what is configured to be polled.
func (e *Engine) dueFrom(p *plan, device string) (due []subject) {
	known := e.catalog.Device(device)
	switch {
	case !p.Device.Matches(device) || e.isRetired(device):
		return nil
	case p.namesItsSubject():
		return []subject{{device, string(p.Resource)}}
	case known == nil || !p.Profile.Matches(known.Profile):
		return nil
	}
	for resource := range known.Resources {
		if !p.Resource.Matches(resource) || e.catalog.Series(device, resource).Sampling != meaning.Polled {
			continue
		}
		if p.Resource == "" {
			return []subject{{Device: device}}
		}
		due = append(due, subject{device, resource})
	}
	return due
}

// expected lists what a new rule about silence waits for before it has heard
// anything: what is due from a device, and all that was live when it last reported.
func (e *Engine) expected(ctx context.Context, p *plan) ([]subject, error) {
	if p.namesItsSubject() {
		return e.dueFrom(p, string(p.Device)), nil
	}
	found := map[subject]bool{}
	for _, device := range e.catalog.Devices() {
		for _, s := range e.dueFrom(p, device.Name) {
			found[s] = true
		}
	}
	err := e.eachLatest(ctx, p, func(s subject, row query.Row) error {
		if p.Resource == "" {
			s.Resource = ""
		}
		e.lock.Lock()
		defer e.lock.Unlock()
		if e.wasLive(row) {
			found[s] = true
		}
		return nil
	})
	return slices.Collect(maps.Keys(found)), err
}
