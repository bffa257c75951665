package block

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Source returns size bytes of a block's body. They must never change.
type Source func(offset, size int) ([]byte, error)

// Bytes is the Source of a body that is in memory.
func Bytes(body []byte) Source {
	return func(offset, size int) ([]byte, error) {
		if offset+size > len(body) {
			return nil, record.ErrMalformed
		}
		return body[offset : offset+size], nil
	}
}

// Block reads a block, fetching each section when it is first needed. It is not safe
// for concurrent use, but what it returns never changes, and outlives it.
type Block struct {
	*Header
	*eventRows
	body

	columns      []*column
	eventOrigins []int64
	owners       [][]int32
	searched     stretch // the last one found
}

// eventRows is the section that describes a block's events, parsed. It never changes.
type eventRows struct {
	origins, seqs, received ints
	fields                  [len(eventFields)]texts
	shapes                  [][]int32 // lists of columns
	shapeOf                 []int64   // for each event; nil if there is one shape
	eventIDs, readingIDs    ids
	originMarks             []int64 // the pageFirsts of origins, in rows that are cached
}

// Open reads the section that describes the block's events.
func Open(h *Header, read Source) (*Block, error) { return OpenCached(h, read, nil) }

// OpenCached is Open for a block whose readers share what they have decoded. cache may be nil.
func OpenCached(h *Header, read Source, cache Cache) (*Block, error) {
	b := &Block{Header: h, body: body{read: read, cache: cache}, columns: make([]*column, len(h.Columns))}
	var err error
	b.eventRows, err = fromCache(&b.body, cachedRows, h.rows, b.readRows)
	return b, err
}

func (b *Block) readRows() (rows *eventRows, bytes int, err error) {
	data, err := b.read(b.rows.offset, b.rows.size)
	if err != nil {
		return nil, 0, err
	}
	r := record.NewReader(data)
	b.eventRows = &eventRows{}
	b.origins, b.seqs, b.received = readInts(&r, b.Events), readInts(&r, b.Events), readInts(&r, b.Events)
	for i := range b.fields {
		b.fields[i] = readTexts(&r, b.Events, b.rows)
	}
	b.readShapes(&r)
	b.eventIDs = readIDs(&r, b.Events, b.rows, b.filter.end())
	b.readingIDs = readIDs(&r, b.Readings, b.rows, b.eventIDs.uuids.end())
	r.Require(b.readingIDs.uuids.end() == b.Size)
	if r.Err() == nil {
		counts, _ := b.rowsBefore(make([]int, fewColumns), b.Events)
		r.Require(slices.EqualFunc(counts, b.Columns, func(n int, c Column) bool { return n == c.Count }))
	}
	if r.Err() == nil && b.cache != nil {
		bytes = b.shrink(b.rows)
	}
	return b.eventRows, bytes, r.Err()
}

// shrink prepares the rows for a cache, and returns the memory that they hold.
func (e *eventRows) shrink(s section) int {
	all := vectors{
		ints:  []*ints{&e.origins, &e.seqs, &e.received, &e.eventIDs.forms, &e.readingIDs.forms},
		texts: []*texts{&e.eventIDs.texts, &e.readingIDs.texts},
	}
	for i := range e.fields {
		all.texts = append(all.texts, &e.fields[i])
	}
	e.originMarks = e.origins.pageFirsts()
	bytes := int(unsafe.Sizeof(*e)) + 8*(len(e.shapeOf)+len(e.originMarks)) + all.shrink(s)
	for _, shape := range e.shapes {
		bytes += int(unsafe.Sizeof(shape)) + 4*len(shape)
	}
	return bytes
}

