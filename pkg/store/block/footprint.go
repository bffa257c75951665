package block

import "unsafe"

// Footprint estimates the memory that a header holds.
func (h *Header) Footprint() int {
	bytes := int(unsafe.Sizeof(*h)) + len(h.Device)
	for i := range h.Columns {
		c := &h.Columns[i]
		bytes += int(unsafe.Sizeof(*c)) + len(c.Resource) + len(c.Type) + len(c.Units) + len(c.summary) + 16
	}
	return bytes
}

// Footprint estimates the memory that a block holds so far.
func (b *Block) Footprint() int {
	bytes := int(unsafe.Sizeof(*b)) + b.Header.Footprint() + b.rows.size +
		8*(len(b.shapeOf)+len(b.eventOrigins)+2*len(b.reach.low)) + b.eventIDs.texts.footprint() + b.readingIDs.texts.footprint()
	if b.owners != nil {
		bytes += 4 * b.Readings
	}
	for _, shape := range b.shapes {
		bytes += 24 + 4*len(shape)
	}
	for _, field := range b.fields {
		bytes += field.footprint()
	}
	for _, c := range b.columns {
		if c == nil {
			continue
		}
		bytes += int(unsafe.Sizeof(*c)) + c.body.size + 8*len(c.times) + c.values.verbatim.footprint()
		for i := 0; c.fields != nil && i < fieldCount; i++ {
			if c.fields[i] != nil {
				bytes += c.fields[i].footprint()
			}
		}
	}
	return bytes
}

func (t texts) footprint() int {
	if t.varied == nil {
		return 0
	}
	return int(unsafe.Sizeof(*t.varied)) + t.varied.unpacked + len(t.varied.pieces)*int(unsafe.Sizeof(piece{}))
}
