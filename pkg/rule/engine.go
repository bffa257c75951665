package rule

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// The store holds the whole list as one JSON array.
const (
	table, listKey = "rules", "list"
	// MaxRules and maxListBytes bound it.
	MaxRules     = 1000
	maxListBytes = 4 << 20
)

// The errors about a name.
var (
	ErrNotFound = errors.New("there is no rule of that name")
	ErrExists   = errors.New("a rule of that name exists")
)

// Counts are of readings, since the start or a reset. Matched is the sum of the other three.
type Counts struct {
	Matched   int64  `json:"matched"`
	Passed    int64  `json:"passed"`
	Failed    int64  `json:"failed"`
	Errors    int64  `json:"errors"`
	LastError string `json:"lastError,omitempty"`
}

func (c *Counts) add(result Result, why error) {
	switch result {
	case Passed:
		c.Passed++
	case Failed:
		c.Failed++
	case Errored:
		c.Errors, c.LastError = c.Errors+1, why.Error()
	default:
		return
	}
	c.Matched++
}

// Listed is a rule and its counts.
type Listed struct {
	Rule
	Counts Counts `json:"counts"`
}

// Engine keeps the list of rules and runs it. It is safe for concurrent use.
// Once a change has returned, no event meets the rules as they were.
type Engine struct {
	store  *store.Store
	active atomic.Bool // some rule is enabled
	// footprint is written under running, and read without waiting for a slow rule.
	footprint atomic.Int64

	changing sync.Mutex
	inDoubt  atomic.Bool // a write failed, and may have landed all the same

	// running guards the runner, and the counts and pasts of its set. To replace the set takes both locks.
	running sync.Mutex
	runner  runner
}

// New loads the stored rules.
func New(s *store.Store, recall Recall, log logger.LoggingClient) (*Engine, error) {
	g := &Engine{store: s, runner: runner{index: index{set: &set{}}, stored: recall, log: log}}
	rules, err := g.load()
	if err != nil {
		return nil, err
	}
	g.install(rules)
	return g, nil
}

// Apply runs the rules on a new event, which it changes. It returns a verdict
// for each reading, derived ones included, or nil to keep them all.
func (g *Engine) Apply(e *event.Event, arrival Arrival) (verdicts []Verdict) {
	g.withRunner(func(x *runner) {
		x.came = 0
		verdicts = x.run(e, arrival)
	})
	return verdicts
}

// withRunner calls use unless no rule is active.
func (g *Engine) withRunner(use func(*runner)) {
	g.settleDoubt()
	if !g.active.Load() {
		return
	}
	g.running.Lock()
	defer g.running.Unlock()
	defer g.weigh()
	use(&g.runner)
}

// Footprint estimates the bytes of heap that the rules take up, with what they know of each series.
func (g *Engine) Footprint() int64 { return g.footprint.Load() }

func (g *Engine) weigh() {
	const seriesFootprint = 256
	g.footprint.Store(int64(len(g.runner.set.all))*expression.Footprint + int64(g.runner.places)*seriesFootprint)
}

func (g *Engine) load() (rules []Rule, err error) {
	view, err := g.store.Tables()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	text, err := view.Get(table, listKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(text, &rules)
	}
	if err != nil {
		return nil, fmt.Errorf("read the rules: %w", err)
	}
	return rules, nil
}

func (g *Engine) install(rules []Rule) {
	next := newSet(rules, g.runner.set)
	g.running.Lock()
	defer g.running.Unlock()
	g.runner.index = index{set: next}
	g.active.Store(len(next.enabled) > 0)
	g.weigh()
}

func encode(rules []Rule) ([]byte, error) {
	text, err := json.Marshal(rules)
	if err != nil || len(rules) > MaxRules || len(text) > maxListBytes {
		return nil, &InvalidError{"rules", errors.Join(err, fmt.Errorf("the limit is %d rules of %d MiB in all", MaxRules, maxListBytes>>20))}
	}
	return text, nil
}

