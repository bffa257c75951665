package store

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// This file reads the commit log, and shows it to readers as blocks.

// logBatchBytes is about how much of the log is held in memory at once.
const logBatchBytes = 1 << 20

var errNotTheEntry = errors.New("the commit log lacks an entry")

// A logRead asks for some entries of one stream, in commit order.
type logRead struct {
	stream *Stream
	places []logPlace

	entries []commitlog.Entry
	err     error
}

// memory estimates what the entries will take.
func (r *logRead) memory() int64 {
	const overhead = 64
	return int64(len(r.places)) * (r.stream.tail.bytes/int64(max(r.stream.tail.entries, 1)) + overhead)
}

// readLog answers the reads, and fetches each page once. A commit writes its streams in the
// catalog's order, so that reads of neighbouring streams need few pages.
func (s snapshot) readLog(reads []logRead) {
	type wantedEntry struct {
		at          logPlace
		read, index int32
	}
	var wanted []wantedEntry
	for i := range reads {
		reads[i].entries = make([]commitlog.Entry, len(reads[i].places))
		for j, at := range reads[i].places {
			wanted = append(wanted, wantedEntry{at, int32(i), int32(j)})
		}
	}
	slices.SortFunc(wanted, func(a, b wantedEntry) int { return cmp.Compare(a.at, b.at) })
	var page commitlog.Page
	var pageErr error
	for i, w := range wanted {
		if i == 0 || w.at.page() != wanted[i-1].at.page() {
			page, pageErr = s.logPage(w.at.page())
		}
		read := &reads[w.read]
		read.err = cmp.Or(read.err, pageErr)
		if read.err == nil {
			read.err = s.db.Noted(read.take(page, int(w.index)))
		}
	}
}

func (r *logRead) take(page commitlog.Page, index int) error {
	at := r.places[index]
	entry, err := page.EntryAt(at.offset())
	if err != nil || (streamID{entry.Device, entry.Lane}) != r.stream.id() {
		return damaged(layout.LogKey(at.page()), errNotTheEntry)
	}
	var before *commitlog.Entry
	if index > 0 {
		before = &r.entries[index-1]
	}
	entry.Detach(r.stream.Device, before)
	r.entries[index] = entry
	return nil
}

func (s snapshot) logPage(number uint64) (commitlog.Page, error) {
	name := cacheKey{logPage: number}
	if page, ok := s.cache.get(name).(commitlog.Page); ok {
		return page, nil
	}
	key := layout.LogKey(number)
	s.passing = true // a batch reads a page once, and other readers keep it in the store's cache
	data, err := s.get(key)
	if errors.Is(err, ErrNotFound) {
		err = s.db.Noted(damaged(key, errNotTheEntry))
	}
	if err != nil {
		return commitlog.Page{}, err
	}
	page, err := commitlog.ReadPage(data)
	if err != nil {
		return page, s.db.Noted(damaged(key, err))
	}
	s.cache.put(name, page, len(data))
	return page, nil
}

// scanLog visits the log's pages from one on, oldest first. data is valid during the visit.
func (s snapshot) scanLog(first uint64, visit func(number uint64, data []byte) error) error {
	s.passing = true
	keys := &util.Range{Start: layout.LogKey(math.MaxUint64), Limit: append(layout.LogKey(first), 0)}
	return s.scan(keys, true, func(key, value []byte) error { return visit(layout.LogPageIn(key), value) })
}

// blockMaker turns entries into a block.
type blockMaker struct {
	decoder commitlog.Decoder
	encoder block.Encoder
}

var blockMakers = sync.Pool{New: func() any { return new(blockMaker) }}

