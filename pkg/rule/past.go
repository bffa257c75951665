package rule

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

const (
	// maxRemembered bounds the series that one rule remembers. Past it, the rule starts anew.
	maxRemembered = 500_000
	// largestRemembered bounds the text of a value that becomes the previous one.
	largestRemembered = 1024
	// clockSlack is how far a sender's clock may be ahead of ours and still be right.
	clockSlack = 10 * time.Second
)

// past is the values that one rule has seen. Imports and missed events have their own, apart from live data.
type past struct {
	devices map[pastKey]map[string]*expression.Memory // then by resource
	series  int
	// late holds the series whose last live reading was older than their newest.
	late map[*expression.Memory]*lateRun
}

type pastKey struct {
	device  string
	arrival Arrival
}

func (p *past) knows(key pastKey) bool {
	return p.series < maxRemembered && p.devices[key] != nil
}

func (p *past) ofDevice(key pastKey) map[string]*expression.Memory {
	if p.devices == nil || p.series >= maxRemembered {
		*p = past{devices: map[pastKey]map[string]*expression.Memory{}, late: map[*expression.Memory]*lateRun{}}
	}
	resources := p.devices[key]
	if resources == nil {
		resources = map[string]*expression.Memory{}
		p.devices[pastKey{strings.Clone(key.device), key.arrival}] = resources
		p.series++
	}
	return resources
}

func (p *past) ofSeries(key pastKey, resource string) *expression.Memory {
	resources := p.ofDevice(key)
	m := resources[resource]
	if m == nil {
		m = &expression.Memory{}
		resources[strings.Clone(resource)] = m
		p.series++
	}
	return m
}

// memoryOf returns the past that a reading continues in a rule, or nil if it continues none, as when it is late.
func (x *runner) memoryOf(s *step, i int) (m *expression.Memory) {
	if x.replay != nil {
		return new(x.replay.pasts[pastAt{s.Name, keyOf(&x.event.Readings[i])}])
	}
	if x.arrival == recalled && !slices.Contains(x.learning, s) {
		return nil
	}
	r, arrival := &x.event.Readings[i], x.arrival
	if arrival == recalled {
		arrival = x.learnsAs
	}
	if known := x.device.byPlace; x.arrival == Live && i < len(known) && known[i].resource == r.Resource {
		if known[i].owner != s {
			known[i].owner, known[i].memory = s, s.past.ofSeries(pastKey{x.event.Device, Live}, r.Resource)
		}
		m = known[i].memory
	} else {
		m = s.past.ofSeries(pastKey{x.event.Device, arrival}, r.Resource)
	}
	switch {
	case m.Value == nil:
	case event.LikelyTime(r.Origin) >= event.LikelyTime(m.Origin):
	case arrival == Imported || event.LikelyTime(m.Origin) > time.Now().Add(clockSlack).UnixNano():
		// Another file has begun, or a clock that was ahead has been put right.
		*m = expression.Memory{}
	case x.arrival == Live:
		return s.past.continueLate(m, r.Origin, x.came)
	default:
		return nil
	}
	if len(s.past.late) > 0 {
		delete(s.past.late, m)
	}
	return m
}

// comparableWith leaves out of m the values that are of another kind than value, such as the text "overflow" among numbers.
func comparableWith(value any, m expression.Memory) expression.Memory {
	kind := expression.Describe(value)
	if expression.Describe(m.Value) != kind {
		m.Value = nil
	}
	if expression.Describe(m.Passed) != kind {
		m.Passed = nil
	}
	return m
}

// remember makes a reading's value the previous one, unless it is unfit to compare with.
func remember(m *expression.Memory, r *event.Reading, value any, passed bool) {
	if f, ok := value.(float64); value == nil || r.Flags != "" || len(r.Value) > largestRemembered || ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return
	}
	if text, ok := value.(string); ok {
		value = strings.Clone(text)
	}
	if m.Value == nil || !expression.Equal(m.Value, value) {
		m.Since = r.Origin
	}
	if m.Value, m.Origin = value, r.Origin; passed {
		m.Passed, m.PassedOrigin = value, r.Origin
	}
}

// Recall returns, oldest first, the newest stored reading of each of a device's series, up to an origin.
// For a reading that deep accepts it adds the series' newest unflagged one, and the first of its run of equal values.
type Recall func(device string, until int64, deep func(*event.Reading) bool) ([]*event.Event, error)

// recall gives the rules that have yet to meet a device its past. They get it by running
// on stored readings, undone, so that each sees a value as it would have seen it live.
func (x *runner) recall(key pastKey, until int64) {
	name, p := key.device, x.device.plan
	var lacking []*step
	for _, s := range p.remembering {
		if !s.past.knows(key) {
			s.past.ofDevice(key)
			lacking = append(lacking, s)
		}
	}
	if lacking == nil {
		return
	}
	stored, err := x.stored(name, until, func(r *event.Reading) bool {
		was, _ := Undo(*r)
		return slices.ContainsFunc(lacking, func(s *step) bool {
			return s.uses&(expression.UnchangedFor|expression.Passed) != 0 && (s.Resource.Matches(r.Resource) || s.Resource.Matches(was.Resource))
		})
	})
	if err != nil {
		x.log.Warnf("Rules start on %.200q without its previous values: %v", name, err)
		return
	}
	for _, e := range stored {
		x.begin(e, recalled)
		x.learning, x.learnsAs = lacking, key.arrival
		for i := range e.Readings {
			var derivedBy string
			e.Readings[i], derivedBy = Undo(e.Readings[i])
			from := 0
			if derivedBy != "" {
				from = 1 + slices.IndexFunc(x.set.all, func(s *step) bool { return s.Name == derivedBy })
			}
			x.states = append(x.states, state{steps: x.stepsOf(p, e.Readings[i].Resource, from)})
		}
		x.advanceAll()
	}
}