// change edits the stored list, and then puts the whole of it in force.
func (g *Engine) change(edit func([]Rule) ([]Rule, error)) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	rules, err := g.load()
	if err == nil {
		rules, err = edit(rules)
	}
	if err != nil {
		return err
	}
	text, err := encode(rules)
	if err != nil {
		return err
	}
	err = g.store.Update(func(tx *store.Tx) error { tx.Put(table, listKey, text); return nil })
	if g.inDoubt.Store(err != nil); err == nil {
		g.install(rules)
	}
	return err
}

func (g *Engine) changeOne(name string, edit func(rules []Rule, i int) []Rule) error {
	return g.change(func(rules []Rule) ([]Rule, error) {
		if i := placeOf(rules, name); i >= 0 {
			return edit(rules, i), nil
		}
		return nil, notFound(name)
	})
}

func placeOf(rules []Rule, name string) int {
	return slices.IndexFunc(rules, func(r Rule) bool { return r.Name == name })
}

func notFound(name string) error { return fmt.Errorf("%w: %.120q", ErrNotFound, name) }

// Create adds a rule at the end of the list.
func (g *Engine) Create(r Rule) error {
	r, err := r.accepted()
	if err != nil {
		return err
	}
	return g.change(func(rules []Rule) ([]Rule, error) {
		if placeOf(rules, r.Name) >= 0 {
			return nil, fmt.Errorf("%w: %q", ErrExists, r.Name)
		}
		return append(rules, r), nil
	})
}

// Update replaces the rule of r's name, which keeps its place and its counts.
func (g *Engine) Update(r Rule) error {
	r, err := r.accepted()
	if err != nil {
		return err
	}
	return g.changeOne(r.Name, func(rules []Rule, i int) []Rule { rules[i] = r; return rules })
}

// Delete removes a rule.
func (g *Engine) Delete(name string) error {
	return g.changeOne(name, func(rules []Rule, i int) []Rule { return slices.Delete(rules, i, i+1) })
}

// Enable switches a rule on or off.
func (g *Engine) Enable(name string, on bool) error {
	return g.changeOne(name, func(rules []Rule, i int) []Rule { rules[i].Enabled = &on; return rules })
}

// Reorder takes the name of each rule, once.
func (g *Engine) Reorder(names []string) error {
	return g.change(func(left []Rule) (ordered []Rule, _ error) {
		for _, name := range names {
			i := placeOf(left, name)
			if i < 0 {
				return nil, invalid("names", "%.120q is no rule, or is named twice", name)
			}
			ordered = append(ordered, left[i])
			left = slices.Delete(left, i, i+1)
		}
		if len(left) > 0 {
			return nil, invalid("names", "must name every rule, and lacks %q", left[0].Name)
		}
		return ordered, nil
	})
}

// List returns the rules in order. They must not be changed.
func (g *Engine) List() []Listed {
	g.settleDoubt()
	g.running.Lock()
	defer g.running.Unlock()
	list := make([]Listed, len(g.runner.set.all))
	for i, s := range g.runner.set.all {
		list[i] = Listed{s.listed, *s.counts}
	}
	return list
}

// settleDoubt follows the store after a failed write. It does not wait for a change, which may wait for the disk.
func (g *Engine) settleDoubt() {
	if !g.inDoubt.Load() || !g.changing.TryLock() {
		return
	}
	defer g.changing.Unlock()
	if g.store.Update(func(*store.Tx) error { return nil }) == nil {
		if rules, err := g.load(); err == nil {
			g.install(rules)
			g.inDoubt.Store(false)
		}
	}
}

// Get returns one rule.
func (g *Engine) Get(name string) (Listed, error) {
	for _, r := range g.List() {
		if r.Name == name {
			return r, nil
		}
	}
	return Listed{}, notFound(name)
}

// Reset sets a rule's counts to zero, or those of all rules if the name is empty.
func (g *Engine) Reset(name string) error {
	g.running.Lock()
	defer g.running.Unlock()
	found := name == ""
	for _, s := range g.runner.set.all {
		if name == "" || s.Name == name {
			*s.counts, found = Counts{}, true
		}
	}
	if !found {
		return notFound(name)
	}
	return nil
}