// block returns the entries of an answered read as a block that holds its body.
func (r *logRead) block() (Ref, error) {
	if r.err != nil {
		return Ref{}, r.err
	}
	maker := blockMakers.Get().(*blockMaker)
	defer blockMakers.Put(maker)
	defer maker.decoder.Reset()
	events, err := maker.decoder.Events(r.entries)
	if err != nil {
		return Ref{}, damaged(layout.LogKey(r.places[0].page()), err)
	}
	header, body := maker.encoder.Small(events)
	return Ref{Header: header, stream: r.stream.key, body: bytes.Clone(body)}, nil
}

// loadRecent reads one of a stream's recent blocks, as it is stored.
func (s snapshot) loadRecent(stream *Stream, b recentBlock) (Ref, error) {
	// Every reader of a tail uses the cache: the stream's neighbours share its pages, and will want them next.
	s.cache = s.db.cache
	name := cacheKey{stream: stream.key, firstSeq: b.firstSeq, lastSeq: b.lastSeq}
	if ref, ok := s.cache.get(name).(Ref); ok {
		return ref, nil
	}
	reads := []logRead{{stream: stream, places: b.appendPlaces(nil, 0, b.lastSeq)}}
	s.readLog(reads)
	ref, err := reads[0].block()
	if err != nil {
		return ref, s.db.Noted(err)
	}
	s.cache.put(name, ref, ref.Footprint()+len(ref.body))
	return ref, nil
}

// recentFilter chooses the entries that may hold a sequence in (after, through], of the recent blocks
// that overlap span.
type recentFilter struct {
	span           event.Span
	after, through uint64
}

// eachRecent visits the chosen entries of many streams as blocks, as they are stored.
// It tells visit of a block that it cannot read, and goes on if that returns nil.
func (s snapshot) eachRecent(streams []*Stream, filter recentFilter, visit func(*Stream, Ref, error) error) error {
	var reads []logRead
	var memory int64
	flush := func() error {
		s.readLog(reads)
		for i := range reads {
			ref, err := reads[i].block()
			if err := visit(reads[i].stream, ref, s.db.Noted(err)); err != nil {
				return err
			}
		}
		clear(reads)
		reads, memory = reads[:0], 0
		return nil
	}
	for _, stream := range streams {
		if stream.lastSeq <= filter.after || !stream.tail.startsBy(filter.through) {
			continue
		}
		for _, b := range stream.recentBlocks() {
			if !b.span.Overlaps(filter.span) {
				continue
			}
			read := logRead{stream: stream, places: b.appendPlaces(nil, filter.after, filter.through)}
			if len(read.places) > 0 {
				reads, memory = append(reads, read), memory+read.memory()
			}
			if memory < logBatchBytes {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// orFail is for a caller of eachRecent that cannot do without any block.
func orFail(visit func(Ref) error) func(*Stream, Ref, error) error {
	return func(_ *Stream, ref Ref, err error) error {
		if err != nil {
			return err
		}
		return visit(ref)
	}
}

// eachRecentWithID visits, as a block, each entry that may hold an event with that id. It needs a view of all devices.
func (v *View) eachRecentWithID(id string, visit func(Ref) error) error {
	stored := block.StoredID(id)
	var reads []logRead
	err := v.scanLog(v.logStart, func(number uint64, data []byte) error {
		if !bytes.Contains(data, stored) {
			return nil
		}
		page, err := commitlog.ReadPage(data)
		if err != nil {
			return err
		}
		return page.Each(func(entry *commitlog.Entry, offset int) error {
			if !bytes.Contains(data[offset:offset+entry.Size], stored) {
				return nil
			}
			stream := findStream(v.Streams, streamID{entry.Device, entry.Lane})
			if stream != nil && stream.tail.startsBy(entry.FirstSeq) {
				reads = append(reads, logRead{stream: stream, places: []logPlace{placeIn(number, offset)}})
			}
			return nil
		})
	})
	for i := 0; i < len(reads) && err == nil; i++ {
		read := []logRead{reads[i]}
		v.readLog(read)
		ref, unreadable := read[0].block()
		err = orFail(visit)(nil, ref, v.db.Noted(unreadable))
	}
	return err
}
