package alert

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"
)

// pastAlert is a resolved alert, with its key in the store.
type pastAlert struct {
	key string
	Alert
}

func (e *Engine) remember(a Alert) {
	key := numberKey(e.journal.last + 1)
	e.journal.set(historyTable, key, a)
	e.history = append(e.history, pastAlert{key, a})
	e.trimHistory()
}

func (e *Engine) trimHistory() {
	for ; len(e.history) > e.settings.HistoryLength; e.history = e.history[1:] {
		e.journal.remove(historyTable, e.history[0].key)
	}
}

func (e *Engine) allRules() iter.Seq[*liveRule] {
	return func(yield func(*liveRule) bool) {
		for _, r := range e.builtIns {
			if !yield(r) {
				return
			}
		}
		for _, r := range e.rules {
			if !yield(r) {
				return
			}
		}
	}
}

func (e *Engine) firing() iter.Seq[*watch] {
	return func(yield func(*watch) bool) {
		for r := range e.allRules() {
			for w := range r.troubled {
				if w.isFiring() && !yield(w) {
					return
				}
			}
		}
	}
}

// Filter chooses alerts. An empty field chooses all.
type Filter struct {
	State                     string
	Rules, Devices, Resources []string
}

func (f Filter) admits(a *Alert) bool {
	among := func(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	return cmp.Or(f.State, a.State) == a.State && among(f.Rules, a.Rule) && among(f.Devices, a.Device) && among(f.Resources, a.Resource)
}

// Alerts returns a page of the firing alerts, newest first, followed by the resolved ones, last resolved first.
func (e *Engine) Alerts(f Filter, offset int64, limit int) (page []Alert, total int64) {
	e.lock.Lock()
	defer e.lock.Unlock()
	var all []*Alert
	for w := range e.firing() {
		all = append(all, w.spell.Alert)
	}
	slices.SortFunc(all, func(a, b *Alert) int { return cmp.Compare(b.ID, a.ID) })
	for i := range slices.Backward(e.history) {
		all = append(all, &e.history[i].Alert)
	}
	page = []Alert{}
	for _, a := range all {
		if !f.admits(a) {
			continue
		}
		if total++; total > offset && len(page) < limit {
			page = append(page, *a)
		}
	}
	return page, total
}

func (e *Engine) findFiring(id uint64) *watch {
	for w := range e.firing() {
		if w.spell.Alert.ID == id {
			return w
		}
	}
	return nil
}

// Acknowledge notes that someone has seen an alert, which ends its reminders.
// A second call keeps the time of the first, and may replace the comment.
func (e *Engine) Acknowledge(id uint64, comment string) (a Alert, err error) {
	acknowledge := func(before Alert) {
		a = before
		a.AcknowledgedAt, a.Comment = cmp.Or(a.AcknowledgedAt, e.now().UTC()), cmp.Or(comment, a.Comment)
	}
	err = e.change(func() error {
		if w := e.findFiring(id); w != nil {
			acknowledge(*w.spell.Alert)
			w.spell.Alert = new(a)
			e.save(w)
			return nil
		}
		i := slices.IndexFunc(e.history, func(past pastAlert) bool { return past.ID == id })
		if i < 0 {
			return fmt.Errorf("the alert %d is %w", id, ErrNotFound)
		}
		acknowledge(e.history[i].Alert)
		e.history[i].Alert = a
		e.journal.set(historyTable, e.history[i].key, a)
		return nil
	})
	return a, err
}

// Resolve ends an alert whose device has gone for good. Its subject is forgotten until it next reports.
func (e *Engine) Resolve(id uint64) error {
	return e.change(func() error {
		w := e.findFiring(id)
		if w == nil {
			return fmt.Errorf("a firing alert %d is %w", id, ErrNotFound)
		}
		const reason = "It was resolved by hand."
		if w.rule.silent > 0 && e.catalog.Device(w.Device) != nil {
			// Without its watch, it would be expected again for being configured.
			w.heard, w.dismissed = time.Time{}, true
			e.resolve(w, reason, e.now())
			return nil
		}
		e.dropWatch(w, reason)
		e.reindex()
		return nil
	})
}
