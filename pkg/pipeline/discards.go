package pipeline

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// maxDiscards is how many events discards is sure to know: far more than a broker has in flight.
	maxDiscards = 1 << 14
	discardLog  = "discards"
	markSize    = 16
)

// A mark is an event's origin, and the FNV-1a hash of its device, a zero byte and its id. Both are big-endian.
type mark [markSize]byte

func markOf(e *event.Event) (m mark) {
	hash := fnv.New64a()
	for _, text := range [...]string{e.Device, "\x00", e.ID} {
		_, _ = hash.Write([]byte(text)) // never fails
	}
	binary.BigEndian.PutUint64(m[:], uint64(e.Origin))
	binary.BigEndian.PutUint64(m[8:], hash.Sum64())
	return m
}

// discards knows the latest live events that rules took out whole. The store
// does not, so their redelivery would otherwise go through the rules again.
//
// Marks reach the disk with the next event that is stored, and so cost no fsync. Until
// then nothing has moved on, and a redelivery after a crash fares as the first did.
type discards struct {
	lock         sync.Mutex
	newer, older map[mark]struct{}
	unsaved      []byte

	store *store.Store // nil while marks are kept in memory only
	log   *store.Log
}

func (d *discards) load(s *store.Store) error {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.store, d.log = s, s.Log(discardLog, maxDiscards*markSize)
	return d.log.Scan(0, func(_ uint64, marks []byte) bool {
		for ; len(marks) >= markSize; marks = marks[markSize:] {
			d.insert(mark(marks))
		}
		return true
	})
}

// rounded gives all copies of an event the same mark.
func (m mark) rounded() mark {
	origin := int64(binary.BigEndian.Uint64(m[:]))
	binary.BigEndian.PutUint64(m[:], math.Float64bits(event.Rounded(origin)))
	return m
}

func (d *discards) insert(m mark) {
	if d.newer == nil || len(d.newer) == maxDiscards {
		d.newer, d.older = map[mark]struct{}{}, d.newer
	}
	d.newer[m.rounded()] = struct{}{}
}

func (d *discards) add(e *event.Event) {
	d.lock.Lock()
	defer d.lock.Unlock()
	m := markOf(e)
	if d.insert(m); d.store == nil {
		return
	}
	if len(d.unsaved) >= 2*maxDiscards*markSize {
		d.unsaved = slices.Clone(d.unsaved[maxDiscards*markSize:])
	}
	d.unsaved = append(d.unsaved, m[:]...)
}

// markRedeliveries leaves imports and replays alone: whoever repeats one means the rules to judge it anew.
func (d *discards) markRedeliveries(g *Group) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.newer == nil {
		return
	}
	for item := range g.pending() {
		m := markOf(item.Event).rounded()
		_, newer := d.newer[m]
		if _, older := d.older[m]; (newer || older) && !item.History {
			item.Fate = Duplicate
		}
	}
}

// commit stores the events, and in the same batch any marks that wait.
func (d *discards) commit(s Store, events []*event.Event) ([]store.Outcome, error) {
	d.lock.Lock()
	marks := d.unsaved
	d.unsaved = nil
	d.lock.Unlock()
	if marks == nil {
		return s.Commit(events)
	}
	outcomes, err := d.store.CommitWith(events, func(tx *store.Tx) error { return d.log.AppendIn(tx, marks) })
	if err != nil {
		d.lock.Lock()
		defer d.lock.Unlock()
		d.unsaved = append(marks, d.unsaved...)
	}
	return outcomes, err
}
