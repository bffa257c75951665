package commitlog

import (
	"bytes"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Decoder reads entries into buffers that it reuses. The zero value is ready. It is not safe for concurrent use.
type Decoder struct {
	template event.Event
	outline  Outline
	rows     block.RowReader
	events   []event.Event
	readings []event.Reading
	pointers []*event.Event
}

// Outline says what an entry holds.
type Outline struct {
	// Header has a column for each reading of an event, in the order sent, so it may name a resource twice.
	// It describes no body.
	block.Header
	// Origins are the events', in commit order.
	Origins []int64
}

// Outline reads no id and no value. The outline is valid until the next call.
func (d *Decoder) Outline(e *Entry) (*Outline, error) {
	o := &d.outline
	o.Device, o.FirstSeq, o.LastSeq = e.Device, e.FirstSeq, e.LastSeq
	o.Events, o.Readings, o.Weight = e.Events, e.Readings, e.Weight
	o.EventSpan, o.Origins = event.Never, o.Origins[:0]
	if err := o.readColumns(e); err != nil {
		return nil, err
	}
	r, origin := record.NewReader(e.rows), e.firstOrigin
	for i := range e.Events {
		if i > 0 {
			r.Uint() // the sequence
			origin += r.Int()
		}
		o.Origins, o.EventSpan = append(o.Origins, origin), o.EventSpan.Union(event.At(origin))
		for j := 0; e.ownOrigins && j < len(o.Columns); j++ {
			o.Columns[j].Span = o.Columns[j].Span.Union(event.At(origin + r.Int()))
		}
	}
	for j := 0; !e.ownOrigins && j < len(o.Columns); j++ {
		o.Columns[j].Span = o.EventSpan
	}
	return o, r.Err()
}

// Span covers the origins of the entry's events and readings.
func (e *Entry) Span() (event.Span, error) {
	r, origin, span := record.NewReader(e.rows), e.firstOrigin, event.Never
	for i := range e.Events {
		if i > 0 {
			r.Uint() // the sequence
			origin += r.Int()
		}
		span = span.Union(event.At(origin))
		for j := 0; e.ownOrigins && j < e.Readings/e.Events; j++ {
			span = span.Union(event.At(origin + r.Int()))
		}
	}
	return span, r.Err()
}

// Events decodes entries, in their order. The events are valid until the next call or Reset, and their
// strings for good.
func (d *Decoder) Events(entries []Entry) ([]*event.Event, error) {
	d.Reset()
	events, readings := 0, 0
	for i := range entries {
		events, readings = events+entries[i].Events, readings+entries[i].Readings
	}
	d.events, d.readings = slices.Grow(d.events, events), slices.Grow(d.readings, readings)
	for i := range entries {
		e := &entries[i]
		if i == 0 || !bytes.Equal(e.template, entries[i-1].template) {
			if err := readTemplate(e.template, &d.template); err != nil {
				return nil, err
			}
		}
		if err := d.addEvents(e); err != nil {
			return nil, err
		}
	}
	for i := range d.events {
		d.pointers = append(d.pointers, &d.events[i])
	}
	return d.pointers, nil
}

func (d *Decoder) addEvents(entry *Entry) error {
	r := record.NewReader(entry.rows)
	first, seq, origin := len(d.events), entry.FirstSeq, entry.firstOrigin
	for i := range entry.Events {
		if i > 0 {
			seq += r.Uint()
			origin += r.Int()
		}
		d.events, d.readings = append(d.events, d.template), append(d.readings, d.template.Readings...)
		e := &d.events[len(d.events)-1]
		e.Device, e.Seq, e.Origin, e.Received = entry.Device, seq, origin, entry.Received
		e.Readings = slices.Clip(d.readings[len(d.readings)-len(e.Readings):])
		for j := range e.Readings {
			e.Readings[j].Origin = origin
			if entry.ownOrigins {
				e.Readings[j].Origin += r.Int()
			}
		}
	}
	for i := first; i < len(d.events); i++ {
		e := &d.events[i]
		e.ID = d.rows.ID(&r)
		for j := range e.Readings {
			d.rows.Value(&r, &e.Readings[j])
		}
	}
	r.Require(seq == entry.LastSeq && len(r.Rest()) == 0)
	return r.Err()
}

// Reset lets go of what the last events point to.
func (d *Decoder) Reset() {
	clear(d.events)
	clear(d.readings)
	clear(d.pointers)
	d.events, d.readings, d.pointers = d.events[:0], d.readings[:0], d.pointers[:0]
}
