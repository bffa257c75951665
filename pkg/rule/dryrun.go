package rule

import (
	"fmt"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// maxSteps bounds what a dry run shows.
const maxSteps = 2000

// Step is what one rule did to one reading in a dry run.
type Step struct {
	Rule string
	// Reading is the reading's place in the event, from 0. Derived ones come last.
	Reading int
	Result  Result
	// Action is flag, drop, deadletter, set, derive, or empty.
	Action  string
	Message string
	// After is the new reading, for derive.
	Before, After event.Reading

	place int
}

func (t Step) ended(s *step, result Result, why error, after *event.Reading, transformed bool) Step {
	t.Result, t.After = result, *after
	switch {
	case result == Errored:
		t.Action = string(Flag)
	case result == Failed:
		t.Action = string(s.OnFail)
	case transformed && s.set != nil:
		t.Action = "set"
	case transformed:
		t.Action = "derive"
	}
	if why != nil {
		t.Message = why.Error()
	}
	return t
}

// DryRun changes e as the rules would, and returns their steps in the order of the list, and a verdict
// for each reading. It takes previous values from the store, and changes nothing else.
func (g *Engine) DryRun(rules []Rule, e *event.Event) (steps []Step, verdicts []Verdict, err error) {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i], err = rules[i].accepted()
		if err != nil {
			return nil, nil, fmt.Errorf("rule %.120q: %w", rules[i].Name, err)
		}
	}
	if _, err := encode(rules); err != nil {
		return nil, nil, err
	}
	x := runner{index: index{set: newSet(rules, &set{})}, stored: g.runner.stored, log: g.runner.log}
	var shown, size int
	x.trace = func(step Step) {
		if x.arrival == recalled {
			return
		}
		if shown, size = shown+1, size+step.Before.Size()+step.After.Size(); shown <= maxSteps {
			steps = append(steps, step)
		}
	}
	if verdicts = x.run(e, Live); verdicts == nil {
		verdicts = make([]Verdict, len(e.Readings))
	}
	if shown > maxSteps || size > maxListBytes {
		return nil, nil, invalid("event", "takes more than the %d steps or %d MiB that a dry run shows", maxSteps, maxListBytes>>20)
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return a.place - b.place })
	return steps, verdicts, nil
}

// Preview returns copies of imported events as the rules in force would store them. It counts nothing.
func (g *Engine) Preview(events []*event.Event) []*event.Event {
	var rules []Rule
	for _, listed := range g.List() {
		rules = append(rules, listed.Rule)
	}
	x := runner{index: index{set: newSet(rules, &set{})}, stored: g.runner.stored, log: g.runner.log}
	copies := make([]*event.Event, len(events))
	for i := range events {
		e := new(*events[i])
		e.Readings = slices.Clone(e.Readings)
		if verdicts := x.run(e, Imported); verdicts != nil {
			kept := e.Readings[:0]
			for j, verdict := range verdicts {
				if !verdict.Remove {
					kept = append(kept, e.Readings[j])
				}
			}
			e.Readings = kept
		}
		copies[i] = e
	}
	return copies
}
