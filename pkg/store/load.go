package store

import (
	"bytes"
	"errors"
	"sync/atomic"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// meta is the store's counters. Every batch writes them.
type meta struct {
	lastSeq   uint64
	nextBlock uint64
	foldedSeq uint64 // no large block holds a later event
	unsettled int64  // bytes that entered or left the tail since it was last tidied
	// rollupGarbage is the bytes of rollups replaced or dropped since they were last compacted.
	rollupBytes, rollupGarbage int64
}

func (m meta) encode() []byte {
	dst := record.AppendCount(record.AppendCount(nil, m.lastSeq), m.nextBlock)
	dst = record.AppendCount(record.AppendCount(dst, m.foldedSeq), m.unsettled)
	return record.AppendCount(record.AppendCount(dst, m.rollupBytes), m.rollupGarbage)
}

// version is the store after one batch, apart from its catalog. It never changes.
type version struct {
	snapshot
	meta
	segments []segment
	markers  []marker
	users    *atomic.Int32
	changes  uint64 // since the database was opened
}

// pin ties v to the database's present state, with one user.
func (v *version) pin(db *database) (err error) {
	v.db, v.users = db, new(atomic.Int32)
	v.users.Store(1)
	db.versions.Add(1)
	v.state, err = db.GetSnapshot()
	return err
}

func (v *version) release() {
	if v.users.Add(-1) == 0 {
		v.state.Release()
		v.db.versions.Add(-1)
	}
	v.db.noteRelease()
}

// load opens the database and rebuilds all that is kept in memory.
func (s *Store) load(readOnly bool) error {
	// Opening turns the journal into a table of its size. The compactions that follow must not borrow.
	endBorrowing := s.files.Borrow()
	db, err := openDatabase(s.files, s.budget.tableSize, s.sizeLimit(), readOnly)
	endBorrowing()
	if err != nil {
		return err
	}
	s.files.ManifestWritten.Store(0)
	if !readOnly {
		s.files.JournalBytes.Store(0)
	}
	v := &version{meta: meta{nextBlock: 1}}
	var streams map[streamKey]*Stream
	if err = v.pin(db); err == nil {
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
		s.catalog.put(stream)
		s.backlog.note(stream)
	}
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

// read fills v from its snapshot and returns the streams.
func (v *version) read() (map[streamKey]*Stream, error) {
	streams := map[streamKey]*Stream{}
	err := errors.Join(
		v.each(prefixMeta, func(_ []byte, r *record.Reader) {
			v.meta = meta{r.Uint(), r.Uint(), r.Uint(), int64(r.Uint()), int64(r.Uint()), int64(r.Uint())}
		}),
		v.each(prefixSegment, func(key []byte, r *record.Reader) { v.segments = append(v.segments, readSegment(key, r)) }),
		v.each(prefixMarker, func(key []byte, r *record.Reader) { v.markers = append(v.markers, readMarker(key, r)) }),
		v.each(prefixStream, func(key []byte, r *record.Reader) { streams[streamIn(key)] = readStream(streamIn(key), r) }),
	)
	if err == nil {
		err = v.replayTail(streams)
	}
	if len(v.segments) == 0 {
		v.segments = []segment{{firstBlock: 1, through: stillOpen}}
	}
	for _, stream := range streams {
		for i := range v.markers {
			stream.marked = stream.marked || v.markers[i].mayTouch(stream)
		}
	}
	return streams, err
}

// replayTail adds the blocks committed since each stream's record was written.
// A commit writes no stream record, as that would double its size.
func (v *version) replayTail(streams map[streamKey]*Stream) error {
	var stream *Stream
	var recorded uint64
	var newestKey, newestValue []byte
	finish := func() error {
		if stream == nil || stream.lastSeq == recorded {
			return nil
		}
		newest, err := refInto(newestKey, newestValue)
		if err != nil {
			return err
		}
		events, err := v.decode(newest, block.Parts{Columns: make([]bool, len(newest.Columns)), NoEventIDs: true, NoReadingIDs: true})
		for i := range events {
			if events[i].Seq == stream.lastSeq {
				stream.arrived(&events[i])
			}
		}
		return err
	}
	once := v.snapshot
	once.passing = true
	err := once.scan(prefixed(prefixTail), false, func(key, value []byte) error {
		if stream == nil || stream.key != streamIn(key) {
			if err := finish(); err != nil {
				return err
			}
			if stream = streams[streamIn(key)]; stream == nil {
				stream = newStream(streamIn(key), "")
				streams[stream.key] = stream
			}
			recorded = stream.lastSeq
		}
		if _, lastSeq := splitShelfKey(key); lastSeq <= recorded {
			return nil
		}
		ref, err := refInto(key, value)
		if err != nil {
			return err
		}
		if stream.add(ref); ref.LastSeq == stream.lastSeq {
			newestKey, newestValue = append(newestKey[:0], key...), append(newestValue[:0], value...)
		}
		return nil
	})
	return errors.Join(err, finish())
}
