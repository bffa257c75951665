package store

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// Series sums up one resource's readings in a stream.
type Series = layout.Series

// Totals sums up a stream's blocks.
type Totals struct {
	Events, Readings       int64
	EventSpan, ReadingSpan event.Span
	Series                 []Series // in order of Resource
}

func noTotals() Totals { return Totals{EventSpan: event.Never, ReadingSpan: event.Never} }

// intern frees a name from the buffer it came in, and shares it among streams.
func intern(name string) string { return unique.Make(name).Value() }

// Find returns the index of the resource in Series.
func (t *Totals) Find(resource string) (int, bool) {
	return slices.BinarySearchFunc(t.Series, resource, func(s Series, name string) int {
		return strings.Compare(s.Resource, name)
	})
}

// add counts a block, or the outline of an entry, whose columns are in no order and may repeat.
func (t *Totals) add(h *block.Header) {
	t.Events, t.Readings = t.Events+int64(h.Events), t.Readings+int64(h.Readings)
	t.EventSpan = t.EventSpan.Union(h.EventSpan)
	var fresh []*block.Column
	for i := range h.Columns {
		c := &h.Columns[i]
		t.ReadingSpan = t.ReadingSpan.Union(c.Span)
		at, ok := i, i < len(t.Series) && t.Series[i].Resource == c.Resource
		if !ok {
			at, ok = t.Find(c.Resource)
		}
		if ok {
			addColumn(&t.Series[at], c)
		} else {
			fresh = append(fresh, c)
		}
	}
	if fresh != nil {
		t.addSeries(fresh)
	}
}

func addColumn(s *Series, c *block.Column) {
	if c.Span.End >= s.Span.End && (s.Type != c.Type || s.Units != c.Units) {
		s.Type, s.Units = intern(c.Type), intern(c.Units)
	}
	s.Count, s.Span = s.Count+int64(c.Count), s.Span.Union(c.Span)
}

func (t *Totals) addSeries(columns []*block.Column) {
	slices.SortStableFunc(columns, func(a, b *block.Column) int { return strings.Compare(a.Resource, b.Resource) })
	all := append(make([]Series, 0, len(t.Series)+len(columns)), t.Series...)
	for i, c := range columns {
		if i == 0 || c.Resource != columns[i-1].Resource {
			all = append(all, Series{Resource: intern(c.Resource), Span: event.Never})
		}
		addColumn(&all[len(all)-1], c)
	}
	slices.SortFunc(all, func(a, b Series) int { return strings.Compare(a.Resource, b.Resource) })
	t.Series = all
}

// A Stream is the events of one device that share blocks; see layout.LaneOf.
// Once published it never changes.
type Stream struct {
	Device string
	// LastOrigin and LastReceived are those of the event that arrived last.
	LastOrigin, LastReceived int64

	key     streamKey
	marked  bool // a delete marker may cover some of it
	lastSeq uint64
	totals  Totals  // while marked, they include deleted data
	shelves []shelf // in order of class. Versions of the stream share the list, so it is replaced and never changed.
	tail    tail
	// gap is how long before its newest event the stream is known to have no other.
	gap uint64
	// cleared, unless nil, is how far the markers have been carried out.
	cleared *shelfPlace
	// largeRevision is the change that last touched its large blocks.
	largeRevision uint64
	slot          int // in catalog.ends
}

func newStream(key streamKey, device string) *Stream {
	return &Stream{Device: intern(device), key: key, totals: noTotals()}
}

// LastSeq is the sequence of the event that arrived last.
func (s *Stream) LastSeq() uint64 { return s.lastSeq }

func (s *Stream) clone() *Stream {
	c := *s
	c.totals.Series = slices.Clone(s.totals.Series)
	return &c
}

// emptied returns s with no blocks, ready to be counted again.
func (s *Stream) emptied() *Stream {
	c := newStream(s.key, s.Device)
	c.LastOrigin, c.LastReceived, c.lastSeq = s.LastOrigin, s.LastReceived, s.lastSeq
	return c
}

func (s *Stream) arrived(e *event.Event) { s.LastOrigin, s.LastReceived = e.Origin, e.Received }

// add counts a large block of events that are new to s.
func (s *Stream) add(ref Ref) {
	s.lastSeq = max(s.lastSeq, ref.LastSeq)
	s.totals.add(ref.Header)
	s.shelve(ref)
}

// addEntry puts an entry of the commit log in the tail, and counts it unless s has done so before.
func (s *Stream) addEntry(entry *commitlog.Entry, outline *commitlog.Outline, at logPlace) {
	s.tail.add(entry, outline.Span(), at)
	if entry.LastSeq <= s.lastSeq {
		return
	}
	s.noteGap(outline.Origins)
	s.totals.add(&outline.Header)
	s.lastSeq, s.LastOrigin, s.LastReceived = entry.LastSeq, outline.Origins[entry.Events-1], entry.Received
}

func byClass(sh shelf, class byte) int { return cmp.Compare(sh.class, class) }

// shelve notes where a large block is kept.
func (s *Stream) shelve(ref Ref) {
	s.shelves = slices.Clone(s.shelves)
	at, ok := slices.BinarySearchFunc(s.shelves, ref.class(), byClass)
	if !ok {
		s.shelves = slices.Insert(s.shelves, at, shelf{class: ref.class(), span: event.Never})
	}
	s.shelves[at].add(ref.Header)
}

func (s *Stream) recordKey() []byte { return layout.StreamRecordKey(s.key) }

func (s *Stream) encode() []byte {
	stored := layout.StreamRecord{
		Device: s.Device, EventSpan: s.totals.EventSpan, Events: s.totals.Events, Series: s.totals.Series,
		LastOrigin: s.LastOrigin, LastReceived: s.LastReceived, LastSeq: s.lastSeq, FoldedSeq: s.lastSeq,
	}
	if !s.tail.isEmpty() {
		firstSeq, _ := s.tail.first()
		stored.FoldedSeq = firstSeq - 1
	}
	for _, sh := range s.shelves {
		stored.Shelves = append(stored.Shelves, layout.Shelf{Class: sh.class, Span: sh.span, Width: sh.width})
	}
	return stored.Encode()
}

// streamFrom returns the stream of a record, without its tail. It takes over the record's series.
func streamFrom(key streamKey, stored *layout.StreamRecord) *Stream {
	s := newStream(key, stored.Device)
	s.LastOrigin, s.LastReceived, s.lastSeq = stored.LastOrigin, stored.LastReceived, stored.LastSeq
	s.totals.Events, s.totals.EventSpan, s.totals.Series = stored.Events, stored.EventSpan, stored.Series
	for i := range s.totals.Series {
		series := &s.totals.Series[i]
		series.Resource, series.Type, series.Units = intern(series.Resource), intern(series.Type), intern(series.Units)
		s.totals.Readings += series.Count
		s.totals.ReadingSpan = s.totals.ReadingSpan.Union(series.Span)
	}
	for _, sh := range stored.Shelves {
		s.shelves = append(s.shelves, shelf{class: sh.Class, span: sh.Span, width: sh.Width})
	}
	slices.SortFunc(s.shelves, func(a, b shelf) int { return byClass(a, b.class) })
	return s
}
