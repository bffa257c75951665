package block

import (
	"unsafe"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// The text fields of a reading besides its id, resource and value. A column
// has a vector for one only if some row differs from what the header implies.
const (
	fieldType = iota
	fieldUnits
	fieldFlags
	fieldTags
	fieldMediaType
	fieldDevice
	fieldProfile
	fieldExtra
	fieldOriginal
	fieldCount
)

func fieldsOf(r *event.Reading) [fieldCount]*string {
	return [...]*string{&r.Type, &r.Units, &r.Flags, &r.Tags, &r.MediaType, &r.Device, &r.Profile, &r.Extra, &r.Original}
}

// columnVectors is a column's section, parsed. It never changes.
type columnVectors struct {
	offsets ints
	values  values
	fields  *[fieldCount]*texts // nil if no field has a vector
}

// column is one reader's way to a column.
type column struct {
	*Column
	*columnVectors
	source *body

	times []int64 // see Block.Times
	order []int32 // the row behind each of times; nil if they are in row order
}

func (b *Block) column(index int) (*column, error) {
	var err error
	if b.columns[index] == nil {
		err = b.loadColumns(index, index+1)
	}
	return b.columns[index], err
}

// load reads the chosen columns, and neighbours in one go.
func (b *Block) load(parts Parts) error {
	for first := 0; first < len(b.Columns); first++ {
		end := first
		for end < len(b.Columns) && parts.has(end) && b.columns[end] == nil {
			end++
		}
		if end == first {
			continue
		}
		if err := b.loadColumns(first, end); err != nil {
			return err
		}
		first = end - 1
	}
	return nil
}

// loadColumns reads columns [first, end).
func (b *Block) loadColumns(first, end int) error {
	headers := b.Columns[first:end]
	stored := section{offset: headers[0].body.offset}
	stored.size = headers[len(headers)-1].body.end() - stored.offset
	parsed, err := fromCache(&b.body, cachedColumns, stored, func() (*[]columnVectors, int, error) {
		return b.readColumns(headers, stored)
	})
	if err != nil {
		return err
	}
	columns := make([]column, len(headers))
	for i := range columns {
		columns[i] = column{Column: &headers[i], columnVectors: &(*parsed)[i], source: &b.body}
		b.columns[first+i] = &columns[i]
	}
	return nil
}

func (b *Block) readColumns(headers []Column, stored section) (_ *[]columnVectors, bytes int, err error) {
	data, err := b.read(stored.offset, stored.size)
	if err != nil {
		return nil, 0, err
	}
	parsed := make([]columnVectors, len(headers))
	for i := range headers {
		own := headers[i].body
		if err := parsed[i].parse(&headers[i], data[own.offset-stored.offset:][:own.size]); err != nil {
			return nil, 0, err
		}
	}
	if b.cache != nil {
		bytes = shrinkColumns(parsed, stored)
	}
	return &parsed, bytes, nil
}

// shrinkColumns prepares columns for a cache, and returns the memory that they hold.
func shrinkColumns(columns []columnVectors, stored section) (bytes int) {
	all := vectors{make([]*ints, 0, 3*len(columns)), make([]*texts, 0, len(columns))}
	for i := range columns {
		c := &columns[i]
		bytes += int(unsafe.Sizeof(*c))
		all.ints = append(all.ints, &c.offsets, &c.values.styles, &c.values.mantissas)
		all.texts = append(all.texts, &c.values.verbatim)
		for field := 0; c.fields != nil && field < fieldCount; field++ {
			if c.fields[field] != nil {
				all.texts = append(all.texts, c.fields[field])
			}
		}
	}
	return bytes + all.shrink(stored)
}

func (c *columnVectors) parse(header *Column, data []byte) error {
	r := record.NewReader(data)
	present := r.Count(1<<fieldCount - 1)
	c.offsets, c.values = readInts(&r, header.Count), readValues(&r, header.Count, header.body)
	if present != 0 {
		c.fields = new([fieldCount]*texts)
		for field := range fieldCount {
			if present&(1<<field) != 0 {
				c.fields[field] = new(readTexts(&r, header.Count, header.body))
			}
		}
	}
	return r.Err()
}

// field returns rows [from, to) of a text field, or nil if it has no vector.
func (c *column) field(field, from, to int) ([]string, error) {
	if c.fields == nil || c.fields[field] == nil {
		return nil, nil
	}
	return c.fields[field].slice(c.source, nil, from, to)
}

// fill completes readings, which hold their events' origins, from the rows
// that start at from. Numbers are written out at the end of work.text.
func (c *column) fill(work *workspace, from int, readings []*event.Reading) error {
	to := from + len(readings)
	if err := c.values.unpack(c.source, &work.values, from, to); err != nil {
		return err
	}
	work.ints = c.offsets.slice(work.ints, from, to)
	verbatim := work.values.verbatim
	for i, r := range readings {
		r.Resource, r.Type, r.Units = c.Resource, c.Type, c.Units
		r.Origin += work.ints[i]
		if style := work.values.styles[i]; style < styleBool {
			r.Kind, r.Value, verbatim = event.Kind(style), verbatim[0], verbatim[1:]
		} else {
			r.Value = work.write(&c.values, style, work.values.mantissas[i])
		}
	}
	for field := 0; field < fieldCount && c.fields != nil; field++ {
		texts, err := c.field(field, from, to)
		if err != nil {
			return err
		}
		for i, text := range texts {
			*fieldsOf(readings[i])[field] = text
		}
	}
	return nil
}
