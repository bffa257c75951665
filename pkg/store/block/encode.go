package block

import (
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// leastSummarised is the shortest column that is worth statistics in the header.
const leastSummarised = 16

// Encoder makes blocks, reusing its buffers: a body is valid until the next call.
// It is not safe for concurrent use.
type Encoder struct {
	// DropReadingIDs leaves the readings' ids out.
	DropReadingIDs bool

	draft  draft
	body   []byte
	sorted []*columnRows
	values valueEncoder
	texts  []string
	points Points
}

// Small makes a block with no statistics and no id filter. events are of one
// device, each with a reading, and get sorted.
func (e *Encoder) Small(events []*event.Event) (*Header, []byte) { return e.encode(events, false) }

// Large is Small with statistics for each column and a filter of event ids.
func (e *Encoder) Large(events []*event.Event) (*Header, []byte, error) {
	h, body := e.encode(events, true)
	return h, body, e.Summarise(h, body)
}

func (e *Encoder) encode(events []*event.Event, withFilter bool) (*Header, []byte) {
	e.draft.begin(events[0].Device, e.DropReadingIDs)
	defer e.draft.empty()
	e.draft.addEvents(events)
	return e.pack(withFilter)
}

// Summarise gives the columns of a block's header their statistics, in place of any that they had.
// If the body cannot be read, the columns from there on have none.
func (e *Encoder) Summarise(h *Header, body []byte) error {
	for i := range h.Columns {
		h.Columns[i].summary = nil
	}
	b, err := Open(h, Bytes(body))
	if err != nil {
		return err
	}
	for i := range h.Columns {
		c := &h.Columns[i]
		mixed, err := b.MixesUnits(i)
		if err != nil {
			return err
		}
		if mixed || c.Count < leastSummarised {
			continue
		}
		if err := b.Points(i, &e.points); err != nil {
			return err
		}
		c.summary = appendStatistics(nil, &e.points)
	}
	return nil
}

// pack writes out the draft, and spoils it.
func (e *Encoder) pack(withFilter bool) (*Header, []byte) {
	d := &e.draft
	h := d.header
	h.Events, h.Readings = len(d.origins), len(d.readingIDs.forms)
	h.EventSpan = event.Span{Start: d.origins[0], End: d.origins[h.Events-1]}
	h.FirstSeq, h.LastSeq = uint64(slices.Min(d.seqs)), uint64(slices.Max(d.seqs))
	e.sorted = append(e.sorted[:0], d.columns...)
	slices.SortFunc(e.sorted, func(a, b *columnRows) int { return strings.Compare(a.Resource, b.Resource) })
	for rank, rows := range e.sorted {
		rows.rank = rank
	}

	body := d.appendRows(e.body[:0])
	h.rows.size = len(body)
	h.Columns = make([]Column, len(e.sorted))
	for i, rows := range e.sorted {
		start := len(body)
		body = e.appendColumn(body, rows)
		h.Columns[i] = rows.Column
		h.Columns[i].Count, h.Columns[i].body = len(rows.values), section{start, len(body) - start}
	}
	h.filter.offset = len(body)
	if withFilter {
		body = d.eventIDs.appendFilter(body)
	}
	h.filter.size = len(body) - h.filter.offset
	body = append(append(body, d.eventIDs.uuids...), d.readingIDs.uuids...)
	h.Size = len(body)

	if e.body = body; cap(body) > 1<<20 { // grown for an image
		e.body = nil
	}
	return h, body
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
func (d *draft) appendRows(dst []byte) []byte {
	for i := range d.origins {
		d.origins[i] -= d.header.EventSpan.Start
		d.seqs[i] -= int64(d.header.FirstSeq)
	}
	dst = appendInts(appendInts(appendInts(dst, d.origins), d.seqs), d.received)
	for _, texts := range d.fields {
		dst = appendTexts(dst, texts)
	}
	dst = record.AppendCount(dst, len(d.shapes))
	for _, shape := range d.shapes {
		dst = record.AppendCount(dst, len(shape))
		for _, index := range shape {
			dst = record.AppendCount(dst, d.columns[index].rank)
		}
	}
	return d.readingIDs.appendForms(d.eventIDs.appendForms(appendInts(dst, d.shapeOf)))
}

// appendColumn writes a column's section.
func (e *Encoder) appendColumn(dst []byte, rows *columnRows) []byte {
	implied := [fieldCount]string{fieldType: rows.Type, fieldUnits: rows.Units}
	present := 0
	for i := range rows.runs {
		for field, text := range &rows.runs[i].fields {
			if text != implied[field] {
				present |= 1 << field
			}
		}
	}
	dst = e.values.append(appendInts(record.AppendCount(dst, present), rows.offsets), rows.values)
	for field := range fieldCount {
		if present&(1<<field) == 0 {
			continue
		}
		for i := range rows.runs {
			for range rows.runs[i].count {
				e.texts = append(e.texts, rows.runs[i].fields[field])
			}
		}
		dst = appendTexts(dst, e.texts)
		e.texts = emptied(e.texts)
	}
	return dst
}
