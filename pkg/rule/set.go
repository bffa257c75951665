package rule

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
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
	devices map[deviceKey]*device
	plans   map[string]*plan // by the places of their steps
	// names and places count the entries of the maps, and of the devices' byPlace.
	names, places int
}

type deviceKey struct{ device, profile string }

// A plan is the rules of all devices that match the same ones.
type plan struct {
	steps []*step
	// spanning and remembering are parts of steps.
	spanning, remembering []*step
	resources             map[string]series
	// setsAside is set if one of the steps makes dead letters.
	setsAside bool
}

// A device is a plan, and what spares a reading of the device every look-up by name.
type device struct {
	*plan
	recalled bool
	// byPlace is the series at each place of an earlier event.
	byPlace []series
}

type series struct {
	resource string
	steps    []*step
	// memory is the series' live past in one of the steps.
	memory *expression.Memory
	owner  *step
}

// stepsAt returns the rules for the reading at a place in an event of the device.
func (x *index) stepsAt(d *device, place int, resource string) []*step {
	if place < len(d.byPlace) && d.byPlace[place].resource == resource {
		return d.byPlace[place].steps
	}
	matched := x.seriesOf(d.plan, resource)
	if place == len(d.byPlace) && x.places < maxMatches {
		d.byPlace, x.places = append(d.byPlace, matched), x.places+1
	}
	return matched.steps
}

func (x *index) deviceOf(e *event.Event) *device {
	if d := x.devices[deviceKey{e.Device, e.Profile}]; d != nil && x.names < maxMatches {
		return d
	}
	if x.devices == nil || x.names >= maxMatches {
		// x.set is not written, since a change reads it meanwhile.
		x.devices, x.plans, x.names, x.places = map[deviceKey]*device{}, map[string]*plan{}, 0, 0
	}
	p := &plan{resources: map[string]series{}}
	var places []rune
	for _, s := range x.set.enabled {
		if !s.Device.Matches(e.Device) || !s.Profile.Matches(e.Profile) {
			continue
		}
		p.steps, places = append(p.steps, s), append(places, rune(s.place))
		p.setsAside = p.setsAside || s.OnFail == DeadLetter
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
	d := &device{plan: p}
	x.plans[string(places)], x.devices[deviceKey{strings.Clone(e.Device), strings.Clone(e.Profile)}] = p, d
	x.names++
	return d
}

func (x *index) seriesOf(p *plan, resource string) series {
	matched, known := p.resources[resource]
	if !known {
		matched.resource = strings.Clone(resource)
		for _, s := range p.steps {
			if s.Resource.Matches(resource) {
				matched.steps = append(matched.steps, s)
			}
		}
		p.resources[matched.resource] = matched
		x.names++
	}
	return matched
}

// stepsOf returns the plan's rules for a resource, from a place in the list on.
func (x *index) stepsOf(p *plan, resource string, from int) []*step {
	steps := x.seriesOf(p, resource).steps
	skip, _ := slices.BinarySearchFunc(steps, from, func(s *step, place int) int { return s.place - place })
	return steps[skip:]
}
