package store

import (
	"math"
	"slices"
	"sort"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A segment is a stretch of arrival order: the large blocks from firstBlock up
// to the next segment's, which hold the events with a sequence in
// (after, through]. The last segment is open, and shares its stretch with the commit log.
type segment struct {
	firstBlock     uint64
	after, through uint64
	bytes          int64
	// garbage is the bytes dropped from blocks firstDirty to lastDirty that
	// LevelDB has not been made to free.
	garbage               int64
	firstDirty, lastDirty uint64
	dirtiedBy             uint64 // see version.changes
}

const stillOpen = math.MaxUint64

func (g *segment) key() []byte { return numberedKey(prefixSegment, g.firstBlock) }

func (g *segment) encode() (dst []byte) {
	for _, n := range [...]uint64{g.after, g.through, uint64(g.bytes), uint64(g.garbage), g.firstDirty, g.lastDirty} {
		dst = record.AppendCount(dst, n)
	}
	return dst
}

func readSegment(key []byte, r *record.Reader) segment {
	return segment{numberIn(key, 0), r.Uint(), r.Uint(), int64(r.Uint()), int64(r.Uint()), r.Uint(), r.Uint(), 0}
}

func (g *segment) discard(ref Ref, change uint64) {
	g.dirtiedBy = change
	if g.garbage == 0 {
		g.firstDirty, g.lastDirty = ref.number, ref.number
	}
	g.firstDirty, g.lastDirty = min(g.firstDirty, ref.number), max(g.lastDirty, ref.number)
	g.bytes, g.garbage = g.bytes-int64(ref.Size), g.garbage+int64(ref.Size)
}

func (v *version) segmentOf(number uint64) *segment {
	return &v.segments[sort.Search(len(v.segments), func(i int) bool { return v.segments[i].firstBlock > number })-1]
}

func (v *version) openSegment() *segment { return &v.segments[len(v.segments)-1] }

// endBlock is one past the last block number of segment i.
func (v *version) endBlock(i int) uint64 {
	if i+1 < len(v.segments) {
		return v.segments[i+1].firstBlock
	}
	return v.nextBlock
}

// eachInSegment visits segment i's blocks that may hold a sequence in (after, through], as they are stored.
func (v *version) eachInSegment(i int, after, through uint64, visit func(Ref) error) error {
	return v.eachInSegmentOf(nil, i, after, through, visit)
}

// eachInSegmentOf is eachInSegment for some streams or, if that is nil, for all.
func (v *version) eachInSegmentOf(wanted func(streamKey) bool, i int, after, through uint64, visit func(Ref) error) error {
	if g := &v.segments[i]; after >= min(g.through, v.foldedSeq) || through <= g.after {
		return nil
	}
	keys := &util.Range{Start: numberedKey(prefixDirectory, v.segments[i].firstBlock), Limit: numberedKey(prefixDirectory, v.endBlock(i))}
	return v.scan(keys, false, func(key, value []byte) error {
		if numberIn(key, 1) > through || numberIn(key, 2) <= after {
			return nil
		} else if wanted != nil && len(value) > len(streamKey{}) && !wanted(streamKey(value)) {
			return nil
		}
		ref, err := readRef(key, value)
		if err != nil {
			return err
		}
		return visit(ref)
	})
}

// putSegments writes the segments that differ from before, and forgets the ones with nothing left.
func (t *Tx) putSegments(before []segment) {
	for i := range t.segments {
		if g := &t.segments[i]; g.isSpent() {
			t.batch.Delete(g.key())
		} else if i >= len(before) || *g != before[i] {
			t.batch.Put(g.key(), g.encode())
		}
	}
	t.segments = slices.DeleteFunc(t.segments, func(g segment) bool { return g.isSpent() })
}

func (g *segment) isSpent() bool { return g.through != stillOpen && g.bytes == 0 && g.garbage == 0 }

// segmentLimit lets a segment grow with the series, as closing one cuts every stream's block short.
func (s *Store) segmentLimit() int64 {
	const seriesPerSegment = 16384
	return s.segmentWithinLimit(s.settings.SegmentSize * int64(max(s.catalog.series, seriesPerSegment)) / seriesPerSegment)
}

// closeSegment ends the open segment, whose every event up to through has been folded.
func (t *Tx) closeSegment(through uint64) {
	if open := t.openSegment(); open.firstBlock < t.nextBlock {
		open.through = through
		t.segments = append(t.segments, segment{firstBlock: t.nextBlock, after: through, through: stillOpen})
	}
}
