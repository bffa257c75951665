package rule

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

// spareSiblingBytes bounds the siblings in a context while no rule looks at them. A mended rule may.
const spareSiblingBytes = 16 << 10

var errNoContext = errors.New("the letter lacks a value that the check needs; switch the rule off to store it")

// RefusalError is why a rule has made a reading a dead letter.
type RefusalError struct {
	error
	// Context goes into the letter, and comes back to Replay.
	Context []byte
}

// letterContext is what the rules knew of an event, beside the readings in its dead letter.
// With it, a replay judges those readings as if they came again with their event.
type letterContext struct {
	// Siblings are the event's other readings, as they arrived.
	Siblings []sibling `json:"siblings,omitempty"`
	// Derived are the derived readings that are stored or dropped already.
	Derived []readingKey `json:"derived,omitempty"`
	// Pasts are the previous values that rules compared readings with.
	Pasts []seenPast `json:"pasts,omitempty"`
}

type readingKey struct {
	Resource string `json:"resource"`
	Origin   int64  `json:"origin"`
}

func keyOf(r *event.Reading) readingKey { return readingKey{r.Resource, r.Origin} }

// sibling holds what an expression can see of a reading, and its place in the event.
type sibling struct {
	Place int `json:"place"`
	readingKey
	Type     string     `json:"valueType"`
	Kind     event.Kind `json:"kind,omitempty"`
	Value    string     `json:"value,omitempty"`
	Units    string     `json:"units,omitempty"`
	Tags     string     `json:"tags,omitempty"`
	Flags    string     `json:"flags,omitempty"`
	Original string     `json:"original,omitempty"`
}

func newSibling(place int, r *event.Reading) sibling {
	s := sibling{place, keyOf(r), r.Type, r.Kind, r.Value, r.Units, r.Tags, r.Flags, r.Original}
	if r.Kind == event.Binary || len(r.Value) > expression.MaxInput {
		s.Kind, s.Value = event.Null, ""
	}
	return s
}

func (s *sibling) reading() event.Reading {
	return event.Reading{
		Resource: s.Resource, Origin: s.Origin, Type: s.Type, Kind: s.Kind, Value: s.Value,
		Units: s.Units, Tags: s.Tags, Flags: s.Flags, Original: s.Original,
	}
}

type pastAt struct {
	Rule string `json:"rule"`
	readingKey
}

type seenPast struct {
	pastAt
	Memory expression.Memory `json:"memory"`
	place  int               // of the reading in its event
}

// replay is a dead letter's context while the letter goes through the rules.
type replay struct {
	// siblings are the places of the readings that were put back into the event.
	siblings []int
	derived  map[readingKey]bool
	pasts    map[pastAt]expression.Memory
	// blindReason is the letter's reason if it has no context.
	blindReason string
}

// Replay is Apply for the event of a dead letter, with the letter's reason and context.
func (g *Engine) Replay(e *event.Event, reason string, context []byte) []Verdict {
	var known letterContext
	r := &replay{derived: map[readingKey]bool{}, pasts: map[pastAt]expression.Memory{}}
	if json.Unmarshal(context, &known) != nil {
		known, r.blindReason = letterContext{}, reason
	}
	for _, key := range known.Derived {
		r.derived[key] = true
	}
	for _, past := range known.Pasts {
		r.pasts[past.pastAt] = past.Memory
	}
	var verdicts []Verdict
	g.withRunner(func(x *runner) {
		if len(x.deviceOf(e).steps) == 0 {
			return
		}
		e.Readings, r.siblings = putBack(e.Readings, known.Siblings)
		x.replay = r
		defer func() { x.replay = nil }()
		verdicts = x.run(e, replayed)
	})
	return verdicts
}

// putBack returns the readings with their siblings among them, and the places of those.
func putBack(readings []event.Reading, siblings []sibling) (all []event.Reading, places []int) {
	for i := range siblings {
		before := min(max(siblings[i].Place-len(all), 0), len(readings))
		all, readings = append(all, readings[:before]...), readings[before:]
		places = append(places, len(all))
		all = append(all, siblings[i].reading())
	}
	return append(all, readings...), places
}

// lacksContext reports whether a check that finds a value lacking must fail all the same, as it once had that value.
func (x *runner) lacksContext(s *step) bool {
	return x.replay != nil && strings.HasPrefix(x.replay.blindReason, "rule "+s.Name+": ")
}

// noteDerived keeps a replay from deriving a reading twice. If the letter holds the
// reading itself, the new one takes its place, and so meets the transforms after its rule.
func (x *runner) noteDerived(born int) {
	key := keyOf(&x.event.Readings[born])
	if x.replay.derived[key] {
		x.states[born].settled = true
		return
	}
	for i := range x.arrived {
		if r := x.asArrived(i); isDerived(r) && keyOf(r) == key && !x.states[i].settled {
			x.states[i].settled, x.states[i].replaced, x.states[i].steps = true, true, nil
			return
		}
	}
}

func isDerived(r *event.Reading) bool { return strings.HasPrefix(r.Original, derivedPrefix) }

// asArrived returns a reading as it was before the rules, or as it was derived.
func (x *runner) asArrived(i int) *event.Reading {
	if before := x.states[i].before; before > 0 {
		return &x.befores[before-1]
	}
	return &x.event.Readings[i]
}

// attachContext gives the event's context to the reasons of its dead letter, if it has one.
func (x *runner) attachContext() {
	if !slices.ContainsFunc(x.states, state.isSetAside) {
		return
	}
	context, _ := json.Marshal(x.context()) // without one, a replay refuses what it cannot check
	for i := range x.states {
		if st := &x.states[i]; st.isSetAside() {
			st.Reason = &RefusalError{st.Reason, context}
		}
	}
}

func (x *runner) context() (c letterContext) {
	// If nothing is kept, the letter is the whole message, and nothing that was derived from it is stored.
	whole := !slices.ContainsFunc(x.states, func(st state) bool { return !st.Remove && !st.settled })
	spanning := len(x.device.spanning) > 0
	for _, past := range x.seen {
		if whole || spanning || x.states[past.place].isSetAside() {
			c.Pasts = append(c.Pasts, past)
		}
	}
	if whole {
		return c
	}
	if x.replay != nil {
		for key := range x.replay.derived {
			c.Derived = append(c.Derived, key)
		}
	}
	room := spareSiblingBytes
	for i, st := range x.states {
		r := x.asArrived(i)
		switch {
		case st.isSetAside() || st.replaced:
		case i >= x.arrived && !st.settled:
			c.Derived = append(c.Derived, keyOf(r))
		case i < x.arrived && (spanning || r.Size()+derivedCost <= room):
			room -= r.Size() + derivedCost
			c.Siblings = append(c.Siblings, newSibling(i, r))
		}
	}
	return c
}

// leaveOutSettled takes from a replayed event, and from its verdicts, the readings that were only context.
func (x *runner) leaveOutSettled(verdicts []Verdict) []Verdict {
	var readings []event.Reading
	var left []Verdict
	for i, st := range x.states {
		if st.settled {
			continue
		}
		readings = append(readings, x.event.Readings[i])
		if verdicts != nil {
			left = append(left, verdicts[i])
		}
	}
	x.event.Readings = readings
	return left
}
