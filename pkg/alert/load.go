package alert

import (
	"cmp"
	"strconv"
	"time"
)

// lastIDKey, in the journal's table, keeps alerts' numbers from being used twice.
const lastIDKey = "alert"

func (e *Engine) load() error {
	view, err := e.service.Store.Tables()
	if err != nil {
		return err
	}
	defer view.Close()
	j := &e.journal
	j.cursor.Judged = view.LastSeq() // if none is saved, what is stored has been judged
	// After a repair, a key may be ahead of the journal's own record.
	noteKey := func(key string) {
		number, _ := strconv.ParseUint(key, 16, 64)
		j.last = max(j.last, number)
	}
	for _, err := range []error{
		load(j, view, journalTable, func(key string, number uint64) {
			if key == lastIDKey {
				e.lastID = number
			} else {
				j.last = number
			}
		}),
		load(j, view, cursorTable, func(_ string, saved cursor) { j.cursor = saved }),
		load(j, view, rulesTable, func(_ string, spec Rule) { e.loadRule(spec) }),
		load(j, view, watchesTable, func(_ string, saved savedWatch) { e.loadWatch(saved) }),
		load(j, view, historyTable, func(key string, a Alert) {
			noteKey(key)
			e.history = append(e.history, pastAlert{key, a})
		}),
		load(j, view, outboxTable, func(key string, p parcel) {
			noteKey(key)
			if p.Notice == nil {
				e.log.Errorf("The record %q of %s holds no notice", key, outboxTable)
				return
			}
			p.key = key
			e.openOutbox(p.Channel).push(&p)
		}),
	} {
		if err != nil {
			return err
		}
	}
	j.cursor.cutAt(view.LastSeq())
	j.saved, j.savedJudged = j.last, j.cursor.Judged
	e.reindex()
	return nil
}

// loadRule keeps a rule that no longer compiles in the list, idle, so that it can be mended.
func (e *Engine) loadRule(spec Rule) {
	p, err := compile(spec)
	if err != nil {
		e.log.Errorf("The alert rule %q is idle: %v", spec.Name, err)
		p = &plan{Rule: spec}
	}
	r := newLiveRule(p, e.started)
	if e.rules[spec.Name] = r; err != nil {
		r.noteError(err)
	}
}

func (e *Engine) loadWatch(saved savedWatch) {
	r := e.findRule(saved.Rule)
	if r == nil {
		return
	}
	w := &watch{rule: r, subject: saved.subject, offBus: saved.OffBus, dismissed: saved.Dismissed}
	w.clock = clock{newest: saved.Last, origin: saved.Last}
	if !w.dismissed {
		w.heard = e.started
	}
	r.watches[w.subject] = w
	e.watches++
	s := saved.Spell
	if s == nil {
		return
	}
	e.setSpell(w, s)
	s.value = []byte(s.Latest.Value)
	w.clock.origin = cmp.Or(s.Latest.Origin, saved.Last)
	// Stored times are the wall clock's, which may have stepped back since.
	for _, at := range []*time.Time{&s.Trouble.Arrived, &s.Calm.Arrived, &s.Notified} {
		if !at.IsZero() {
			*at = e.started.Add(-max(0, e.started.Sub(*at)))
		}
	}
	if r.probe != nil {
		s.Calm = mark{}
	}
	if s.Alert != nil {
		e.lastID = max(e.lastID, s.Alert.ID)
	}
}
