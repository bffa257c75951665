package block

import (
	"slices"
	"strings"
	"unsafe"
)

// An Excerpt holds some neighbouring columns of a block in memory, and nothing of the others. It never changes.
type Excerpt struct {
	Header // with only those columns
	rows   eventRows
	owners [][]int32 // see Block.ownersOf
	data   []byte    // the columns' sections
	bytes  int
}

// Excerpt reads the columns of the resources from first to last, of which the block must have one or more.
func (b *Block) Excerpt(first, last string) (*Excerpt, error) {
	from, _ := b.Find(first)
	to, found := b.Find(last)
	if found {
		to++
	}
	start := b.Columns[from].body.offset
	data, err := b.read(start, b.Columns[to-1].body.end()-start)
	if err != nil {
		return nil, err
	}
	e := &Excerpt{Header: *b.Header, rows: eventRows{origins: b.origins, seqs: b.seqs}, data: slices.Clone(data)}
	e.Device, e.Columns = "", slices.Clone(b.Columns[from:to])
	e.bytes = int(unsafe.Sizeof(*e)) + e.rows.origins.detach() + e.rows.seqs.detach() + len(data)
	before := &Column{}
	for i := range e.Columns {
		c := &e.Columns[i]
		c.Resource, c.summary = strings.Clone(c.Resource), slices.Clone(c.summary)
		c.Type, c.Units = cloneUnless(c.Type, before.Type), cloneUnless(c.Units, before.Units)
		before = c
		if owners := b.ownersOf(from + i); owners != nil {
			if e.owners == nil {
				e.owners = make([][]int32, len(e.Columns))
			}
			e.owners[i] = slices.Clone(owners)
			e.bytes += int(unsafe.Sizeof(owners)) + 4*len(owners)
		}
	}
	e.bytes += e.Header.Footprint()
	return e, nil
}

// cloneUnless returns a copy of text, or same if that is equal to it.
func cloneUnless(text, same string) string {
	if text == same {
		return same
	}
	return strings.Clone(text)
}

// Footprint estimates the memory that the excerpt holds.
func (e *Excerpt) Footprint() int { return e.bytes }

// Open returns a block whose column 0 is one of the excerpt's. It gives that column's points, and no events.
func (e *Excerpt) Open(index int) *Block {
	header := e.Header
	header.Columns = e.Columns[index : index+1]
	b := &Block{Header: &header, eventRows: &e.rows, body: body{read: e.read}, columns: make([]*column, 1)}
	b.owners = make([][]int32, 1)
	if e.owners != nil {
		b.owners[0] = e.owners[index]
	}
	return b
}

func (e *Excerpt) read(offset, size int) ([]byte, error) {
	return Bytes(e.data)(offset-e.Columns[0].body.offset, size)
}
