// Package block is the column codec. A block holds events of one device in
// order of origin: a header that says what is inside, and a body whose
// sections can be read one at a time. docs/storage-format.md gives the bytes.
package block

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// MaxReadings is the most readings that one block can hold.
const MaxReadings = 1 << 21

// Header describes a block well enough to count it or pass it over unread.
type Header struct {
	Device           string
	Events, Readings int
	FirstSeq         uint64
	LastSeq          uint64
	EventSpan        event.Span
	Columns          []Column // in order of Resource
	Size             int      // of the body, in bytes
	Weight           int      // the sum of the events' Size: roughly, the text that decoding yields

	ownOrigins   bool // some reading's origin is not its event's
	rows, filter section
}

// Column describes the readings of one resource in a block.
type Column struct {
	Resource    string
	Type, Units string // of the newest reading
	Count       int
	Span        event.Span

	body    section
	summary []byte
}

// section is a stretch of a block's body.
type section struct{ offset, size int }

func (s section) end() int { return s.offset + s.size }

// Span covers the origins of the events and of their readings.
func (h *Header) Span() event.Span {
	span := h.EventSpan
	for i := range h.Columns {
		span = span.Union(h.Columns[i].Span)
	}
	return span
}

// Find returns the index of the resource's column.
func (h *Header) Find(resource string) (int, bool) {
	return slices.BinarySearchFunc(h.Columns, resource, func(c Column, name string) int {
		return strings.Compare(c.Resource, name)
	})
}

// Summary returns the column's statistics, if this header carries them.
func (c *Column) Summary() (event.Summary, bool) {
	r := record.NewReader(c.summary)
	summary := r.Summary(c.Span)
	return summary, r.Err() == nil
}

// What a column's entry in a header has. Without, its type and units are those of
// the column before, its count and span are the events', and it has no statistics.
const (
	hasType = 1 << iota
	hasUnits
	hasExtent
	hasSummary
)

// Append writes the header, with or without its columns' statistics.
func (h *Header) Append(dst []byte, withSummaries bool) []byte {
	dst = record.AppendText(dst, h.Device)
	dst = record.AppendCount(record.AppendCount(dst, h.FirstSeq), h.LastSeq-h.FirstSeq)
	dst = record.AppendSpan(record.AppendCount(dst, h.Events), h.EventSpan, 0)
	ownOrigins := 0
	if h.ownOrigins {
		ownOrigins = 1
	}
	for _, n := range [...]int{ownOrigins, h.Weight, h.Size, h.rows.size, h.filter.size, len(h.Columns)} {
		dst = record.AppendCount(dst, n)
	}
	before := &Column{}
	for i := range h.Columns {
		c, has := &h.Columns[i], len(dst)
		dst = record.AppendCount(record.AppendText(append(dst, 0), c.Resource), c.body.size)
		if c.Type != before.Type {
			dst = record.AppendText(dst, c.Type)
			dst[has] |= hasType
		}
		if c.Units != before.Units {
			dst = record.AppendText(dst, c.Units)
			dst[has] |= hasUnits
		}
		if c.Count != h.Events || c.Span != h.EventSpan {
			dst = record.AppendSpan(record.AppendCount(dst, c.Count), c.Span, h.EventSpan.Start)
			dst[has] |= hasExtent
		}
		if withSummaries && len(c.summary) > 0 {
			dst = record.AppendText(dst, c.summary)
			dst[has] |= hasSummary
		}
		before = c
	}
	return dst
}

// ReadHeader takes a header off r. Check r.Err before using it.
func ReadHeader(r *record.Reader) *Header {
	h := &Header{Device: r.Text(), FirstSeq: r.Uint()}
	h.LastSeq = h.FirstSeq + r.Uint()
	h.Events, h.EventSpan = r.Count(MaxReadings), r.Span(0)
	h.ownOrigins, h.Weight, h.Size = r.Count(1) == 1, r.Count(math.MaxInt32/2), r.Count(math.MaxInt32/2)
	h.rows.size = r.Count(h.Size)
	h.filter.size = r.Count(h.Size - h.rows.size)
	h.Columns = make([]Column, r.Items())
	offset, before := h.rows.size, &Column{}
	for i := range h.Columns {
		c, has := &h.Columns[i], r.Count(2*hasSummary-1)
		c.Resource, c.body = r.Text(), section{offset, r.Count(h.Size - h.filter.size - offset)}
		c.Type, c.Units, c.Count, c.Span = before.Type, before.Units, h.Events, h.EventSpan
		if has&hasType != 0 {
			c.Type = r.Text()
		}
		if has&hasUnits != 0 {
			c.Units = r.Text()
		}
		if has&hasExtent != 0 {
			c.Count, c.Span = r.Count(MaxReadings), r.Span(h.EventSpan.Start)
		}
		if has&hasSummary != 0 {
			c.summary = r.Bytes()
		}
		r.Require(c.Count > 0 && c.Count <= MaxReadings-h.Readings)
		offset, h.Readings, before = c.body.end(), h.Readings+c.Count, c
	}
	h.filter.offset = offset
	r.Require(h.Events > 0 && h.Events <= h.Readings)
	return h
}

// Agrees returns an error unless both headers describe the same events,
// however the blocks are packed. h may have a summary that o does without.
func (h *Header) Agrees(o *Header) error {
	sameColumns := slices.EqualFunc(h.Columns, o.Columns, func(a, b Column) bool {
		return a.Resource == b.Resource && a.Type == b.Type && a.Units == b.Units && a.Count == b.Count &&
			a.Span == b.Span && (b.summary == nil || bytes.Equal(a.summary, b.summary))
	})
	if !sameColumns || h.Events != o.Events || h.EventSpan != o.EventSpan || h.FirstSeq != o.FirstSeq ||
		h.LastSeq != o.LastSeq || h.ownOrigins != o.ownOrigins {
		return errors.New("the block's header differs from its events")
	}
	return nil
}
