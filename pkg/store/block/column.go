package block

import (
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

// column is a column's section, read.
type column struct {
	*Column
	offsets ints
	values  values
	fields  *[fieldCount]*texts // nil if no field has a vector

	times []int64 // see Block.Times
	order []int32 // the row behind each of times; nil if they are in row order
}

func (b *Block) column(index int) (*column, error) {
	if b.columns[index] != nil {
		return b.columns[index], nil
	}
	data, err := b.read(b.Columns[index].body.offset, b.Columns[index].body.size)
	if err != nil {
		return nil, err
	}
	return b.readColumn(index, data)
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
		start := b.Columns[first].body.offset
		data, err := b.read(start, b.Columns[end-1].body.end()-start)
		for ; first < end && err == nil; first++ {
			body := b.Columns[first].body
			_, err = b.readColumn(first, data[body.offset-start:body.end()-start])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Block) readColumn(index int, data []byte) (*column, error) {
	c := &column{Column: &b.Columns[index]}
	if err := c.parse(data); err != nil {
		return nil, err
	}
	b.columns[index] = c
	return c, nil
}

func (c *column) parse(data []byte) error {
	r := record.NewReader(data)
	present := r.Count(1<<fieldCount - 1)
	c.offsets, c.values = readInts(&r, c.Count), readValues(&r, c.Count)
	if present != 0 {
		c.fields = new([fieldCount]*texts)
		for field := range fieldCount {
			if present&(1<<field) != 0 {
				c.fields[field] = new(readTexts(&r, c.Count))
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
	return c.fields[field].slice(nil, from, to)
}

// fill completes readings, which hold their events' origins, from the rows
// that start at from. Numbers are written out at the end of work.text.
func (c *column) fill(work *workspace, from int, readings []*event.Reading) error {
	to := from + len(readings)
	if err := c.values.unpack(&work.values, from, to); err != nil {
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
