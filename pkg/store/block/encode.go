package block

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// leastSummarised is the shortest column that is worth statistics in the header.
const leastSummarised = 16

// Encoder makes blocks, reusing its buffers. It is not safe for concurrent use.
type Encoder struct {
	// DropReadingIDs leaves the readings' ids out.
	DropReadingIDs bool

	body    []byte
	columns []*columnRows // in order of first sight; the ones past len are spare
	byName  map[string]int
	shapes  [][]int // the distinct lists of columns that events have
	byKey   map[string]int
	shapeOf []int64

	values               valueEncoder
	eventIDs, readingIDs idEncoder
	ints                 []int64
	texts                []string
}

// Small makes a block with no statistics and no id filter. events are of one
// device, each with a reading, and get sorted. The body is valid until the
// next call.
func (e *Encoder) Small(events []*event.Event) (*Header, []byte) { return e.encode(events, false) }

// Large is Small with statistics for each column and a filter of event ids.
func (e *Encoder) Large(events []*event.Event) (*Header, []byte, error) {
	h, body := e.encode(events, true)
	b, err := Open(h, Bytes(body))
	if err != nil {
		return nil, nil, err
	}
	var points Points
	for i := range h.Columns {
		if c := &h.Columns[i]; c.Count >= leastSummarised {
			if err := b.Points(i, &points); err != nil {
				return nil, nil, err
			}
			c.summary = appendStatistics(nil, &points)
		}
	}
	return h, body, nil
}

func (e *Encoder) encode(events []*event.Event, withFilter bool) (*Header, []byte) {
	slices.SortFunc(events, func(a, b *event.Event) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Seq, b.Seq))
	})
	h := e.gather(events)
	sorted := slices.SortedFunc(slices.Values(e.columns), func(a, b *columnRows) int {
		return strings.Compare(a.resource, b.resource)
	})
	for rank, rows := range sorted {
		rows.rank = rank
	}

	body := e.appendRows(e.body[:0], h, events)
	h.rows.size = len(body)
	h.Columns = make([]Column, len(sorted))
	for i, rows := range sorted {
		body, h.Columns[i] = e.appendColumn(body, rows)
		clear(rows.readings)
		rows.resource = ""
	}
	h.filter.offset = len(body)
	if withFilter {
		body = e.eventIDs.appendFilter(body)
	}
	h.filter.size = len(body) - h.filter.offset
	body = append(append(body, e.eventIDs.uuids...), e.readingIDs.uuids...)
	h.Size = len(body)

	// Keep nothing that would pin a message, or a buffer grown for an image.
	clear(e.byName)
	if e.body = body; cap(body) > 1<<20 {
		e.body = nil
	}
	return h, body
}

// gather deals the readings out to their columns and starts the header.
func (e *Encoder) gather(events []*event.Event) *Header {
	if e.byName == nil {
		e.byName, e.byKey = map[string]int{}, map[string]int{}
	}
	clear(e.byKey)
	e.columns, e.shapes, e.shapeOf = e.columns[:0], e.shapes[:0], e.shapeOf[:0]
	e.eventIDs.reset()
	e.readingIDs.reset()
	h := &Header{
		Device: events[0].Device, Events: len(events), FirstSeq: events[0].Seq,
		EventSpan: event.Span{Start: events[0].Origin, End: events[len(events)-1].Origin},
	}
	shape := -1
	for _, ev := range events {
		h.FirstSeq, h.LastSeq = min(h.FirstSeq, ev.Seq), max(h.LastSeq, ev.Seq)
		h.Readings, h.Weight = h.Readings+len(ev.Readings), h.Weight+ev.Size()
		if shape < 0 || !e.hasShape(ev, e.shapes[shape]) {
			shape = e.findShape(ev)
		}
		e.shapeOf = append(e.shapeOf, int64(shape))
		e.eventIDs.add(ev.ID)
		for i, index := range e.shapes[shape] {
			r, rows := &ev.Readings[i], e.columns[index]
			rows.readings, rows.offsets = append(rows.readings, r), append(rows.offsets, r.Origin-ev.Origin)
			h.ownOrigins = h.ownOrigins || r.Origin != ev.Origin
			if e.DropReadingIDs {
				e.readingIDs.add("")
			} else {
				e.readingIDs.add(r.ID)
			}
		}
	}
	return h
}

func (e *Encoder) hasShape(ev *event.Event, shape []int) bool {
	if len(shape) != len(ev.Readings) {
		return false
	}
	for i, index := range shape {
		if ev.Readings[i].Resource != e.columns[index].resource {
			return false
		}
	}
	return true
}

func (e *Encoder) findShape(ev *event.Event) int {
	shape := make([]int, len(ev.Readings))
	key := make([]byte, 0, 64)
	for i := range ev.Readings {
		shape[i] = e.findColumn(ev.Readings[i].Resource)
		key = binary.AppendUvarint(key, uint64(shape[i]))
	}
	index, ok := e.byKey[string(key)]
	if !ok {
		index = len(e.shapes)
		e.byKey[string(key)], e.shapes = index, append(e.shapes, shape)
	}
	return index
}

func (e *Encoder) findColumn(resource string) int {
	index, ok := e.byName[resource]
	if ok {
		return index
	}
	index = len(e.columns)
	e.byName[resource], e.columns = index, slices.Grow(e.columns, 1)[:index+1]
	if e.columns[index] == nil {
		e.columns[index] = &columnRows{}
	}
	rows := e.columns[index]
	rows.resource, rows.readings, rows.offsets = resource, rows.readings[:0], rows.offsets[:0]
	return index
}

// eventFields are the text fields of an event besides its id and device, in stored order.
var eventFields = [...]func(*event.Event) *string{
	func(e *event.Event) *string { return &e.Profile },
	func(e *event.Event) *string { return &e.Source },
	func(e *event.Event) *string { return &e.Tags },
	func(e *event.Event) *string { return &e.Extra },
	func(e *event.Event) *string { return &e.Archived },
}

// appendRows writes the section that describes the events themselves.
func (e *Encoder) appendRows(dst []byte, h *Header, events []*event.Event) []byte {
	appendEach := func(value func(*event.Event) int64) {
		e.ints = sized(e.ints, len(events))
		for i, ev := range events {
			e.ints[i] = value(ev)
		}
		dst = appendInts(dst, e.ints)
	}
	appendEach(func(ev *event.Event) int64 { return ev.Origin - h.EventSpan.Start })
	appendEach(func(ev *event.Event) int64 { return int64(ev.Seq - h.FirstSeq) })
	appendEach(func(ev *event.Event) int64 { return ev.Received / int64(time.Millisecond) })
	for _, field := range eventFields {
		dst = appendTextsOf(e, dst, events, func(ev *event.Event) string { return *field(ev) })
	}
	dst = record.AppendCount(dst, len(e.shapes))
	for _, shape := range e.shapes {
		dst = record.AppendCount(dst, len(shape))
		for _, index := range shape {
			dst = record.AppendCount(dst, e.columns[index].rank)
		}
	}
	return e.readingIDs.appendForms(e.eventIDs.appendForms(appendInts(dst, e.shapeOf)))
}

func appendTextsOf[T any](e *Encoder, dst []byte, rows []T, text func(T) string) []byte {
	e.texts = sized(e.texts, len(rows))
	for i, row := range rows {
		e.texts[i] = text(row)
	}
	defer clear(e.texts)
	return appendTexts(dst, e.texts)
}
