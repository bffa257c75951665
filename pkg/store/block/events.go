package block

import (
	"errors"
	"sync"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Parts narrows what Block.Decode reads. The zero value is everything.
type Parts struct {
	Columns      []bool // by column; nil for all
	NoEventIDs   bool
	NoReadingIDs bool
}

func (p Parts) has(column int) bool { return p.Columns == nil || p.Columns[column] }

// workspaces are private to Decode. A list across devices calls it for every few rows, and they save it most of its allocations.
var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Decode returns events [from, to) of the block. An event keeps its place
// even if none of its readings is in the chosen columns.
func (b *Block) Decode(from, to int, parts Parts) ([]event.Event, error) {
	work := workspaces.Get().(*workspace)
	defer workspaces.Put(work)
	defer work.forget()
	events := make([]event.Event, to-from)
	if err := errors.Join(b.decodeRows(work, events, from, to), b.load(parts)); err != nil {
		return nil, err
	}
	firstRow, firstReading := b.rowsBefore(make([]int, fewColumns), from)
	endRow, endReading := b.rowsBefore(make([]int, fewColumns), to)
	total := 0
	for i := range b.Columns {
		if parts.has(i) {
			total += endRow[i] - firstRow[i]
		}
	}
	work.byColumn, work.pointers, work.ids = sized(work.byColumn, len(b.Columns)), sized(work.pointers, total), sized(work.ids, max(endReading-firstReading, to-from))
	byColumn, pointers := work.byColumn, work.pointers
	for i := range b.Columns {
		if byColumn[i] = pointers[:0]; parts.has(i) {
			pointers = pointers[endRow[i]-firstRow[i]:]
		}
	}

	readings, ids := make([]event.Reading, total), work.ids[:0]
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

	text := total*len("-2.350000e+01") + longestNumber
	if !parts.NoReadingIDs && b.readingIDs.uuids.size > 0 {
		text += total * uuidLength
	}
	if !parts.NoEventIDs {
		text += len(events) * uuidLength
	}
	work.reserve(text)
	var err error
	for i := 0; i < len(byColumn) && err == nil; i++ {
		if len(byColumn[i]) > 0 {
			err = b.columns[i].fill(work, firstRow[i], byColumn[i])
		}
	}
	if err == nil && !parts.NoReadingIDs {
		err = b.readingIDs.fill(work, &b.body, firstReading, ids)
	}
	if err == nil && !parts.NoEventIDs {
		ids = ids[:0]
		for i := range events {
			ids = append(ids, &events[i].ID)
		}
		err = b.eventIDs.fill(work, &b.body, from, ids)
	}
	return events, err
}

// decodeRows fills in events [from, to), without ids or readings.
func (b *Block) decodeRows(work *workspace, events []event.Event, from, to int) (err error) {
	work.ints = b.origins.slice(work.ints, from, to)
	numbers := work.ints
	for i, distance := range numbers {
		events[i].Device, events[i].Origin = b.Device, b.EventSpan.Start+distance
	}
	for i, distance := range b.seqs.slice(numbers, from, to) {
		events[i].Seq = b.FirstSeq + uint64(distance)
	}
	for i, milliseconds := range b.received.slice(numbers, from, to) {
		events[i].Received = milliseconds * int64(time.Millisecond)
	}
	for f, field := range eventFields {
		if work.texts, err = b.fields[f].slice(&b.body, work.texts, from, to); err != nil {
			return err
		}
		for i, text := range work.texts {
			*field(&events[i]) = text
		}
	}
	return nil
}
