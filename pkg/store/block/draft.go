package block

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// A draft is a block's content, dealt out to columns and not yet packed. It is
// filled in order of origin, and is reused.
type draft struct {
	header       *Header
	noReadingIDs bool

	// These have an entry for each event.
	origins, seqs, received, shapeOf []int64
	fields                           [len(eventFields)][]string

	eventIDs, readingIDs idEncoder
	columns              []*columnRows // in order of first sight; the ones past len are spare
	byName               map[string]int
	shapes               [][]int // the distinct lists of columns that events have
	byKey                map[string]int
	shape                []int  // scratch
	key                  []byte // scratch
}

// columnRows is one resource's readings on their way into a block.
type columnRows struct {
	Column
	values  []value
	offsets []int64 // each reading's origin less its event's
	runs    []fieldRun
	rank    int // place among the columns, by name
}

// value is a reading's value.
type value struct {
	Kind  event.Kind
	Value string
}

// fieldRun is some readings in a row whose text fields are the same.
type fieldRun struct {
	fields [fieldCount]string
	count  int
}

func (c *columnRows) addFields(fields *[fieldCount]string, count int) {
	if last := len(c.runs) - 1; last >= 0 && c.runs[last].fields == *fields {
		c.runs[last].count += count
	} else {
		c.runs = append(c.runs, fieldRun{*fields, count})
	}
}

// cover takes in readings of that span, the newest of which has that type and those units.
func (c *columnRows) cover(span event.Span, valueType, units string) {
	if span.End >= c.Span.End {
		c.Type, c.Units = valueType, units
	}
	c.Span = c.Span.Union(span)
}

func (d *draft) begin(device string, noReadingIDs bool) {
	if d.byName == nil {
		d.byName, d.byKey = map[string]int{}, map[string]int{}
	}
	d.header, d.noReadingIDs = &Header{Device: device}, noReadingIDs
}

// empty keeps nothing that would pin a message.
func (d *draft) empty() {
	for _, c := range d.columns {
		*c = columnRows{values: emptied(c.values), offsets: c.offsets[:0], runs: emptied(c.runs)}
	}
	for i := range d.fields {
		d.fields[i] = emptied(d.fields[i])
	}
	d.origins, d.seqs, d.received, d.shapeOf = d.origins[:0], d.seqs[:0], d.received[:0], d.shapeOf[:0]
	d.header, d.columns, d.shapes = nil, d.columns[:0], d.shapes[:0]
	d.eventIDs.reset()
	d.readingIDs.reset()
	clear(d.byName)
	clear(d.byKey)
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// addEvents sorts the events, which must come after all that the draft holds.
func (d *draft) addEvents(events []*event.Event) {
	slices.SortFunc(events, func(a, b *event.Event) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Seq, b.Seq))
	})
	shape := -1
	for _, e := range events {
		if shape < 0 || !d.hasShape(e, d.shapes[shape]) {
			shape = d.findShape(len(e.Readings), func(i int) string { return e.Readings[i].Resource })
		}
		d.origins, d.seqs = append(d.origins, e.Origin), append(d.seqs, int64(e.Seq))
		d.received, d.shapeOf = append(d.received, e.Received/int64(time.Millisecond)), append(d.shapeOf, int64(shape))
		for i, field := range eventFields {
			d.fields[i] = append(d.fields[i], *field(e))
		}
		d.eventIDs.add(e.ID)
		d.header.Weight += e.Size()
		for i, index := range d.shapes[shape] {
			d.addReading(d.columns[index], &e.Readings[i], e.Origin)
		}
	}
}

func (d *draft) addReading(c *columnRows, r *event.Reading, eventOrigin int64) {
	c.values, c.offsets = append(c.values, value{r.Kind, r.Value}), append(c.offsets, r.Origin-eventOrigin)
	c.cover(event.At(r.Origin), r.Type, r.Units)
	if last := len(c.runs) - 1; last >= 0 && r.IsPlain() && isPlain(&c.runs[last].fields, r.Type, r.Units) {
		c.runs[last].count++
	} else {
		var fields [fieldCount]string
		for i, text := range fieldsOf(r) {
			fields[i] = *text
		}
		c.addFields(&fields, 1)
	}
	d.header.ownOrigins = d.header.ownOrigins || r.Origin != eventOrigin
	if d.noReadingIDs {
		d.readingIDs.add("")
		d.header.Weight -= len(r.ID)
	} else {
		d.readingIDs.add(r.ID)
	}
}

// isPlain reports whether the fields are just that type and those units.
func isPlain(fields *[fieldCount]string, valueType, units string) bool {
	others := 0
	for _, text := range fields[fieldUnits+1:] {
		others |= len(text)
	}
	return others == 0 && fields[fieldType] == valueType && fields[fieldUnits] == units
}

func (d *draft) hasShape(e *event.Event, shape []int) bool {
	if len(shape) != len(e.Readings) {
		return false
	}
	for i, index := range shape {
		if e.Readings[i].Resource != d.columns[index].Resource {
			return false
		}
	}
	return true
}

// findShape returns the index of the shape of an event with these resources.
func (d *draft) findShape(readings int, resource func(int) string) int {
	d.shape, d.key = d.shape[:0], d.key[:0]
	for i := range readings {
		column := d.findColumn(resource(i))
		d.shape, d.key = append(d.shape, column), binary.AppendUvarint(d.key, uint64(column))
	}
	index, ok := d.byKey[string(d.key)]
	if !ok {
		index = len(d.shapes)
		d.byKey[string(d.key)], d.shapes = index, append(d.shapes, slices.Clone(d.shape))
	}
	return index
}

func (d *draft) findColumn(resource string) int {
	index, ok := d.byName[resource]
	if ok {
		return index
	}
	index = len(d.columns)
	d.byName[resource], d.columns = index, slices.Grow(d.columns, 1)[:index+1]
	if d.columns[index] == nil {
		d.columns[index] = &columnRows{}
	}
	d.columns[index].Column = Column{Resource: resource, Span: event.Never}
	return index
}
