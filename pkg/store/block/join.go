package block

import (
	"cmp"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Part is a block whose body is in memory, all Size bytes of it.
type Part struct {
	*Header
	Body []byte
}

// addParts sorts the parts. It copies them column by column, and decodes
// only those whose origins overlap, as their events have to be shuffled together.
func (d *draft) addParts(parts []Part) error {
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Compare(a.EventSpan.Start, b.EventSpan.Start) })
	var work workspace
	for len(parts) > 0 {
		count := 1
		for end := parts[0].EventSpan.End; count < len(parts) && parts[count].EventSpan.Start <= end; count++ {
			end = max(end, parts[count].EventSpan.End)
		}
		var err error
		if count == 1 {
			err = d.addPart(parts[0], &work)
		} else {
			err = d.addOverlapping(parts[:count])
		}
		if err != nil {
			return err
		}
		parts = parts[count:]
	}
	return nil
}

func (d *draft) addOverlapping(parts []Part) error {
	var events []*event.Event
	for _, part := range parts {
		b, err := Open(part.Header, Bytes(part.Body))
		if err != nil {
			return err
		}
		decoded, err := b.Decode(0, b.Events, Parts{})
		if err != nil {
			return err
		}
		for i := range decoded {
			events = append(events, &decoded[i])
		}
	}
	d.addEvents(events)
	return nil
}

func (d *draft) addPart(part Part, work *workspace) error {
	b, err := Open(part.Header, Bytes(part.Body))
	if err != nil {
		return err
	}
	d.header.Weight += b.Weight
	d.header.ownOrigins = d.header.ownOrigins || b.ownOrigins
	d.origins = b.origins.appendTo(d.origins, b.EventSpan.Start)
	d.seqs, d.received = b.seqs.appendTo(d.seqs, int64(b.FirstSeq)), b.received.appendTo(d.received, 0)
	for i := range d.fields {
		if d.fields[i], err = b.fields[i].appendTo(&b.body, d.fields[i], b.Events); err != nil {
			return err
		}
	}
	shapes := make([]int64, 0, 8)
	for _, shape := range b.shapes {
		shapes = append(shapes, int64(d.findShape(len(shape), func(i int) string { return b.Columns[shape[i]].Resource })))
	}
	for i := range b.Events {
		if b.shapeOf == nil {
			d.shapeOf = append(d.shapeOf, shapes[0])
		} else {
			d.shapeOf = append(d.shapeOf, shapes[b.shapeOf[i]])
		}
	}
	if err := b.load(Parts{}); err != nil {
		return err
	}
	for _, c := range b.columns {
		if err := d.columns[d.findColumn(c.Resource)].addColumn(c, work); err != nil {
			return err
		}
	}
	readingIDs := &b.readingIDs
	if d.noReadingIDs {
		readingIDs = &ids{forms: ints{length: b.Readings, constant: idNone}}
	}
	return cmp.Or(d.eventIDs.addAll(&b.eventIDs, &b.body), d.readingIDs.addAll(readingIDs, &b.body))
}

func (c *columnRows) addColumn(from *column, work *workspace) error {
	if err := from.values.unpack(from.source, &work.values, 0, from.Count); err != nil {
		return err
	}
	verbatim := work.values.verbatim
	for i, style := range work.values.styles {
		if style < styleBool {
			c.values, verbatim = append(c.values, value{event.Kind(style), verbatim[0]}), verbatim[1:]
			continue
		}
		c.values = append(c.values, value{event.Text, work.write(&from.values, style, work.values.mantissas[i])})
	}
	c.offsets = from.offsets.appendTo(c.offsets, 0)
	c.cover(from.Span, from.Type, from.Units)
	return c.addFieldsOf(from)
}

func (c *columnRows) addFieldsOf(from *column) (err error) {
	fields := [fieldCount]string{fieldType: from.Type, fieldUnits: from.Units}
	if from.fields == nil {
		c.addFields(&fields, from.Count)
		return nil
	}
	var vectors [fieldCount][]string
	for field := range vectors {
		if vectors[field], err = from.field(field, 0, from.Count); err != nil {
			return err
		}
	}
	for row := range from.Count {
		for field, texts := range vectors {
			if texts != nil {
				fields[field] = texts[row]
			}
		}
		c.addFields(&fields, 1)
	}
	return nil
}

func (e *idEncoder) addAll(list *ids, b *body) error {
	uuids, err := b.read(list.uuids.offset, list.uuids.size)
	if err != nil {
		return err
	}
	_, texts := list.countBefore(list.forms.length)
	e.forms, e.uuids = list.forms.appendTo(e.forms, 0), append(e.uuids, uuids...)
	e.texts, err = list.texts.appendTo(b, e.texts, texts)
	return err
}

// appendTo appends all values, each raised by offset.
func (v ints) appendTo(dst []int64, offset int64) []int64 {
	dst = slices.Grow(dst, v.length)
	return dst[:len(dst)+len(v.raised(dst[len(dst):], 0, v.length, offset))]
}

// appendTo appends the first count strings.
func (t texts) appendTo(b *body, dst []string, count int) ([]string, error) {
	dst = slices.Grow(dst, count)
	added, err := t.slice(b, dst[len(dst):], 0, count)
	return dst[:len(dst)+len(added)], err
}
