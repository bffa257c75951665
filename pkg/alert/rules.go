package alert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// maxRules bounds the work of matching a new series.
const maxRules = 1000

// liveRule is a rule in force, or a built-in alert, with what it watches.
type liveRule struct {
	*plan
	probe Probe // a built-in's

	since     time.Time // readings from before it may have been stored unseen
	watches   map[subject]*watch
	troubled  map[*watch]bool // those with a spell
	allowance *rate.Limiter
	stormy    bool
	errors    int64
	lastError string
}

func newLiveRule(p *plan, now time.Time) *liveRule {
	return &liveRule{
		plan: p, since: now, watches: map[subject]*watch{}, troubled: map[*watch]bool{},
		allowance: rate.NewLimiter(spellsPerSecond, maxRuleSpells),
	}
}

func (r *liveRule) noteError(err error) {
	// A rule that fails on every reading should not also put each failure into words.
	if r.errors++; r.errors%1024 == 1 {
		r.lastError = shorten(err.Error())
	}
}

// RuleState is a rule with how it is doing.
type RuleState struct {
	Rule
	Status RuleStatus `json:"status"`
}

// RuleStatus counts series, or devices for a rule about silent ones.
type RuleStatus struct {
	Watching int `json:"watching"`
	Pending  int `json:"pending"`
	Firing   int `json:"firing"`
	// Errors counts the readings that the rule could not judge, since it was saved or the service started.
	Errors    int64  `json:"errors"`
	LastError string `json:"lastError,omitempty"`
}

func (r *liveRule) state() RuleState {
	status := RuleStatus{Watching: len(r.watches), Errors: r.errors, LastError: r.lastError}
	for w := range r.troubled {
		if w.isFiring() {
			status.Firing++
		} else {
			status.Pending++
		}
	}
	return RuleState{r.Rule, status}
}

// Rules lists the rules by name.
func (e *Engine) Rules() []RuleState {
	e.lock.Lock()
	defer e.lock.Unlock()
	list := make([]RuleState, 0, len(e.rules))
	for _, name := range slices.Sorted(maps.Keys(e.rules)) {
		list = append(list, e.rules[name].state())
	}
	return list
}

// Rule returns one rule.
func (e *Engine) Rule(name string) (RuleState, error) {
	e.lock.Lock()
	defer e.lock.Unlock()
	if r := e.rules[name]; r != nil {
		return r.state(), nil
	}
	return RuleState{}, noSuchRule(name)
}

func noSuchRule(name string) error {
	return fmt.Errorf("the alert rule %.200q is %w", name, ErrNotFound)
}

// findRule also finds built-ins.
func (e *Engine) findRule(name string) *liveRule {
	if i := slices.IndexFunc(e.builtIns, func(r *liveRule) bool { return r.Name == name }); i >= 0 {
		return e.builtIns[i]
	}
	return e.rules[name]
}

// AddRule returns once the rule is in force and on disk, as do the other edits.
func (e *Engine) AddRule(ctx context.Context, spec Rule) error {
	if err := spec.trimPatterns(); err != nil {
		return err
	}
	e.editing.Lock()
	defer e.editing.Unlock()
	return e.putRule(ctx, spec, func() error {
		switch {
		case e.rules[spec.Name] != nil:
			return fmt.Errorf("the alert rule %q is %w", spec.Name, ErrExists)
		case e.findRule(spec.Name) != nil:
			return fmt.Errorf("a built-in alert named %q is %w", spec.Name, ErrExists)
		case len(e.rules) >= maxRules:
			return fmt.Errorf("%w: there may be %d rules; one pattern covers many devices", ErrInvalid, maxRules)
		}
		return e.checkChannels(spec.Channels)
	})
}

// ReplaceRule keeps the rule's alerts, to be judged anew, unless its patterns or its kind of condition change.
func (e *Engine) ReplaceRule(ctx context.Context, spec Rule) error {
	if err := spec.trimPatterns(); err != nil {
		return err
	}
	e.editing.Lock()
	defer e.editing.Unlock()
	if _, err := e.Rule(spec.Name); err != nil {
		return err
	}
	return e.putRule(ctx, spec, func() error { return e.checkChannels(spec.Channels) })
}

