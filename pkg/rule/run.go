package rule

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Arrival is how an event came, which decides the past that its readings continue.
type Arrival uint8

// The arrivals.
const (
	Live     Arrival = iota
	Imported         // continues the import before it, and leaves live data's past alone
	replayed         // a dead letter, which brings its own past
	Missed           // continues the readings stored before it, until Engine.EndBacklog
	recalled         // stored already, and run only to teach rules their past
)

// Verdict is what is to become of one reading. The zero value keeps it.
type Verdict struct {
	Remove bool
	// Reason is a *RefusalError if the removed reading is to be a dead letter. It is then as it arrived.
	Reason error
	// Resource is the name that the removed reading had by then.
	Resource string
}

// Rules may add this many bytes to an event, and as many again for each of its readings.
const (
	growthPerEvent   = 64 << 10
	growthPerReading = 2 << 10
	// derivedCost is about what a reading takes beside its text.
	derivedCost = 256
	// largestScratch stops the room that one huge event needed from staying.
	largestScratch = 4096
)

var errGrowth = errors.New("the rules would add more to the event than the limit")

// A runner takes one event at a time through a set.
type runner struct {
	index
	stored Recall
	log    logger.LoggingClient
	trace  func(Step) // nil but in a dry run
	traced Step

	event    *event.Event
	device   *device
	arrival  Arrival
	came     int64   // when a live event came, or 0 for now
	learning []*step // the rules whose past a recalled event is for
	learnsAs Arrival // and which of their pasts
	states   []state // one for each reading
	arrived  int     // how many readings the event came with; those after them are derived
	befores  []event.Reading
	seen     []seenPast // kept only where a dead letter may need them
	replay   *replay    // nil unless the event is a dead letter's
	removed  bool
	room     int

	scope    expression.Scope
	scopeAt  int            // the reading that scope is set to, or -1
	siblings map[string]any // while a rule that spans the event runs
	changed  event.Reading
	text     []byte
}

// state is where one reading stands.
type state struct {
	steps   []*step // those still to come
	before  int     // 1 + the place in befores of the reading as it arrived, or 0 if it is unchanged
	carried bool    // it arrived with an original, so some historian's transforms have been at it
	// settled is set in a replay, for a reading that rules may see but that is not to be stored.
	// replaced is set as well if it is a derived one that has been derived anew.
	settled, replaced bool
	Verdict
}

func (st state) isSetAside() bool { return st.Reason != nil && !st.settled }

// run changes e, and returns a verdict for each of its readings, or nil to keep them all.
func (x *runner) run(e *event.Event, arrival Arrival) []Verdict {
	d := x.deviceOf(e)
	if len(d.steps) == 0 {
		return nil
	}
	if x.device = d; arrival == Live && !d.recalled {
		d.recalled = true
		x.recall(pastKey{e.Device, Live}, math.MaxInt64)
	} else if arrival == Missed {
		x.recall(pastKey{e.Device, Missed}, e.Origin-1)
	}
	x.begin(e, arrival)
	for i := range e.Readings {
		r := &e.Readings[i]
		x.states = append(x.states, state{steps: x.stepsAt(d, i, r.Resource), carried: r.Original != ""})
	}
	if x.replay != nil {
		for _, i := range x.replay.siblings {
			x.states[i].settled = true
		}
	}
	x.advanceAll()
	if x.removed {
		x.attachContext()
	}
	return x.finish()
}

func (x *runner) begin(e *event.Event, arrival Arrival) {
	x.event, x.arrival, x.scopeAt, x.removed = e, arrival, -1, false
	x.states, x.befores, x.seen = x.states[:0], x.befores[:0], x.seen[:0]
	x.arrived = len(e.Readings)
	x.room = min(growthPerEvent+growthPerReading*len(e.Readings), wire.MaxSize/4)
}

// advanceAll has the effect of running each rule on all readings before the next rule. It goes
// reading by reading as far as it can, so that a value is parsed once.
func (x *runner) advanceAll() {
	for _, s := range x.device.spanning {
		x.advance(s.place)
		if s.derive != nil && (x.arrival == recalled || x.hasDerived(s)) {
			x.pass(s)
			continue
		}
		x.advance(s.place + 1)
		x.siblings = nil
	}
	x.advance(math.MaxInt)
}

