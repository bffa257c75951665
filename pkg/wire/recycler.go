package wire

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const (
	// slabReadings is how many readings share one piece of a Recycler's memory.
	slabReadings = 512
	// mostSlabs bounds that memory, which refused messages take too.
	mostSlabs = 48
)

// A Recycler decodes a stream of small messages with little garbage. An event's
// strings are copies that stay valid for good, so its message may be overwritten at once.
// Only its Readings slice is on loan, until Reclaim. It is not safe for concurrent use.
type Recycler struct {
	documents []byte // what the message at hand holds in base64
	slabs     [][]event.Reading
	current   int // the slabs after this one are empty
}

// Decode is the package's Decode, on the Recycler's terms.
func (r *Recycler) Decode(message []byte) (*event.Event, error) {
	r.documents = slices.Grow(r.documents[:0], len(message))
	e, err := decode(message, r)
	if e != nil {
		e.Detach()
	}
	return e, err
}

// Reclaim wipes the readings of all events decoded so far, and uses their memory again.
func (r *Recycler) Reclaim() {
	for i, slab := range r.slabs {
		clear(slab)
		r.slabs[i] = slab[:0]
	}
	r.current = 0
}

// bytes returns room that lasts for the message at hand. A nil Recycler allocates it.
func (r *Recycler) bytes(size int) []byte {
	if r == nil || size > cap(r.documents)-len(r.documents) {
		return make([]byte, size)
	}
	start := len(r.documents)
	r.documents = r.documents[:start+size]
	return r.documents[start:]
}

// readings returns an empty list with room for that many. A nil Recycler allocates it.
func (r *Recycler) readings(count int) []event.Reading {
	if r == nil || count > slabReadings {
		return make([]event.Reading, 0, count)
	}
	if r.current < len(r.slabs) && len(r.slabs[r.current])+count > slabReadings {
		r.current++
	}
	if r.current == mostSlabs {
		return make([]event.Reading, 0, count)
	} else if r.current == len(r.slabs) {
		r.slabs = append(r.slabs, make([]event.Reading, 0, slabReadings))
	}
	slab := r.slabs[r.current]
	end := len(slab) + count
	r.slabs[r.current] = slab[:end]
	return slab[len(slab):len(slab):end]
}
