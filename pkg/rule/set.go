package rule

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// maxMatches bounds the names whose rules an index keeps in mind. Past it, the index starts anew.
const maxMatches = 200_000

// A set is the rules in force. It is built whole from the stored list, and never
// changes: only what its steps point to does.
type set struct {
	all     []*step
	enabled []*step
}

// A step is a rule in its place in a set.
type step struct {
	*compiled
	// listed is the rule as stored. compiled, which sets share, may differ in its description and Enabled.
	listed Rule
	place  int
	counts *Counts
	// past is nil unless the rule is enabled and remembers.
	past *past
	// input identifies the rule and the transforms before it, which decide the values in past.
	input [sha256.Size]byte
}

// newSet carries over from old, by name, the counts, and the past where that still holds.
func newSet(rules []Rule, old *set) *set {
	known := make(map[string]*step, len(old.all))
	for _, s := range old.all {
		known[s.Name] = s
	}
	next := &set{}
	var transforms [sha256.Size]byte
	for place, r := range rules {
		s, was := &step{listed: r, place: place, counts: &Counts{}}, known[r.Name]
		if was != nil {
			s.counts = was.counts
		}
		if was != nil && was.text == r.behaviour() {
			s.compiled = was.compiled
		} else {
			s.compiled, _ = compile(r) // a broken rule shows in its counts
		}
		if next.all = append(next.all, s); !*r.Enabled {
			continue
		}
		next.enabled = append(next.enabled, s)
		s.input = sha256.Sum256(append(transforms[:], s.text...))
		if s.Set != nil || s.Derive != nil {
			transforms = s.input
		}
		if was != nil && was.input == s.input {
			s.past = was.past
		} else if s.remembers() {
			s.past = &past{}
		}
	}
	return next
}

// An index works out once for each name which of a set's rules match it.
type index struct {
	set     *set
	devices map[deviceKey]*plan
	plans   map[string]*plan // by the places of their steps
	names   int
}

type deviceKey struct{ device, profile string }

// A plan is the rules of all devices that match the same ones.
type plan struct {
	steps []*step
	// spanning and remembering are parts of steps.
	spanning, remembering []*step
	resources             map[string][]*step
}

func (x *index) planOf(e *event.Event) *plan {
	if p := x.devices[deviceKey{e.Device, e.Profile}]; p != nil && x.names < maxMatches {
		return p
	}
	if x.devices == nil || x.names >= maxMatches {
		*x = index{set: x.set, devices: map[deviceKey]*plan{}, plans: map[string]*plan{}}
	}
	p := &plan{resources: map[string][]*step{}}
	var places []rune
	for _, s := range x.set.enabled {
		if !s.Device.Matches(e.Device) || !s.Profile.Matches(e.Profile) {
			continue
		}
		p.steps, places = append(p.steps, s), append(places, rune(s.place))
		if s.spansEvent() {
			p.spanning = append(p.spanning, s)
		}
		if s.past != nil {
			p.remembering = append(p.remembering, s)
		}
	}
	if same := x.plans[string(places)]; same != nil {
		p = same
	}
	x.plans[string(places)], x.devices[deviceKey{strings.Clone(e.Device), strings.Clone(e.Profile)}] = p, p
	x.names++
	return p
}

// stepsOf returns the plan's rules for a resource, from a place in the list on.
func (x *index) stepsOf(p *plan, resource string, from int) []*step {
	steps, known := p.resources[resource]
	if !known {
		for _, s := range p.steps {
			if s.Resource.Matches(resource) {
				steps = append(steps, s)
			}
		}
		p.resources[strings.Clone(resource)] = steps
		x.names++
	}
	if from > 0 {
		skip, _ := slices.BinarySearchFunc(steps, from, func(s *step, place int) int { return s.place - place })
		return steps[skip:]
	}
	return steps
}