// EnableRule switches a rule on or off. Switching it off resolves its alerts.
func (e *Engine) EnableRule(ctx context.Context, name string, on bool) error {
	e.editing.Lock()
	defer e.editing.Unlock()
	r, err := e.Rule(name)
	if err != nil {
		return err
	}
	r.Enabled = &on
	return e.putRule(ctx, r.Rule, func() error { return nil })
}

// DeleteRule resolves the rule's alerts.
func (e *Engine) DeleteRule(name string) error {
	e.editing.Lock()
	defer e.editing.Unlock()
	return e.change(func() error {
		r := e.rules[name]
		if r == nil {
			return noSuchRule(name)
		}
		e.dropWatches(r, "The rule was deleted.")
		delete(e.rules, name)
		e.journal.remove(rulesTable, name)
		e.reindex()
		return nil
	})
}

func (e *Engine) checkChannels(names []string) error {
	for _, name := range names {
		if o := e.findOutbox(name); name != allChannels && (o == nil || o.send == nil) {
			return fmt.Errorf("%w: there is no channel %.200q under Historian.Channels in the settings", ErrInvalid, name)
		}
	}
	return nil
}

// putRule calls admit under the lock.
func (e *Engine) putRule(ctx context.Context, spec Rule, admit func() error) error {
	p, err := compile(spec)
	if err != nil {
		return err
	}
	e.makeRoom()
	var expected []subject
	if p.active && p.silent > 0 {
		if expected, err = e.expected(ctx, p); err != nil {
			return err
		}
	}
	var saved *liveRule
	err = e.change(func() error {
		if err := admit(); err != nil {
			return err
		}
		if r := e.rules[p.Name]; r != nil && r.watchesAlike(p) {
			e.replan(r, p)
		} else {
			e.startRule(p, expected)
		}
		e.journal.set(rulesTable, p.Name, p.Rule)
		e.reindex()
		saved = e.rules[p.Name]
		return nil
	})
	if saved == nil || !p.active || p.when == nil {
		return err
	}
	// The write has waited for any commit under way, so each reading is now stored or yet to be judged.
	return cmp.Or(err, e.judgeLatest(context.WithoutCancel(ctx), saved, p))
}

// makeRoom keeps series that have gone from taking the watches that a new rule needs.
func (e *Engine) makeRoom() {
	e.lock.Lock()
	e.reviewDevices(e.now())
	crowded := e.isCrowded()
	e.lock.Unlock()
	if crowded {
		e.tidy()
	}
}

func (e *Engine) replan(r *liveRule, p *plan) {
	for _, w := range r.watches {
		if p.window != r.window {
			w.trend = nil
		}
		if !p.usesPast {
			w.past = nil
		}
		if w.spell != nil && !w.isFiring() && (p.When != r.When || p.band != nil) {
			e.calmDown(w)
		}
	}
	r.plan, r.errors, r.lastError = p, 0, ""
}

func (e *Engine) startRule(p *plan, expected []subject) {
	if old := e.rules[p.Name]; old != nil && p.active {
		e.dropWatches(old, "The rule was changed.")
	} else if old != nil {
		e.dropWatches(old, "The rule was switched off.")
	}
	r := newLiveRule(p, e.now())
	e.rules[p.Name] = r
	e.expectAll(r, expected, e.now())
}

func (e *Engine) dropWatches(r *liveRule, reason string) {
	for _, w := range r.watches {
		e.dropWatch(w, reason)
	}
}

// reindex lets the next readings find their watches afresh.
func (e *Engine) reindex() {
	e.devices = map[string]*device{}
	judging, byProfile := false, false
	for _, r := range e.rules {
		judging, byProfile = judging || r.active, byProfile || r.Profile != ""
	}
	e.byProfile = byProfile
	e.judging.Store(judging)
}

func isLiteral(p event.Pattern) bool { return p != "" && !strings.Contains(string(p), "*") }