// advance takes each reading through its rules before a place in the list.
func (x *runner) advance(before int) {
	for i := range x.states {
		for len(x.states[i].steps) > 0 && x.states[i].steps[0].place < before {
			s := x.states[i].steps[0]
			if x.states[i].steps = x.states[i].steps[1:]; !x.states[i].carried || s.schema != nil || s.check != nil || s.past != nil {
				x.apply(s, i)
			}
		}
	}
}

// pass lets the readings that are at a rule go by it.
func (x *runner) pass(s *step) {
	for i := range x.states {
		if st := &x.states[i]; len(st.steps) > 0 && st.steps[0] == s {
			st.steps = st.steps[1:]
		}
	}
}

func (x *runner) hasDerived(s *step) bool {
	mark := s.derivedMark[:len(s.derivedMark)-1]
	for i := range x.event.Readings {
		// A derived reading in a dead letter is one that is still wanted.
		if strings.HasPrefix(x.event.Readings[i].Original, mark) && (x.replay == nil || x.states[i].settled) {
			return true
		}
	}
	return false
}

// Result is how a rule came out on a reading.
type Result string

// The results. Each but Skipped has its count.
const (
	Skipped Result = "skipped"
	Passed  Result = "passed"
	Failed  Result = "failed"
	Errored Result = "error"
)

func (x *runner) apply(s *step, i int) {
	r := &x.event.Readings[i]
	memory, value := x.prepare(s, i)
	if x.trace != nil {
		x.traced = Step{Rule: s.Name, Reading: i, Before: *r, place: s.place}
	}

	result, why := x.judge(s, r)
	transforms := result == Passed && !x.states[i].carried && (s.set != nil || s.derive != nil)
	if transforms {
		result, why = x.transform(s, r)
		transforms = result == Passed
	}
	if memory != nil && (result != Errored || errors.Is(why, expression.ErrLacking)) {
		remember(memory, r, value, result == Passed)
	}
	if x.arrival != recalled && !x.states[i].settled {
		s.counts.add(result, why)
	}
	switch {
	case result == Errored:
		x.flag(i, s.errorFlag)
	case result == Failed:
		x.fail(s, i, why)
	case transforms && s.set != nil:
		x.keep(i)
		if r.Resource != x.changed.Resource {
			x.states[i].steps = x.stepsOf(x.device.plan, x.changed.Resource, s.place+1)
		}
		*r, x.scopeAt = x.changed, -1
	case transforms:
		i = x.add(s)
	}
	if s.derive != nil && s.uses&expression.Value == 0 && result != Skipped {
		x.pass(s) // it is the same for each reading, so once is enough
	}
	if x.trace != nil {
		x.trace(x.traced.ended(s, result, why, &x.event.Readings[i], transforms))
	}
}

// prepare sets the scope. If the reading continues a past of the rule's, it returns that and the value.
func (x *runner) prepare(s *step, i int) (memory *expression.Memory, value any) {
	r := &x.event.Readings[i]
	if x.scopeAt != i {
		x.scope.Set(x.event, r)
		x.scopeAt = i
	}
	if s.uses&expression.Readings != 0 {
		if x.siblings == nil {
			x.siblings = expression.ValuesOf(x.event.Readings)
		}
		x.scope.SetReadings(x.siblings)
	}
	if s.past == nil {
		return nil, nil
	}
	memory = x.memoryOf(s, i)
	value, err := x.scope.Value()
	if memory == nil || err != nil {
		x.scope.SetPast(expression.Memory{})
		return nil, nil
	}
	if x.device.setsAside && memory.Value != nil {
		x.seen = append(x.seen, seenPast{pastAt{s.Name, keyOf(r)}, *memory, i})
	}
	x.scope.SetPast(comparableWith(value, *memory))
	return memory, value
}

