package store

import (
	"slices"
	"strings"
	"unique"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Series sums up one resource's readings in a stream.
type Series struct {
	Resource    string
	Type, Units string // of the newest reading
	Count       int64
	Span        event.Span
}

// Totals sums up a stream's blocks.
type Totals struct {
	Events, Readings       int64
	EventSpan, ReadingSpan event.Span
	Series                 []Series // in order of Resource
}

// intern frees a name from the buffer it came in, and shares it among streams.
func intern(name string) string { return unique.Make(name).Value() }

// Find returns the index of the resource in Series.
func (t *Totals) Find(resource string) (int, bool) {
	return slices.BinarySearchFunc(t.Series, resource, func(s Series, name string) int {
		return strings.Compare(s.Resource, name)
	})
}

func (t *Totals) add(h *block.Header) {
	t.Events, t.Readings = t.Events+int64(h.Events), t.Readings+int64(h.Readings)
	t.EventSpan = t.EventSpan.Union(h.EventSpan)
	var fresh []Series
	for i := range h.Columns {
		c := &h.Columns[i]
		t.ReadingSpan = t.ReadingSpan.Union(c.Span)
		at, ok := i, i < len(t.Series) && t.Series[i].Resource == c.Resource
		if !ok {
			at, ok = t.Find(c.Resource)
		}
		if !ok {
			fresh = append(fresh, Series{intern(c.Resource), intern(c.Type), intern(c.Units), int64(c.Count), c.Span})
			continue
		}
		s := &t.Series[at]
		if c.Span.End >= s.Span.End && (s.Type != c.Type || s.Units != c.Units) {
			s.Type, s.Units = intern(c.Type), intern(c.Units)
		}
		s.Count, s.Span = s.Count+int64(c.Count), s.Span.Union(c.Span)
	}
	if fresh != nil {
		t.Series = slices.Concat(t.Series, fresh)
		slices.SortFunc(t.Series, func(a, b Series) int { return strings.Compare(a.Resource, b.Resource) })
	}
}

// A Stream is the events of one device that share blocks; see streamKeyOf.
// Once published it never changes.
type Stream struct {
	Device string
	// LastOrigin and LastReceived are those of the event that arrived last.
	LastOrigin, LastReceived int64

	key     streamKey
	lastSeq uint64
	totals  Totals // while marked, they include deleted data
	shelves []shelf
	tail    tail
	// gap is how long before its newest event the stream is known to have no other.
	gap    uint64
	marked bool // a delete marker may cover some of it
	// revision is the change that last touched it, and largeRevision the last to touch its large blocks.
	revision, largeRevision uint64
	slot                    int // in catalog.ends
}

// tail sums up the small blocks of a stream.
type tail struct {
	load
	blocks   int
	bytes    int64
	firstSeq uint64
	// Blocks after gatheredSeq are loose: as their commits wrote them.
	gatheredSeq          uint64
	loose, looseReadings int
}

func newStream(key streamKey, device string) *Stream {
	return &Stream{Device: intern(device), key: key, totals: Totals{EventSpan: event.Never, ReadingSpan: event.Never}}
}

// LastSeq is the sequence of the event that arrived last.
func (s *Stream) LastSeq() uint64 { return s.lastSeq }

func (s *Stream) clone() *Stream {
	c := *s
	c.totals.Series, c.shelves = slices.Clone(s.totals.Series), slices.Clone(s.shelves)
	return &c
}

// emptied returns s with no blocks, ready to be counted again.
func (s *Stream) emptied() *Stream {
	c := newStream(s.key, s.Device)
	c.LastOrigin, c.LastReceived, c.lastSeq, c.tail.gatheredSeq = s.LastOrigin, s.LastReceived, s.lastSeq, s.tail.gatheredSeq
	return c
}

func (s *Stream) arrived(e *event.Event) { s.LastOrigin, s.LastReceived = e.Origin, e.Received }

// add counts a block of events that are new to s.
func (s *Stream) add(ref Ref) {
	if s.Device == "" {
		s.Device = intern(ref.Device)
	}
	s.lastSeq = max(s.lastSeq, ref.LastSeq)
	s.totals.add(ref.Header)
	s.shelve(ref)
}

// shelve notes where a block is kept.
func (s *Stream) shelve(ref Ref) {
	class := ref.class()
	at := slices.IndexFunc(s.shelves, func(sh shelf) bool { return sh.class == class })
	if at < 0 {
		at, s.shelves = len(s.shelves), append(s.shelves, shelf{class: class, span: event.Never})
	}
	s.shelves[at].add(ref.Header)
	if class != tailClass {
		return
	}
	t := &s.tail
	if t.blocks == 0 || ref.FirstSeq < t.firstSeq {
		t.firstSeq = ref.FirstSeq
	}
	t.add(ref.Events, ref.Readings, ref.Weight)
	t.blocks, t.bytes = t.blocks+1, t.bytes+int64(ref.Size)
	if ref.LastSeq > t.gatheredSeq {
		t.loose, t.looseReadings = t.loose+1, t.looseReadings+ref.Readings
	}
}

// setTail says that these blocks are now all of the tail.
func (s *Stream) setTail(refs []Ref) {
	s.shelves = slices.DeleteFunc(s.shelves, func(sh shelf) bool { return sh.class == tailClass })
	s.tail = tail{gatheredSeq: s.tail.gatheredSeq}
	for _, ref := range refs {
		s.shelve(ref)
	}
}

func (s *Stream) encode() []byte {
	base := s.totals.EventSpan.Start
	dst := record.AppendSpan(record.AppendText(nil, s.Device), s.totals.EventSpan, 0)
	t := &s.tail
	for _, n := range [...]uint64{
		uint64(s.LastOrigin - base), uint64(s.LastReceived), s.lastSeq, uint64(s.totals.Events),
		uint64(t.blocks), uint64(t.events), uint64(t.readings), uint64(t.weight), uint64(t.bytes),
		t.firstSeq, t.gatheredSeq, uint64(t.loose), uint64(t.looseReadings), uint64(len(s.shelves)),
	} {
		dst = record.AppendCount(dst, n)
	}
	for _, sh := range s.shelves {
		dst = record.AppendCount(record.AppendSpan(append(dst, sh.class), sh.span, base), sh.width)
	}
	dst = record.AppendCount(dst, len(s.totals.Series))
	for _, series := range s.totals.Series {
		dst = record.AppendText(record.AppendText(record.AppendText(dst, series.Resource), series.Type), series.Units)
		dst = record.AppendSpan(record.AppendCount(dst, series.Count), series.Span, base)
	}
	return dst
}

func readStream(key streamKey, r *record.Reader) *Stream {
	s := newStream(key, r.Text())
	s.totals.EventSpan = r.Span(0)
	base := s.totals.EventSpan.Start
	s.LastOrigin, s.LastReceived, s.lastSeq, s.totals.Events = base+int64(r.Uint()), int64(r.Uint()), r.Uint(), int64(r.Uint())
	s.tail = tail{
		blocks: int(r.Uint()), load: load{int(r.Uint()), int(r.Uint()), int64(r.Uint())}, bytes: int64(r.Uint()),
		firstSeq: r.Uint(), gatheredSeq: r.Uint(), loose: int(r.Uint()), looseReadings: int(r.Uint()),
	}
	s.shelves = make([]shelf, r.Items())
	for i := range s.shelves {
		s.shelves[i] = shelf{class: r.Byte(), span: r.Span(base), width: r.Uint()}
	}
	s.totals.Series = make([]Series, r.Items())
	for i := range s.totals.Series {
		series := Series{intern(r.Text()), intern(r.Text()), intern(r.Text()), int64(r.Uint()), r.Span(base)}
		s.totals.Series[i], s.totals.Readings = series, s.totals.Readings+series.Count
		s.totals.ReadingSpan = s.totals.ReadingSpan.Union(series.Span)
	}
	return s
}
