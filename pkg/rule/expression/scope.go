package expression

import (
	"math"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Variable is a set of the names that an expression can use.
type Variable uint32

// The variables that callers ask about, and the rest.
const (
	Value Variable = 1 << iota
	Readings
	UnchangedFor
	varPrevious
	varPreviousOrigin
	varElapsed
	varLastPassed
	varSincePassed
	varNames
	varOrigin
	varNow
	varTags
	varEventTags
	varFlags

	// Past is the variables that come from a Memory's newest value, and Passed from its last good one.
	Past   = varPrevious | varPreviousOrigin | varElapsed | UnchangedFor
	Passed = varLastPassed | varSincePassed
	// OfEvent is those that may need more of the event than its device, profile and origin.
	OfEvent  = Readings | varNames | varEventTags
	instants = varOrigin | varPreviousOrigin | varNow
)

var variableNames = map[string]Variable{
	"value": Value, "readings": Readings, "tags": varTags, "eventTags": varEventTags, "flags": varFlags,
	"device": varNames, "profile": varNames, "source": varNames, "resource": varNames, "units": varNames, "valueType": varNames,
	"origin": varOrigin, "eventOrigin": varOrigin, "now": varNow,
	"previous": varPrevious, "previousOrigin": varPreviousOrigin, "elapsed": varElapsed, "unchangedFor": UnchangedFor,
	"lastPassed": varLastPassed, "sincePassed": varSincePassed,
}

type variables struct {
	Value     any            `expr:"value"`
	Readings  map[string]any `expr:"readings"`
	Tags      map[string]any `expr:"tags"`
	EventTags map[string]any `expr:"eventTags"`
	Flags     []string       `expr:"flags"`

	Device    string `expr:"device"`
	Profile   string `expr:"profile"`
	Source    string `expr:"source"`
	Resource  string `expr:"resource"`
	Units     string `expr:"units"`
	ValueType string `expr:"valueType"`

	Origin      any `expr:"origin"`
	EventOrigin any `expr:"eventOrigin"`
	Now         any `expr:"now"`

	Previous       any `expr:"previous"`
	PreviousOrigin any `expr:"previousOrigin"`
	Elapsed        any `expr:"elapsed"`
	UnchangedFor   any `expr:"unchangedFor"`
	LastPassed     any `expr:"lastPassed"`
	SincePassed    any `expr:"sincePassed"`

	turns int
	began time.Time
}

// Memory is what an expression can know of a series' past. The values come
// from Scope.Value, and are nil where there is none.
type Memory struct {
	Value  any
	Origin int64
	// Since is the origin at which the series took on Value.
	Since        int64
	Passed       any
	PassedOrigin int64
}

// Scope offers one reading to expressions, and works out only the variables that they
// use, once. The zero value is ready for Set. Keep one for each goroutine, and reuse it.
type Scope struct {
	event   *event.Event
	reading *event.Reading
	past    Memory

	variables variables
	loaded    Variable
	inexact   Variable // those that may hold a large number
	machine   vm.VM
}

// Set turns to a reading, which has no past until SetPast. Call it again after changing the reading.
func (s *Scope) Set(e *event.Event, r *event.Reading) {
	s.event, s.reading, s.past, s.loaded, s.inexact = e, r, Memory{}, 0, 0
}

// SetPast gives the reading's series a past.
func (s *Scope) SetPast(past Memory) {
	s.past = past
	s.loaded &^= Past | Passed
	s.inexact &^= Past | Passed
}

// SetReadings gives the variable readings, which is otherwise worked out anew for each reading.
func (s *Scope) SetReadings(values map[string]any) {
	s.variables.Readings = values
	s.loaded |= Readings
}

// Value returns the variable value. A string in it shares memory with the reading.
func (s *Scope) Value() (any, error) {
	err := s.load(Value)
	return s.variables.Value, err
}

// ValuesOf makes the variable readings: the value of each resource, leaving out flagged readings.
func ValuesOf(readings []event.Reading) map[string]any {
	values := make(map[string]any, len(readings))
	for i := range readings {
		if r := &readings[i]; r.Flags == "" {
			values[r.Resource], _ = valueOf(r) // one that is too large is as good as absent
		}
	}
	return values
}

func (s *Scope) run(p program) (any, error) {
	s.machine.MemoryBudget, s.variables.turns = maxMemory, 0
	built, err := p()
	if err != nil {
		return nil, err
	}
	return s.machine.Run(built, &s.variables)
}

func (s *Scope) load(wanted Variable) error {
	if wanted&UnchangedFor != 0 {
		wanted |= Value
	}
	for missing := wanted &^ s.loaded; missing != 0; missing &= missing - 1 {
		next := missing & -missing
		if err := s.loadOne(next); err != nil {
			return err
		}
		s.loaded |= next
	}
	return nil
}

func (s *Scope) loadOne(name Variable) (err error) {
	v, e, r := &s.variables, s.event, s.reading
	switch name {
	case Value:
		v.Value, err = valueOf(r)
		s.note(name, v.Value)
	case Readings:
		v.Readings = ValuesOf(e.Readings)
	case varNames:
		v.Device, v.Profile, v.Source, v.Resource, v.Units, v.ValueType = e.Device, e.Profile, e.Source, r.Resource, r.Units, r.Type
	case varOrigin:
		v.Origin, v.EventOrigin = fromInt(r.Origin), fromInt(e.Origin)
	case varNow:
		v.Now = fromInt(time.Now().UnixNano())
	case varTags:
		v.Tags, err = decodeObject(r.Tags)
	case varEventTags:
		v.EventTags, err = decodeObject(e.Tags)
	case varFlags:
		v.Flags = strings.FieldsFunc(r.Flags, func(c rune) bool { return c == ',' })
	default:
		s.loadPast(name)
	}
	return err
}

func (s *Scope) loadPast(name Variable) {
	v, past := &s.variables, &s.past
	secondsSince := func(origin int64, known any) any {
		if known == nil {
			return nil
		}
		return float64(event.LikelyTime(s.reading.Origin)-event.LikelyTime(origin)) / 1e9
	}
	switch name {
	case varPrevious:
		v.Previous = past.Value
		s.note(name, past.Value)
	case varLastPassed:
		v.LastPassed = past.Passed
		s.note(name, past.Passed)
	case varPreviousOrigin:
		if v.PreviousOrigin = nil; past.Value != nil {
			v.PreviousOrigin = fromInt(past.Origin)
		}
	case varElapsed:
		v.Elapsed = secondsSince(past.Origin, past.Value)
	case varSincePassed:
		v.SincePassed = secondsSince(past.PassedOrigin, past.Passed)
	default:
		if v.UnchangedFor = 0.0; past.Value != nil && Equal(v.Value, past.Value) {
			v.UnchangedFor = secondsSince(past.Since, past.Value)
		}
	}
}

func (s *Scope) note(name Variable, value any) {
	switch v := value.(type) {
	case bool, string, nil:
	case float64:
		if math.Abs(v) >= large {
			s.inexact |= name
		}
	default:
		s.inexact |= name
	}
}