func (x *runner) judge(s *step, r *event.Reading) (result Result, why error) {
	if s.broken != nil {
		return Errored, s.broken
	}
	if s.when != nil {
		if holds, err := s.when.Test(&x.scope); err != nil && !errors.Is(err, expression.ErrLacking) {
			return Errored, fmt.Errorf("when: %w", err)
		} else if !holds {
			return Skipped, nil
		}
	}
	if s.schema != nil {
		if misfit, err := s.schema.judge(r, &x.scope); err != nil {
			return Errored, fmt.Errorf("schema: %w", err)
		} else if misfit != "" {
			return Failed, errors.New(misfit)
		}
	}
	if s.check == nil {
		return Passed, nil
	}
	switch holds, err := s.check.Test(&x.scope); {
	case holds:
		return Passed, nil
	case err == nil:
		return Failed, s.checkFailure
	case errors.Is(err, expression.ErrLacking) && x.lacksContext(s):
		return Failed, errNoContext
	case errors.Is(err, expression.ErrLacking):
		return Passed, err
	default:
		return Errored, fmt.Errorf("check: %w", err)
	}
}

// transform leaves the changed or derived reading in x.changed.
func (x *runner) transform(s *step, r *event.Reading) (Result, error) {
	t, size := s.set, r.Size()
	if x.changed = *r; t == nil {
		t, size, x.changed = s.derive, -derivedCost, event.Reading{Origin: r.Origin, Original: s.derivedMark}
		if s.uses&expression.Value != 0 {
			x.changed.Flags = r.Flags
		}
	}
	err := t.apply(&x.scope, &x.changed)
	growth := x.changed.Size() - size
	switch {
	case s.derive != nil && errors.Is(err, expression.ErrLacking):
		return Skipped, err
	case err != nil:
		return Errored, err
	case growth > x.room || s.derive != nil && len(x.event.Readings) >= wire.MaxReadings:
		return Errored, errGrowth
	}
	x.room -= growth
	return Passed, nil
}

// add appends the derived reading, for the rules after s to see, and returns its place.
func (x *runner) add(s *step) int {
	x.event.Readings, x.scopeAt = append(x.event.Readings, x.changed), -1
	x.states = append(x.states, state{steps: x.stepsOf(x.device.plan, x.changed.Resource, s.place+1)})
	born := len(x.states) - 1
	if x.replay != nil {
		x.noteDerived(born)
	}
	return born
}

// keep saves the reading as it arrived, before the first change.
func (x *runner) keep(i int) {
	if st := &x.states[i]; st.before == 0 {
		x.befores = append(x.befores, x.event.Readings[i])
		st.before = len(x.befores)
	}
}

func (x *runner) flag(i int, flag string) {
	x.keep(i)
	x.event.Readings[i].Flag(flag)
	x.scopeAt = -1
}

func (x *runner) fail(s *step, i int, why error) {
	// The flag also keeps a removed reading out of what later rules see of the event.
	if x.flag(i, s.failedFlag); s.OnFail == Flag {
		return
	}
	st := &x.states[i]
	st.steps, st.Remove, x.removed = nil, true, true
	st.Resource = x.event.Readings[i].Resource
	if s.OnFail == DeadLetter {
		st.Reason = fmt.Errorf("rule %s: %.200s: %w", s.Name, x.event.Readings[i].Resource, why)
	}
}

func (x *runner) finish() (verdicts []Verdict) {
	if x.removed {
		verdicts = make([]Verdict, len(x.states))
	}
	for i := range x.states {
		st, r := &x.states[i], &x.event.Readings[i]
		switch {
		case st.before == 0:
		case st.Remove:
			verdicts[i], *r = st.Verdict, x.befores[st.before-1]
		default:
			if x.text = appendOriginal(x.text[:0], &x.befores[st.before-1], r); len(x.text) > 0 {
				r.Original = string(x.text)
			}
		}
	}
	if x.replay != nil {
		verdicts = x.leaveOutSettled(verdicts)
	}
	if cap(x.states) > largestScratch || cap(x.text) > largestScratch {
		x.states, x.befores, x.seen, x.text = nil, nil, nil, nil
	}
	return verdicts
}
