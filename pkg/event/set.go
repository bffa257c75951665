package event

// Set tells events apart by their identity, which must not change while they are in it.
type Set struct {
	// Few events share an origin, and a number is a far cheaper key than three fields.
	first map[int64]*Event
	later map[identity]bool
}

type identity struct {
	origin     int64
	device, id string
}

// NewSet makes a set with room for that many events.
func NewSet(room int) Set { return Set{make(map[int64]*Event, room), map[identity]bool{}} }

// Has reports whether an event with e's identity was added.
func (s Set) Has(e *Event) bool {
	first := s.first[e.Origin]
	return first != nil && (first.ID == e.ID && first.Device == e.Device || s.later[identity{e.Origin, e.Device, e.ID}])
}

// Add puts e in the set.
func (s Set) Add(e *Event) {
	if s.first[e.Origin] == nil {
		s.first[e.Origin] = e
	} else {
		s.later[identity{e.Origin, e.Device, e.ID}] = true
	}
}
