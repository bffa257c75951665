package layout

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Counters are the store's running numbers. A change that only adds to the commit log
// does not write them, so LastSeq and LogEnd may be behind the log's last page.
type Counters struct {
	LastSeq   uint64
	NextBlock uint64
	FoldedSeq uint64 // no large block holds a later event
	// The commit log is the pages from LogStart up to, but not including, LogEnd.
	LogStart, LogEnd uint64
	// LogGarbage and RollupGarbage are bytes that were removed, and that LevelDB has not been made to free.
	LogGarbage                 int64
	RollupBytes, RollupGarbage int64
}

// NewCounters are those of an empty store.
func NewCounters() Counters { return Counters{NextBlock: 1, LogStart: 1, LogEnd: 1} }

// Encode returns the record's value.
func (c Counters) Encode() (dst []byte) {
	for _, n := range [...]uint64{
		c.LastSeq, c.NextBlock, c.FoldedSeq, c.LogStart, c.LogEnd,
		uint64(c.LogGarbage), uint64(c.RollupBytes), uint64(c.RollupGarbage),
	} {
		dst = record.AppendCount(dst, n)
	}
	return dst
}

// ReadCounters takes Counters off r.
func ReadCounters(r *record.Reader) Counters {
	c := Counters{
		LastSeq: r.Uint(), NextBlock: r.Uint(), FoldedSeq: r.Uint(), LogStart: r.Uint(), LogEnd: r.Uint(),
		LogGarbage: int64(r.Uint()), RollupBytes: int64(r.Uint()), RollupGarbage: int64(r.Uint()),
	}
	r.Require(0 < c.LogStart && c.LogStart <= c.LogEnd)
	return c
}

// Series sums up one resource's readings in a stream.
type Series struct {
	Resource    string
	Type, Units string // of the newest reading
	Count       int64
	Span        event.Span
}

// Shelf bounds a stream's large blocks of one class of width.
type Shelf struct {
	Class byte
	Span  event.Span
	Width uint64
}

// StreamRecord sums up a stream's events up to LastSeq. Commits do not write it.
type StreamRecord struct {
	Device    string
	EventSpan event.Span
	// LastOrigin, LastReceived and LastSeq are those of the event that arrived last.
	LastOrigin, LastReceived int64
	LastSeq                  uint64
	// FoldedSeq says that the stream's entries in the commit log count only if they are later.
	FoldedSeq uint64
	Events    int64
	Shelves   []Shelf
	Series    []Series // in order of Resource
}

// Encode returns the record's value.
func (s *StreamRecord) Encode() []byte {
	base := s.EventSpan.Start
	dst := record.AppendSpan(record.AppendText(nil, s.Device), s.EventSpan, 0)
	for _, n := range [...]uint64{
		uint64(s.LastOrigin - base), uint64(s.LastReceived), s.LastSeq, uint64(s.Events), s.FoldedSeq,
	} {
		dst = record.AppendCount(dst, n)
	}
	dst = record.AppendCount(dst, len(s.Shelves))
	for _, shelf := range s.Shelves {
		dst = record.AppendSpan(append(dst, shelf.Class), shelf.Span, base)
		dst = record.AppendCount(dst, shelf.Width)
	}
	dst = record.AppendCount(dst, len(s.Series))
	for _, series := range s.Series {
		dst = record.AppendText(record.AppendText(record.AppendText(dst, series.Resource), series.Type), series.Units)
		dst = record.AppendSpan(record.AppendCount(dst, series.Count), series.Span, base)
	}
	return dst
}

// ReadStreamRecord takes a StreamRecord off r.
func ReadStreamRecord(r *record.Reader) StreamRecord {
	s := StreamRecord{Device: r.Text(), EventSpan: r.Span(0)}
	base := s.EventSpan.Start
	s.LastOrigin, s.LastReceived, s.LastSeq = base+int64(r.Uint()), int64(r.Uint()), r.Uint()
	s.Events, s.FoldedSeq = int64(r.Uint()), r.Uint()
	s.ReadLists(r)
	return s
}

// ReadLists takes the shelves and the series, which end the record, off r.
func (s *StreamRecord) ReadLists(r *record.Reader) {
	base := s.EventSpan.Start
	s.Shelves = make([]Shelf, r.Items())
	for i := range s.Shelves {
		s.Shelves[i] = Shelf{Class: r.Byte(), Span: r.Span(base), Width: r.Uint()}
	}
	s.Series = make([]Series, r.Items())
	for i := range s.Series {
		s.Series[i] = Series{r.Text(), r.Text(), r.Text(), int64(r.Uint()), r.Span(base)}
	}
}
