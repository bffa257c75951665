package store

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// The size of a full block. Longer ones pack little better, and cost more to
// merge and to open. Events with very many readings get a longer block, as
// each column has a fixed cost.
const (
	fullEvents       = 4096
	fullReadings     = 8192
	leastEvents      = 32
	fullWideReadings = 32768
	fullWeight       = 2 << 20

	// leastImage is the size from which a binary value gains nothing from a merge.
	leastImage = 32 << 10
	// mostBlocksBehind is how many merges a stream may be behind before commits wait for the merger.
	mostBlocksBehind = 3
	// gatherBlocks is how many tiny blocks are gathered into one, which stays
	// in the tail. It keeps a slow stream's tail short while a block fills.
	gatherBlocks = 32
	// tinyReadings is the average below which blocks are tiny.
	tinyReadings = 16
	// leastFolded is the fewest events and readings worth a large block when the store is idle.
	leastFolded = 1024
)

// load measures events against the size of a block.
type load struct {
	events, readings int
	weight           int64
}

func (l *load) add(events, readings, weight int) {
	l.events, l.readings, l.weight = l.events+events, l.readings+readings, l.weight+int64(weight)
}

// fills reports whether the load would fill that many blocks.
func (l *load) fills(blocks int) bool {
	return l.events >= blocks*fullEvents || l.readings >= blocks*fullReadings && l.events >= blocks*leastEvents ||
		l.readings >= blocks*fullWideReadings || l.weight >= int64(blocks)*fullWeight
}

// hasImage reports whether the event is worth a large block by itself.
func hasImage(e *event.Event) bool {
	return slices.ContainsFunc(e.Readings, func(r event.Reading) bool { return r.Kind == event.Binary && len(r.Value) >= leastImage })
}

func (t *tail) needsGathering() bool {
	return t.loose >= gatherBlocks && t.looseReadings < t.loose*tinyReadings
}

func (t *tail) isBehind() bool {
	return t.fills(mostBlocksBehind) || t.needsGathering() && t.loose >= mostBlocksBehind*gatherBlocks
}

// sortedTail returns a stream's small blocks in commit order.
func (t *Tx) sortedTail(stream *Stream) ([]Ref, error) {
	// A short tail shares LevelDB's blocks with its neighbours, which will want them next.
	from := t.snapshot
	from.passing = stream.tail.bytes >= 64<<10
	refs, err := from.tailOf(stream, 0)
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.LastSeq, b.LastSeq) })
	return refs, err
}

// join drops small blocks, and makes one block of their events.
func (t *Tx) join(refs []Ref, large bool) (*block.Header, []byte, error) {
	parts := make([]block.Part, len(refs))
	for i, ref := range refs {
		parts[i] = block.Part{Header: ref.Header, Body: ref.body}
		t.drop(ref)
	}
	return t.store.encoder.Join(parts, large)
}

// fold moves the oldest of a stream's tail, up to a sequence, into one large block.
func (t *Tx) fold(stream *Stream, through uint64) error {
	return blame(stream.id(), t.foldTail(stream, through))
}

func (t *Tx) foldTail(stream *Stream, through uint64) error {
	refs, err := t.sortedTail(stream)
	if err != nil {
		return err
	}
	var taken load
	count := 0
	for ; count < len(refs) && refs[count].LastSeq <= through && !taken.fills(1); count++ {
		taken.add(refs[count].Events, refs[count].Readings, refs[count].Weight)
	}
	if count == 0 {
		return damaged(streamRecordKey(stream.key), errTailMissing)
	}
	header, body, err := t.join(refs[:count], true)
	if err != nil {
		return err
	}
	large := t.putLargeBlock(stream.key, t.nextBlock, header, body)
	t.nextBlock++
	stream = t.edit(stream.id())
	stream.shelve(large)
	stream.setTail(refs[count:])
	t.putStream(stream)
	return nil
}

// gather makes one small block of those in a stream's tail that follow a sequence.
func (t *Tx) gather(stream *Stream, after uint64) error {
	return blame(stream.id(), t.gatherTail(stream, after))
}

func (t *Tx) gatherTail(stream *Stream, after uint64) error {
	refs, err := t.sortedTail(stream)
	if err != nil {
		return err
	}
	kept := slices.IndexFunc(refs, func(ref Ref) bool { return ref.LastSeq > after })
	if kept < 0 {
		return damaged(streamRecordKey(stream.key), errTailMissing)
	}
	header, body, err := t.join(refs[kept:], false)
	if err != nil {
		return err
	}
	stream = t.edit(stream.id())
	stream.tail.gatheredSeq = stream.lastSeq
	stream.setTail(append(refs[:kept], t.putSmallBlock(stream.key, header, body)))
	t.putStream(stream)
	return nil
}
