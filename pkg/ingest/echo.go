package ingest

import (
	"hash/maphash"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
)

// leastEchoes is how many echoes can be awaited at once. Those that never come,
// as when we do not subscribe to their topic, are forgotten after twice as many at most.
const leastEchoes = 16 << 10

// ExpectEcho notes a stored event that is about to be published. Its echo counts as a
// duplicate whatever the store holds by then, so it cannot undo a delete.
func (q *Queue) ExpectEcho(e *event.Event) { q.echoes.add(e) }

// ReceiveEcho is Receive for a message on a topic that we publish on.
func (q *Queue) ReceiveEcho(m bus.Message) { q.receive(m, true) }

// echoes holds the hashed identities of events that we have published and not yet heard.
type echoes struct {
	lock         sync.Mutex
	newer, older map[uint64]int
}

var echoSeed = maphash.MakeSeed()

func identityOf(e *event.Event) uint64 {
	return maphash.Comparable(echoSeed, struct {
		device, id string
		origin     int64
	}{e.Device, e.ID, e.Origin})
}

func (s *echoes) add(e *event.Event) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.newer == nil || len(s.newer) == leastEchoes {
		s.newer, s.older = map[uint64]int{}, s.newer
	}
	s.newer[identityOf(e)]++
}

// take reports whether the event was awaited, and awaits it no longer.
func (s *echoes) take(e *event.Event) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	identity := identityOf(e)
	for _, awaited := range []map[uint64]int{s.older, s.newer} {
		if awaited[identity] > 0 {
			if awaited[identity]--; awaited[identity] == 0 {
				delete(awaited, identity)
			}
			return true
		}
	}
	return false
}
