package block

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Parts narrows what Block.Decode reads. The zero value is everything.
type Parts struct {
	Columns      []bool // by column; nil for all
	NoEventIDs   bool
	NoReadingIDs bool
	// Reuse, unless nil, holds the events, which then last until its next use. Their strings stay valid.
	Reuse *Buffers
}

// Buffers spare a reader of many events most of its garbage.
type Buffers struct {
	events   []event.Event
	readings []event.Reading
	pointers []*event.Reading
	ids      []*string
	work     workspace
}

// renewed returns n zero values, in the buffer's memory if that is large enough.
func renewed[T any](buffer *[]T, n int) []T {
	if cap(*buffer) < n {
		*buffer = make([]T, n)
	} else {
		clear((*buffer)[:n])
	}
	return (*buffer)[:n]
}

func (p Parts) has(column int) bool { return p.Columns == nil || p.Columns[column] }

// workspace holds the buffers that the columns of one Decode share.
type workspace struct {
	values valueRows
	ints   []int64
	text   []byte // only ever appended to, as readings point into it
}

// Decode returns events [from, to) of the block. An event keeps its place
// even if none of its readings is in the chosen columns.
func (b *Block) Decode(from, to int, parts Parts) ([]event.Event, error) {
	buffers := parts.Reuse
	if buffers == nil {
		buffers = new(Buffers)
	}
	events := renewed(&buffers.events, to-from)
	err := b.decodeRows(events, from, to)
	if err != nil {
		return nil, err
	}
	firstRow, firstReading := b.rowsBefore(from)
	endRow, endReading := b.rowsBefore(to)
	total := 0
	for i := range b.Columns {
		if parts.has(i) {
			total += endRow[i] - firstRow[i]
		}
	}
	byColumn, pointers := make([][]*event.Reading, len(b.Columns)), renewed(&buffers.pointers, total)
	for i := range b.Columns {
		if parts.has(i) {
			byColumn[i], pointers = pointers[:0], pointers[endRow[i]-firstRow[i]:]
		}
	}

	readings, ids := renewed(&buffers.readings, total), renewed(&buffers.ids, endReading-firstReading)[:0]
	for i := range events {
		count := 0
		for _, index := range b.shape(from + i) {
			if !parts.has(int(index)) {
				ids = append(ids, nil)
				continue
			}
			r := &readings[count]
			r.Origin = events[i].Origin
			byColumn[index], ids = append(byColumn[index], r), append(ids, &r.ID)
			count++
		}
		events[i].Readings, readings = readings[:count:count], readings[count:]
	}

	work := &buffers.work
	work.text = make([]byte, 0, total*len("-2.350000e+01"))
	for i, rows := range byColumn {
		if len(rows) == 0 {
			continue
		}
		c, err := b.column(i)
		if err == nil {
			err = c.fill(work, firstRow[i], rows)
		}
		if err != nil {
			return nil, err
		}
	}
	if !parts.NoEventIDs {
		targets := make([]*string, len(events))
		for i := range events {
			targets[i] = &events[i].ID
		}
		err = b.eventIDs.fill(b.read, from, targets)
	}
	if err == nil && !parts.NoReadingIDs {
		err = b.readingIDs.fill(b.read, firstReading, ids)
	}
	return events, err
}

// decodeRows fills in events [from, to), without ids or readings.
func (b *Block) decodeRows(events []event.Event, from, to int) error {
	numbers := b.origins.slice(nil, from, to)
	for i, distance := range numbers {
		events[i].Device, events[i].Origin = b.Device, b.EventSpan.Start+distance
	}
	for i, distance := range b.seqs.slice(numbers, from, to) {
		events[i].Seq = b.FirstSeq + uint64(distance)
	}
	for i, milliseconds := range b.received.slice(numbers, from, to) {
		events[i].Received = milliseconds * int64(time.Millisecond)
	}
	var texts []string
	for f, field := range eventFields {
		var err error
		if texts, err = b.fields[f].slice(texts, from, to); err != nil {
			return err
		}
		for i, text := range texts {
			*field(&events[i]) = text
		}
	}
	return nil
}
