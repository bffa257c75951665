package store

import (
	"bytes"
	"container/list"
	"slices"
	"sync/atomic"

	"github.com/edgehistorian/app-historian/pkg/store/block"
)

const (
	// memoBytes holds the newest blocks of some 200 streams.
	memoBytes = 6 << 20
	// longestRun is how many headers of one shelf are remembered.
	longestRun = 8
	// memoChanges is how many changes an unused item outlasts. In a flood, the collector needs the memory more.
	memoChanges = 64
	// manyStreams is where a list that held a small block of each would take much memory.
	manyStreams = 256
)

// A memo keeps parsed headers and opened blocks from one list query to the
// next, since a page across devices takes only a few rows from each block.
// One view has it at a time, so nothing in it needs a lock. A nil memo keeps nothing.
type memo struct {
	items  map[memoKey]*list.Element
	recent list.List // of *memoItem, the last used first
	bytes  int
	turn   uint64        // counts the views that have had it
	change atomic.Uint64 // that of the view that had it last
	// opened is the block added last in this turn. It is weighed again at the next, having been read by then.
	opened *memoItem
	// lastKey and lastValue are the record that was read last in this turn.
	lastKey, lastValue []byte
}

// memoKey names a shelf, or a block's content.
type memoKey struct {
	stream                    streamKey
	class                     byte
	number, firstSeq, lastSeq uint64
	readings                  int
	// unread is what a lean Ref lacks of its body. Only a view that has just that record stored can fetch it.
	unread int
}

// memoKey relies on a stream's events of some sequences only ever becoming fewer: their count tells one version from another.
func (r Ref) memoKey() memoKey {
	return memoKey{r.stream, r.class(), r.number, r.FirstSeq, r.LastSeq, r.Readings, r.Size - len(r.body)}
}

type memoItem struct {
	key   memoKey
	bytes int
	// turn and change are the memo's when the item was last used.
	turn, change uint64

	run   run
	block *block.Block
	pages *pager
}

// Remember lets the view use and renew the store's memo until it is closed,
// unless another view has it. One goroutine may then use the view and its blocks.
func (v *View) Remember() {
	own := *v.version
	own.memo, own.lean, v.version = v.db.memo.Swap(nil), len(v.Streams) > manyStreams, &own
	if v.memo != nil {
		v.memo.turn++
		v.memo.change.Store(v.changes)
	}
}

func newMemo(change uint64) *memo {
	m := &memo{items: map[memoKey]*list.Element{}}
	m.change.Store(change)
	return m
}

// getAgain is get for a block's records, whose sections are fetched one after the other. LevelDB would copy the record for each.
func (s snapshot) getAgain(key []byte) ([]byte, error) {
	if s.memo != nil && bytes.Equal(key, s.memo.lastKey) {
		return s.memo.lastValue, nil
	}
	value, err := s.get(key)
	if s.memo != nil && err == nil {
		s.memo.lastKey, s.memo.lastValue = key, value
	}
	return value, err
}

// get returns nil for an unknown key.
func (m *memo) get(key memoKey) *memoItem {
	if m == nil {
		return nil
	}
	element := m.items[key]
	if element == nil {
		return nil
	}
	m.recent.MoveToFront(element)
	item := element.Value.(*memoItem)
	item.turn, item.change = m.turn, m.change.Load()
	return item
}

// hasRoom drops what earlier views used, but nothing that this one has, as it is likely to want that again.
func (m *memo) hasRoom() bool {
	for m != nil && m.bytes > memoBytes && m.oldest().turn != m.turn {
		m.dropOldest()
	}
	return m != nil && m.bytes <= memoBytes
}

func (m *memo) oldest() *memoItem { return m.recent.Back().Value.(*memoItem) }

func (m *memo) dropOldest() { m.drop(m.oldest().key) }

// ageMemo replaces a memo that no view has had for memoChanges. trim ages one that is in use.
func (d *database) ageMemo(change uint64) {
	if m := d.memo.Load(); m != nil && m.change.Load()+memoChanges < change {
		d.memo.CompareAndSwap(m, newMemo(change))
	}
}

func (m *memo) drop(key memoKey) {
	if element := m.items[key]; element != nil {
		m.bytes -= m.recent.Remove(element).(*memoItem).bytes
		delete(m.items, key)
	}
}

func (m *memo) add(item *memoItem) {
	item.turn, item.change, m.items[item.key] = m.turn, m.change.Load(), m.recent.PushFront(item)
	if m.weigh(item); item.block == nil {
		return
	}
	if m.opened != nil {
		m.weigh(m.opened)
	}
	m.opened = item
}

func (m *memo) weigh(item *memoItem) {
	size := 256
	for _, l := range item.run.listed {
		size += l.Footprint() + len(l.body)
	}
	if item.block != nil {
		size += item.block.Footprint() + item.pages.footprint()
	}
	m.bytes, item.bytes = m.bytes+size-item.bytes, size
}

// trim ends a turn. The blocks that were used in it have grown.
func (m *memo) trim() {
	m.opened, m.lastKey, m.lastValue = nil, nil, nil
	for element := m.recent.Front(); element != nil && element.Value.(*memoItem).turn == m.turn; element = element.Next() {
		m.weigh(element.Value.(*memoItem))
	}
	for m.bytes > memoBytes || m.recent.Len() > 0 && m.oldest().change+memoChanges < m.change.Load() {
		m.dropOldest()
	}
}

// A run is all the blocks in some places of a shelf, in order.
type run struct {
	places
	revision uint64 // see Stream
	listed   []listedRef
}

// runOn returns the run of a shelf at that revision, or nil. One of another revision
// goes with its blocks, or a store that is being written would fill the memo with them.
func (m *memo) runOn(shelf memoKey, revision uint64) *run {
	item := m.get(shelf)
	if item == nil {
		return nil
	} else if item.run.revision == revision {
		return &item.run
	}
	for _, l := range item.run.listed {
		m.drop(l.memoKey())
	}
	m.drop(shelf)
	m.opened = nil // it may be among them
	return nil
}

type listedRef struct {
	Ref
	at Position
}

// noteRun remembers a run, joined to the known one if they meet and are short enough.
func (m *memo) noteRun(key memoKey, fresh run) {
	item := m.get(key)
	if item == nil {
		m.add(&memoItem{key: key, run: fresh})
		return
	}
	first, second := item.run, fresh
	if second.low.Before(first.low) {
		first, second = second, first
	}
	if !first.high.Before(second.low) && first.high.Before(second.high) {
		rest := slices.DeleteFunc(slices.Clone(second.listed), func(l listedRef) bool { return first.has(l.at) })
		if len(first.listed)+len(rest) <= longestRun {
			fresh = run{places{first.low, second.high}, fresh.revision, slices.Concat(first.listed, rest)}
		}
	}
	item.run = fresh
	m.weigh(item)
}