func (b *Block) readShapes(r *record.Reader) {
	b.shapes = make([][]int32, r.Items())
	for i := range b.shapes {
		b.shapes[i] = make([]int32, r.Items())
		for j := range b.shapes[i] {
			b.shapes[i][j] = int32(r.Count(len(b.Columns) - 1))
		}
	}
	shapeOf := readInts(r, b.Events)
	if len(b.shapes) != 1 {
		b.shapeOf = shapeOf.slice(nil, 0, b.Events)
		r.Require(slices.Min(b.shapeOf) >= 0 && slices.Max(b.shapeOf) < int64(len(b.shapes)))
	}
}

// shape lists the column of each of an event's readings.
func (b *Block) shape(index int) []int32 {
	if b.shapeOf == nil {
		return b.shapes[0]
	}
	return b.shapes[b.shapeOf[index]]
}

// rowsBefore counts the readings of the first n events, in each column and in all. rows is in buffer if it fits there.
func (b *Block) rowsBefore(buffer []int, n int) (rows []int, total int) {
	uses := []int{n}
	if b.shapeOf != nil {
		uses = make([]int, len(b.shapes))
		for _, shape := range b.shapeOf[:n] {
			uses[shape]++
		}
	}
	rows = sized(buffer, len(b.Columns))
	clear(rows)
	for shape, count := range uses {
		for _, index := range b.shapes[shape] {
			rows[index] += count
			total += count
		}
	}
	return rows, total
}

// fewColumns is how many columns have their row counts on the stack.
const fewColumns = 32

// Origins returns the events' origins, which ascend. Callers must not change them.
func (b *Block) Origins() []int64 {
	if b.eventOrigins == nil {
		b.eventOrigins = b.origins.raised(nil, 0, b.Events, b.EventSpan.Start)
	}
	return b.eventOrigins
}

// EventsIn returns the stretch of events whose origins lie in span. Unlike Origins, it decodes little.
func (b *Block) EventsIn(span event.Span) (from, to int) {
	if !span.Overlaps(b.EventSpan) {
		return 0, 0
	}
	if last := b.searched; last.to > 0 && last.span == span {
		return last.from, last.to
	}
	from, to = 0, b.Events
	if span.Start > b.EventSpan.Start {
		from = b.origins.search(uint64(span.Start-b.EventSpan.Start), b.originMarks)
	}
	if span.End < b.EventSpan.End {
		to = b.origins.search(uint64(span.End-b.EventSpan.Start)+1, b.originMarks)
	}
	b.searched = stretch{span, from, to}
	return from, to
}

// stretch is the events [from, to) that lie in a span.
type stretch struct {
	span     event.Span
	from, to int
}

func (b *Block) origin(index int) int64 {
	switch index {
	case 0:
		return b.EventSpan.Start
	case b.Events - 1:
		return b.EventSpan.End
	}
	var one [1]int64
	return b.EventSpan.Start + b.origins.slice(one[:], index, index+1)[0]
}

// Seqs returns the commit sequence of events [from, to).
func (b *Block) Seqs(from, to int) []uint64 {
	seqs := make([]uint64, to-from)
	for i, distance := range b.seqs.slice(nil, from, to) {
		seqs[i] = b.FirstSeq + uint64(distance)
	}
	return seqs
}

// EventIDs returns the ids of events [from, to).
func (b *Block) EventIDs(from, to int) ([]string, error) {
	list, targets := make([]string, to-from), make([]*string, to-from)
	for i := range list {
		targets[i] = &list[i]
	}
	return list, b.eventIDs.fill(new(workspace), &b.body, from, targets)
}

// MayHold reports false if the block surely has no event with this id. It reads only
// the filter or, in a small block, the UUIDs.
func (h *Header) MayHold(read Source, id string) (bool, error) {
	if h.filter.size == 0 {
		raw, isUUID := parseUUID(id)
		if !isUUID {
			return true, nil
		}
		uuids, err := read(h.filter.end(), min(h.Events*uuidBytes, h.Size-h.filter.end()))
		return bytes.Contains(uuids, raw[:]), err
	}
	data, err := read(h.filter.offset, h.filter.size)
	return err == nil && idFilter.Contains(data, filterKey(id)), err
}
