package alert

import (
	"cmp"
	"fmt"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

const (
	// maxWatches bounds memory.
	maxWatches = 250_000
	// Subjects that are pending or firing are bounded for each rule and in all. Past a
	// burst of maxRuleSpells, a rule may begin spellsPerSecond.
	maxRuleSpells, maxSpells = 10_000, 25_000
	spellsPerSecond          = 100
	// settling is how long a value that is only just good must stay so. See isNear.
	settling = 5 * time.Minute
)

// verdict is what one look at a subject shows.
type verdict uint8

const (
	good    verdict = iota
	nearly          // good, but so close to the threshold that it may be hovering
	between         // past the clear level, and short of firing
	bad
)

// subject is what a watch is about: a series, a device, or for a built-in a name in Resource.
type subject struct {
	Device   string `json:"device,omitempty"`
	Resource string `json:"resource,omitempty"`
}

// watch is one rule's state for one subject.
type watch struct {
	rule *liveRule
	subject
	spell *spell // nil while all is well
	trend *trend
	past  *expression.Memory
	clock clock
	trial *stepTrial // nil while its readings are in order
	// seq is that of the newest event that it has been given since the start.
	seq uint64
	// heard is when its subject last spoke. A rule about silence does not wait for it while this is zero.
	heard time.Time
	// dismissed is set from when a silent alert is resolved by hand, or its resource is renamed, until it next reports.
	dismissed bool
	// offBus is set while its readings come by HTTP, so that an outage of the bus hides none.
	offBus   bool
	recalled bool
}

// mark is a moment by the readings' clock and by ours.
type mark struct {
	At      int64     `json:"at"`
	Arrived time.Time `json:"arrived"`
}

func (m mark) isSet() bool { return !m.Arrived.IsZero() }

// lasted starts m if need be, and reports whether d has passed since.
func (m *mark) lasted(d time.Duration, now mark) bool {
	if !m.isSet() || now.At < m.At {
		*m = now
	}
	return now.At-m.At >= int64(d)
}

// spell is a stretch of trouble: pending until it has an Alert, then firing.
type spell struct {
	Trouble mark `json:"trouble,omitzero"`
	// Calm is set while it looks over.
	Calm     mark      `json:"calm,omitzero"`
	Alert    *Alert    `json:"alert,omitempty"`
	Notified time.Time `json:"notified,omitzero"`
	Cause    string    `json:"cause"`
	// SameSince is the origin at which the series took on its value, for a condition that asks.
	SameSince int64 `json:"sameSince,omitempty"`
	// Lapsed is set while the newest reading has no value to judge, and overdue once the next is too long in coming.
	Lapsed  bool `json:"lapsed,omitempty"`
	overdue bool
	// Latest has its Value in value, which a reading overwrites without allocating.
	Latest Sample `json:"latest"`
	value  []byte
}

func (s *spell) sample(now time.Time) Sample {
	return Sample{Value: shorten(string(s.value)), Units: s.Latest.Units, Origin: cmp.Or(s.Latest.Origin, now.UnixNano())}
}

type savedWatch struct {
	Rule string `json:"rule"`
	subject
	Last      int64  `json:"last,omitempty"`
	OffBus    bool   `json:"offBus,omitempty"`
	Dismissed bool   `json:"dismissed,omitempty"`
	Spell     *spell `json:"spell,omitempty"`
}

func (w *watch) isFiring() bool { return w.spell != nil && w.spell.Alert != nil }

func (w *watch) key() string { return fmt.Sprintf("%q %q %q", w.rule.Name, w.Device, w.Resource) }

// watchOf returns a rule's watch, or makes it. It returns nil at the limit.
func (e *Engine) watchOf(r *liveRule, s subject) *watch {
	w := r.watches[s]
	switch {
	case w != nil:
	case e.watches < e.watchLimit || r.probe != nil:
		w = &watch{rule: r, subject: s}
		r.watches[s] = w
		e.watches++
	default:
		pause.Wake(e.crowded)
		if e.counts.Unwatched++; e.counts.Unwatched == 1 {
			e.log.Errorf("Alert rules watch %d series, which is the limit; %q passes over further ones",
				e.watchLimit, r.Name)
		}
	}
	return w
}

// save stores a watch in trouble, and one for silence, whose subject may never speak again.
func (e *Engine) save(w *watch) {
	if w.spell == nil && w.rule.silent == 0 {
		e.journal.remove(watchesTable, w.key())
		return
	}
	saved := savedWatch{
		Rule: w.rule.Name, subject: w.subject, Last: w.clock.newest, OffBus: w.offBus, Dismissed: w.dismissed,
	}
	if w.spell != nil {
		saved.Spell = new(*w.spell)
		saved.Spell.Latest.Value = shorten(string(w.spell.value))
		if w.past != nil {
			saved.Spell.SameSince = w.past.Since
		}
	}
	e.journal.set(watchesTable, w.key(), saved)
}

// noteProgress saves a step short of firing or resolving where that is cheap: with the next commit.
func (e *Engine) noteProgress(w *watch) {
	if w.rule.probe == nil {
		e.save(w)
	}
}

// beginSpell reports false in a storm, where a rule that fires on everything would slow ingest
// and fill memory. The subject then tries again with its next reading, or the next tick.
func (e *Engine) beginSpell(w *watch, now time.Time) bool {
	if !e.hasRoomForSpell(w.rule, now) {
		return false
	}
	w.rule.allowance.AllowN(now, 1)
	e.setSpell(w, &spell{})
	return true
}

func (e *Engine) hasRoomForSpell(r *liveRule, now time.Time) bool {
	if r.probe != nil || len(r.troubled) < maxRuleSpells && e.spells < maxSpells && r.allowance.TokensAt(now) >= 1 {
		return true
	}
	e.counts.HeldBack++
	if !r.stormy {
		r.stormy = true
		e.log.Warnf("The alert rule %q is set off by too many series, and further ones are held back", r.Name)
	}
	return false
}

func (e *Engine) setSpell(w *watch, s *spell) {
	before := len(w.rule.troubled)
	if w.spell = s; s != nil {
		w.rule.troubled[w] = true
	} else {
		delete(w.rule.troubled, w)
	}
	e.spells += len(w.rule.troubled) - before
}

// calmDown ends a spell without a word.
func (e *Engine) calmDown(w *watch) {
	e.setSpell(w, nil)
	e.noteProgress(w)
}

// advance moves a watch that has a spell on by a verdict.
func (e *Engine) advance(w *watch, v verdict, now mark) {
	s, r := w.spell, w.rule
	trouble, calm := s.Trouble.At, s.Calm.At
	switch {
	case s.Alert == nil && v != bad:
		e.calmDown(w)
		return
	case s.Alert == nil:
		if s.Trouble.lasted(r.delay, now) {
			e.fire(w, now.Arrived)
			return
		}
	case v >= between:
		s.Calm = mark{}
	case v == good && s.Calm.lasted(r.clearDelay, now), v == nearly && s.Calm.lasted(settling, now):
		e.resolve(w, r.recovery(), now.Arrived)
		return
	}
	if s.Trouble.At != trouble || s.Calm.At != calm {
		e.noteProgress(w)
	}
}

func (r *liveRule) recovery() string {
	if r.probe != nil {
		return "The trouble is over."
	}
	return "The value is back to normal."
}

func (e *Engine) fire(w *watch, now time.Time) {
	r, s := w.rule, w.spell
	e.lastID++
	e.counts.Fired++
	e.journal.set(journalTable, lastIDKey, e.lastID)
	a := &Alert{
		ID: e.lastID, Rule: r.Name, State: Firing, Severity: r.Severity, Description: r.Description,
		Device: w.Device, Resource: w.Resource, Message: s.Cause, Sample: s.sample(now), FiredAt: now.UTC(),
	}
	if r.probe != nil {
		a.Resource, a.Subject = "", w.Resource
	}
	s.Alert, s.Notified = a, now
	e.save(w)
	e.post(Notice{Alert: *a}, r.Channels)
}

func (e *Engine) remind(w *watch, now time.Time) {
	s := w.spell
	n := Notice{Alert: *s.Alert, Reminder: true}
	n.Sample, s.Notified = s.sample(now), now
	if w.rule.probe != nil {
		n.Message = s.Cause
	}
	e.save(w)
	e.post(n, w.rule.Channels)
}

func (e *Engine) resolve(w *watch, reason string, now time.Time) {
	a := *w.spell.Alert
	a.State, a.ResolvedAt, a.Resolution = Resolved, now.UTC(), reason
	e.counts.Resolved++
	e.remember(a)
	a.Message, a.Sample = reason, w.spell.sample(now)
	e.post(Notice{Alert: a}, w.rule.Channels)
	e.setSpell(w, nil)
	e.save(w)
}

// dropWatch forgets a watch, and resolves its alert. The index of devices may still hold it.
func (e *Engine) dropWatch(w *watch, reason string) {
	stored := w.spell != nil || w.rule.silent > 0
	if w.isFiring() {
		e.resolve(w, reason, e.now())
	}
	if stored {
		e.journal.remove(watchesTable, w.key())
	}
	e.setSpell(w, nil)
	e.endTrial(w)
	delete(w.rule.watches, w.subject)
	e.watches--
}
