package event

import "math"

// Rounded is an origin as far as it tells events apart: as a float64, which today has steps of 256 ns.
// EdgeX 4.0 passes origins from its bus through that type, so its copy of an event differs from ours by up to a step.
func Rounded(origin int64) float64 { return float64(origin) }

// WithRounding widens a span, so that it has every origin that rounds to the same as one of its own.
func (s Span) WithRounding() Span {
	const longestStep = 1024
	start := max(s.Start, math.MinInt64+longestStep) - longestStep
	end := min(s.End, math.MaxInt64-longestStep) + longestStep
	return Span{start, end}
}

// Set tells events apart by their identity, which must not change while they are in it.
type Set struct {
	// Few events share an origin, and a number is a far cheaper key than three fields.
	first map[uint64]*Event
	later map[identity]bool
}

type identity struct {
	origin     uint64
	device, id string
}

func identityOf(e *Event) identity {
	return identity{math.Float64bits(Rounded(e.Origin)), e.Device, e.ID}
}

// NewSet makes a set with room for that many events.
func NewSet(room int) Set { return Set{make(map[uint64]*Event, room), map[identity]bool{}} }

// Has reports whether an event with e's identity was added.
func (s Set) Has(e *Event) bool {
	key := identityOf(e)
	first := s.first[key.origin]
	return first != nil && (first.ID == e.ID && first.Device == e.Device || s.later[key])
}

// Add puts e in the set.
func (s Set) Add(e *Event) {
	key := identityOf(e)
	if s.first[key.origin] == nil {
		s.first[key.origin] = e
	} else {
		s.later[key] = true
	}
}
