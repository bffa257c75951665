package store

import (
	"bytes"
	"errors"
	"sync/atomic"

	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// meta is the store's counters; see layout.Counters.
type meta struct {
	lastSeq, nextBlock, foldedSeq uint64
	logStart, logEnd              uint64
	logGarbage                    int64
	rollupBytes, rollupGarbage    int64
}

func metaFrom(c layout.Counters) meta {
	return meta{c.LastSeq, c.NextBlock, c.FoldedSeq, c.LogStart, c.LogEnd, c.LogGarbage, c.RollupBytes, c.RollupGarbage}
}

func (m meta) encode() []byte {
	return layout.Counters{
		LastSeq: m.lastSeq, NextBlock: m.nextBlock, FoldedSeq: m.foldedSeq, LogStart: m.logStart, LogEnd: m.logEnd,
		LogGarbage: m.logGarbage, RollupBytes: m.rollupBytes, RollupGarbage: m.rollupGarbage,
	}.Encode()
}

// version is the store after one batch, apart from its catalog. It never changes.
type version struct {
	snapshot
	meta
	commitLog
	segments []segment
	markers  []marker
	users    *atomic.Int32
	unused   chan struct{} // closed when its last user lets go
	changes  uint64        // since the database was opened
}

// pin ties v to the database's present state, with one user.
func (v *version) pin(db *database) (err error) {
	v.db, v.users, v.unused = db, new(atomic.Int32), make(chan struct{})
	v.users.Store(1)
	db.versions.Add(1)
	v.state, err = db.GetSnapshot()
	return err
}

func (v *version) release() {
	if v.users.Add(-1) == 0 {
		v.state.Release()
		v.db.versions.Add(-1)
		close(v.unused)
	}
	v.db.noteRelease()
}

// load opens the database and rebuilds all that is kept in memory.
func (s *Store) load(readOnly bool) error {
	// Opening turns the journal into a table of its size. The compactions that follow must not borrow.
	endBorrowing := s.files.BorrowToOpen()
	db, err := openDatabase(s.files, s.budget.tableSize, s.sizeLimit(), readOnly)
	endBorrowing()
	if err != nil {
		return err
	}
	s.files.ManifestWritten.Store(0)
	if !readOnly {
		s.files.JournalBytes.Store(0)
	}
	v := &version{meta: metaFrom(layout.NewCounters())}
	var streams map[streamID]*loadedStream
	err = s.upgrade(db)
	if err == nil {
		err = v.pin(db)
	}
	if err == nil {
		streams, err = v.read()
	}
	if err != nil {
		defer s.files.Borrow()() // a paused compaction must wake to end
		return errors.Join(err, db.Shut(err))
	}
	db.OnDamage = s.noteDamage
	s.mu.Lock()
	defer s.mu.Unlock()
	// A write that seemed to fail may have landed.
	close(s.committed)
	s.committed = make(chan struct{})
	s.current, s.catalog, s.backlog = v, newCatalog(), newBacklog()
	for _, stream := range streams {
		if stream.hasFolded && !readOnly {
			s.noteRemoval()
		}
		if stream.totals.Events == 0 {
			s.backlog.noteEmptied(stream.Stream, v.logEnd)
			continue
		}
		s.catalog.put(stream.Stream)
		s.backlog.note(stream.Stream)
	}
	s.backlog.folded += v.logBytes - s.catalog.tails.bytes
	s.pending, s.aside = s.countPending(), nil
	if !readOnly {
		s.failure = nil
	}
	return nil
}

// unload closes the database. Readers get reason as their error.
func (s *Store) unload(reason error) error {
	s.mu.Lock()
	v := s.current
	s.current = nil
	if errors.Is(reason, ErrClosed) {
		s.failure = reason
	}
	s.mu.Unlock()
	if v == nil {
		return nil
	}
	v.release()
	defer s.files.Borrow()() // a paused compaction must wake to end
	return v.db.Shut(reason)
}

// each parses every record under a prefix.
func (s snapshot) each(prefix byte, parse func(key []byte, r *record.Reader)) error {
	return s.scan(prefixed(prefix), false, func(key, value []byte) error {
		r := record.NewReader(bytes.Clone(value))
		if parse(key, &r); r.Err() != nil {
			return damaged(key, r.Err())
		}
		return nil
	})
}

// loadedStream is a stream while the commit log is replayed.
type loadedStream struct {
	*Stream
	foldedSeq uint64 // see layout.StreamRecord
	// hasFolded says that the log has entries of it which no longer count. They may have been removed.
	hasFolded bool
	// follower had the entry after this stream's last one. It mostly has the next too, which spares a search.
	follower *loadedStream
}

// read fills v from its snapshot and returns the streams.
func (v *version) read() (map[streamID]*loadedStream, error) {
	streams := map[streamID]*loadedStream{}
	err := errors.Join(
		v.each(layout.Counter, func(_ []byte, r *record.Reader) { v.meta = metaFrom(layout.ReadCounters(r)) }),
		v.each(prefixSegment, func(key []byte, r *record.Reader) { v.segments = append(v.segments, readSegment(key, r)) }),
		v.each(prefixMarker, func(key []byte, r *record.Reader) { v.markers = append(v.markers, readMarker(key, r)) }),
		v.each(layout.Stream, func(key []byte, r *record.Reader) {
			stored := layout.ReadStreamRecord(r)
			stream := streamFrom(streamIn(key), &stored)
			streams[stream.id()] = &loadedStream{Stream: stream, foldedSeq: stored.FoldedSeq}
		}),
	)
	if err == nil {
		err = v.replayLog(streams)
	}
	if len(v.segments) == 0 {
		v.segments = []segment{{firstBlock: 1, through: stillOpen}}
	}
	for _, stream := range streams {
		for i := range v.markers {
			stream.marked = stream.marked || v.markers[i].mayTouch(stream.Stream)
		}
	}
	return streams, err
}

var errPageMissing = errors.New("a page of the commit log is missing")

// replayLog gives the streams their tails, and counts the entries that came after each stream's record was written.
func (v *version) replayLog(streams map[streamID]*loadedStream) error {
	var decoder commitlog.Decoder
	next := v.logStart
	before := &loadedStream{}
	replay := func(entry *commitlog.Entry, offset int) error {
		id, stream := streamID{entry.Device, entry.Lane}, before.follower
		if stream == nil || stream.id() != id {
			stream = streams[id]
		}
		if stream == nil {
			stream = &loadedStream{Stream: newStream(layout.StreamKeyOf(id.device, id.lane), id.device)}
			streams[stream.id()] = stream
		}
		before.follower = stream
		before = stream
		if entry.LastSeq <= stream.foldedSeq {
			stream.hasFolded = true
			return nil
		}
		if entry.FirstSeq <= stream.tail.newest.lastSeq {
			return errors.New("a stream's entries are out of order")
		}
		outline, err := decoder.Outline(entry)
		if err == nil {
			stream.addEntry(entry, outline, placeIn(next, offset))
			v.nextPage.add(outline)
		}
		return err
	}
	err := v.scanLog(v.logStart, func(number uint64, data []byte) error {
		if number != next {
			return damaged(layout.LogKey(next), errPageMissing)
		}
		page, err := commitlog.ReadPage(data)
		if err == nil {
			err = page.Each(replay)
		}
		if err != nil {
			return damaged(layout.LogKey(number), err)
		}
		v.lastSeq = max(v.lastSeq, page.LastSeq())
		v.addPage(data)
		next++
		return nil
	})
	if err == nil && next < v.logEnd {
		return damaged(layout.LogKey(next), errPageMissing)
	}
	v.logEnd = next
	return err
}
