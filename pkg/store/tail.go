package store

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A recent block takes entries until it would pass one of these. A reader loads a whole one at a time.
const (
	entriesInRecentBlock  = 32
	readingsInRecentBlock = 256
	weightInRecentBlock   = 32 << 10
)

// logPlace is where an entry starts in the commit log: its page, and its offset in that.
type logPlace uint64

func placeIn(page uint64, offset int) logPlace {
	return logPlace(page<<commitlog.OffsetBits | uint64(offset))
}

func (p logPlace) page() uint64 { return uint64(p) >> commitlog.OffsetBits }
func (p logPlace) offset() int  { return int(p % (1 << commitlog.OffsetBits)) }

// A tail is a stream's entries in the commit log that have not been folded. It says where they are, in
// about five bytes each. Versions of a stream share its lists, which are only ever appended to.
type tail struct {
	load
	bytes            int64
	entries, commits int32 // commits counts the pages that the entries are in

	// In commit order, the entries are those of sealed, those of open, and newest.
	sealed      []recentBlock
	open        recentBlock
	openEntries int32
	// openSize measures open in readings, of which a heavy one counts as several.
	openSize   int32
	lastOfOpen logPlace
	newest     newestEntry
}

// A recentBlock is some entries of a tail, in a row, which readers see as one block.
// A stream's recent blocks with the same sequences always hold the same events.
type recentBlock struct {
	span              event.Span // of the events and their readings
	firstSeq, lastSeq uint64
	// places has two varints for each entry, both counted from the entry before: its place, and twice
	// its last sequence, plus 1 if that is its only one. The first counts from 0 and from firstSeq.
	places []byte
}

// newestEntry is kept apart, so that the latest value of a series takes one read.
type newestEntry struct {
	span              event.Span
	firstSeq, lastSeq uint64
	at                logPlace
	size              int32 // see tail.openSize
}

func (t *tail) isEmpty() bool { return t.entries == 0 }

func (t *tail) add(entry *commitlog.Entry, span event.Span, at logPlace) {
	if !t.isEmpty() {
		t.moveNewestToOpen()
	}
	if t.isEmpty() || at.page() != t.newest.at.page() {
		t.commits++
	}
	size := max(entry.Readings, entry.Weight/(weightInRecentBlock/readingsInRecentBlock))
	t.newest = newestEntry{span, entry.FirstSeq, entry.LastSeq, at, int32(size)}
	t.load.add(entry.Events, entry.Readings, entry.Weight)
	t.entries++
	t.bytes += int64(entry.Size)
}

func (t *tail) moveNewestToOpen() {
	if t.openEntries >= entriesInRecentBlock || t.openEntries > 0 && t.openSize+t.newest.size > readingsInRecentBlock {
		t.open.places = slices.Clone(t.open.places) // without its spare room
		t.sealed = append(t.sealed, t.open)
		t.open, t.openEntries, t.openSize, t.lastOfOpen = recentBlock{}, 0, 0, 0
	}
	t.open.add(&t.newest, t.lastOfOpen)
	t.openEntries++
	t.openSize += t.newest.size
	t.lastOfOpen = t.newest.at
}

func (b *recentBlock) add(entry *newestEntry, before logPlace) {
	if b.places == nil {
		*b = recentBlock{span: event.Never, firstSeq: entry.firstSeq, lastSeq: entry.firstSeq}
	}
	seqStep := 2 * (entry.lastSeq - b.lastSeq)
	if entry.firstSeq == entry.lastSeq {
		seqStep++
	}
	b.places = record.AppendCount(record.AppendCount(b.places, uint64(entry.at-before)), seqStep)
	b.span, b.lastSeq = b.span.Union(entry.span), entry.lastSeq
}

// appendPlaces appends those of the block's entries that may hold a sequence in (after, through].
func (b *recentBlock) appendPlaces(dst []logPlace, after, through uint64) []logPlace {
	if b.lastSeq <= after || b.firstSeq > through {
		return dst
	}
	at, lastSeq, lowestSeq := logPlace(0), b.firstSeq, b.firstSeq
	for r := record.NewReader(b.places); len(r.Rest()) > 0; lowestSeq = lastSeq + 1 {
		at += logPlace(r.Uint())
		seqStep := r.Uint()
		lastSeq += seqStep / 2
		if seqStep%2 == 1 {
			lowestSeq = lastSeq
		}
		if lastSeq > after && lowestSeq <= through {
			dst = append(dst, at)
		}
	}
	return dst
}

// recentBlocks lists the stream's tail in commit order. It reads nothing.
func (s *Stream) recentBlocks() []recentBlock {
	t := &s.tail
	if t.isEmpty() {
		return nil
	}
	blocks := append(make([]recentBlock, 0, len(t.sealed)+2), t.sealed...)
	if t.openEntries > 0 {
		blocks = append(blocks, t.open)
	}
	var newest recentBlock
	newest.add(&t.newest, 0)
	return append(blocks, newest)
}

// first returns the sequence and the place at which a tail that is not empty starts.
func (t *tail) first() (seq uint64, at logPlace) {
	oldest := &t.open
	if len(t.sealed) > 0 {
		oldest = &t.sealed[0]
	} else if t.openEntries == 0 {
		return t.newest.firstSeq, t.newest.at
	}
	r := record.NewReader(oldest.places)
	return oldest.firstSeq, logPlace(r.Uint())
}

// startsBy reports whether the tail has an event with that sequence or an earlier one.
func (t *tail) startsBy(seq uint64) bool {
	firstSeq, _ := t.first()
	return !t.isEmpty() && firstSeq <= seq
}

// places lists all the stream's entries, in commit order.
func (s *Stream) places() []logPlace {
	places := make([]logPlace, 0, s.tail.entries)
	for _, b := range s.recentBlocks() {
		places = b.appendPlaces(places, 0, b.lastSeq)
	}
	return places
}
