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
	// The latest time that an origin stands for: in newer, in older, and among the marks that are forgotten.
	newerEnd, olderEnd, forgottenEnd int64

	store *store.Store // nil while marks are kept in memory only
	log   *store.Log
}

func (d *discards) load(s *store.Store) error {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.store, d.log = s, s.Log(discardLog, maxDiscards*markSize)
	followsEvicted := d.log.Stats().Evicted > 0
	return d.log.Scan(0, func(_ uint64, marks []byte) bool {
		for ; len(marks) >= markSize; marks = marks[markSize:] {
			d.insert(mark(marks))
		}
		if followsEvicted {
			d.forgottenEnd, followsEvicted = max(d.forgottenEnd, d.olderEnd, d.newerEnd), false
		}
		return true
	})
}

func (m mark) origin() int64 { return int64(binary.BigEndian.Uint64(m[:])) }

// forCatchUp makes a mark that holds back only a catch-up's copy. A sender may try again.
func (m mark) forCatchUp() mark {
	m[markSize-1] ^= 1
	return m
}

// rounded gives all copies of an event the same mark.
func (m mark) rounded() mark {
	binary.BigEndian.PutUint64(m[:], math.Float64bits(event.Rounded(m.origin())))
	return m
}

func (d *discards) insert(m mark) {
	if d.newer == nil || len(d.newer) == maxDiscards {
		d.newer, d.older = map[mark]struct{}{}, d.newer
		d.newerEnd, d.olderEnd, d.forgottenEnd = 0, d.newerEnd, max(d.forgottenEnd, d.olderEnd)
	}
	d.newer[m.rounded()] = struct{}{}
	d.newerEnd = max(d.newerEnd, event.LikelyTime(m.origin()))
}

func (d *discards) add(m mark) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.insert(m); d.store == nil {
		return
	}
	if len(d.unsaved) >= 2*maxDiscards*markSize {
		d.unsaved = slices.Clone(d.unsaved[maxDiscards*markSize:])
	}
	d.unsaved = append(d.unsaved, m[:]...)
}

func (d *discards) markRedeliveries(g *Group) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.newer == nil {
		return
	}
	for item := range g.pending() {
		m := markOf(item.Event).rounded()
		if item.isJudgedOnce() && d.has(m) || item.Missed && d.has(m.forCatchUp()) {
			item.Fate = Duplicate
		}
	}
}

func (d *discards) has(m mark) bool {
	_, newer := d.newer[m]
	_, older := d.older[m]
	return newer || older
}

func (d *discards) takeUnsaved() []byte {
	d.lock.Lock()
	defer d.lock.Unlock()
	marks := d.unsaved
	d.unsaved = nil
	return marks
}

func (d *discards) giveBack(marks []byte) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.unsaved = append(marks, d.unsaved...)
}

// SaveDiscards writes what is known of discarded events now, instead of with the next event that is stored.
func (p *Pipeline) SaveDiscards() error {
	marks := p.discards.takeUnsaved()
	if marks == nil {
		return nil
	}
	err := p.discards.log.Append(marks)
	if err != nil {
		p.discards.giveBack(marks)
	}
	return err
}

// DiscardsKnownAfter returns a time, or 0. If rules have discarded an event whose origin stands for a later one,
// the pipeline knows it again.
func (p *Pipeline) DiscardsKnownAfter() int64 {
	p.discards.lock.Lock()
	defer p.discards.lock.Unlock()
	return p.discards.forgottenEnd
}
