package store

import (
	"slices"
	"time"

	"github.com/syndtr/goleveldb/leveldb"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// largestKeptBatch stops a batch that grew for an image from staying that size.
const largestKeptBatch = 2 << 20

// Tx is one atomic, synced change. Its reads see the store as it was before it.
type Tx struct {
	version // the next one; its snapshot is still the last one's
	store   *Store
	batch   *leveldb.Batch
	edited  map[streamID]*Stream
	// reshelved are the streams that gained or lost a large block. They must be among the edited.
	reshelved map[streamKey]bool
	logs      map[string]*logState
	forgotten []streamID // see backlog.emptied
	takesIn   bool       // it holds dead letters, which a full disk refuses like events
}

// Update runs change under the writer lock and then writes what it asked for.
// If Update fails, the change may still have landed.
func (s *Store) Update(change func(*Tx) error) error {
	s.writer.Lock()
	defer s.writer.Unlock()
	if err := s.ready(); err != nil {
		return err
	}
	defer func() {
		if s.batch.Reset(); cap(s.batch.Dump()) > largestKeptBatch {
			s.batch = leveldb.Batch{}
		}
	}()
	t := &Tx{version: *s.current, store: s, batch: &s.batch, edited: map[streamID]*Stream{}}
	t.segments, t.markers = slices.Clone(t.segments), slices.Clone(t.markers)
	t.changes++
	if err := change(t); err != nil {
		return err
	}
	if t.batch.Len() == 0 && t.meta == s.current.meta && slices.Equal(t.segments, s.current.segments) {
		s.publish(t, nil)
		return nil
	}
	t.putSegments(s.current.segments)
	t.putCounters(s.current.meta)
	if err := s.write(t); err != nil {
		return err
	}
	next := t.version
	if err := next.pin(t.db); err != nil {
		return s.degrade(err)
	}
	s.publish(t, &next)
	return nil
}

// publish shows readers what t changed. next is nil if it wrote nothing.
func (s *Store) publish(t *Tx, next *version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range t.forgotten {
		delete(s.backlog.emptied, id)
	}
	for _, stream := range t.edited {
		if before := s.catalog.get(stream.id()); before != nil {
			stream.largeRevision = before.largeRevision
			s.backlog.folded += max(0, before.tail.bytes-stream.tail.bytes)
		}
		if stream.totals.Events == 0 {
			s.backlog.noteEmptied(stream, t.logEnd)
		}
		if t.reshelved[stream.key] {
			stream.largeRevision = t.changes
		}
		s.catalog.put(stream)
		s.backlog.note(stream)
	}
	if next != nil {
		if next.lastSeq != s.current.lastSeq {
			close(s.committed)
			s.committed, s.lastCommit = make(chan struct{}), time.Now()
		}
		s.retire(next)
	}
	s.pending, s.aside = s.countPending(), s.backlog.aside
}

// stream returns a stream as t has left it so far, or nil.
func (t *Tx) stream(id streamID) *Stream {
	if stream, ok := t.edited[id]; ok {
		return stream
	}
	return t.store.catalog.get(id)
}

// edit returns t's own copy of a stream, making the stream if need be.
func (t *Tx) edit(id streamID) *Stream {
	stream, ok := t.edited[id]
	if ok {
		return stream
	}
	if stream = t.store.catalog.get(id); stream != nil {
		stream = stream.clone()
	} else {
		stream = newStream(layout.StreamKeyOf(id.device, id.lane), id.device)
	}
	t.edited[stream.id()] = stream
	return stream
}

// putStream records a stream after any change but a commit.
func (t *Tx) putStream(stream *Stream) {
	t.edited[stream.id()] = stream
	t.batch.Put(stream.recordKey(), stream.encode())
}

// putCounters writes the counters if they have changed, other than by pages added to the log, which tell
// that themselves. A plain commit thus writes only at the log's end, where LevelDB has nothing to rewrite.
func (t *Tx) putCounters(before meta) {
	if t.logEnd > before.logEnd {
		before.lastSeq, before.logEnd = t.lastSeq, t.logEnd
	}
	if t.meta != before {
		t.batch.Put([]byte{layout.Counter}, t.encode())
	}
}

// putLarge writes events as the large block of that number.
func (t *Tx) putLarge(stream streamKey, number uint64, events []*event.Event) (Ref, error) {
	header, body, err := t.store.encoder.Large(events)
	if err != nil {
		return Ref{}, err
	}
	ref := Ref{Header: header, stream: stream, number: number}
	if len(body) > largestKeptBatch {
		// By doubling, the batch would take three times an image's size. Its own records always load.
		_ = t.batch.Load(slices.Grow(t.batch.Dump(), len(body)+len(body)/64))
	}
	for at := 0; at < len(body); at += pageSize {
		t.batch.Put(pageKey(number, at/pageSize), body[at:min(at+pageSize, len(body))])
	}
	entry := header.Append(stream[:], false)
	if key := ref.labelKey(); key != nil {
		t.batch.Put(key, entry)
	}
	t.batch.Put(ref.directoryKey(), entry)
	t.batch.Put(ref.shelfKey(), header.Append(record.AppendCount(nil, number), true))
	t.reshelve(stream)
	t.segmentOf(number).bytes += int64(ref.Size)
	t.foldedSeq = max(t.foldedSeq, ref.LastSeq)
	return ref, nil
}

// drop removes a large block's records.
func (t *Tx) drop(ref Ref) {
	t.batch.Delete(ref.shelfKey())
	t.batch.Delete(ref.directoryKey())
	if key := ref.labelKey(); key != nil {
		t.batch.Delete(key)
	}
	for at := 0; at < ref.Size; at += pageSize {
		t.batch.Delete(pageKey(ref.number, at/pageSize))
	}
	t.reshelve(ref.stream)
	t.segmentOf(ref.number).discard(ref, t.changes)
}

func (t *Tx) reshelve(stream streamKey) {
	if t.reshelved == nil {
		t.reshelved = map[streamKey]bool{}
	}
	t.reshelved[stream] = true
}
