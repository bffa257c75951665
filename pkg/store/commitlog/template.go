package commitlog

import (
	"encoding/binary"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// A template is the lane of an event's stream, and all its text except its device, ids and values.

const laneBytes = 4

func eventFields(e *event.Event) [5]*string {
	return [...]*string{&e.Profile, &e.Source, &e.Tags, &e.Extra, &e.Archived}
}

// rareFields are those that most readings do without.
func rareFields(r *event.Reading) [7]*string {
	return [...]*string{&r.Flags, &r.Tags, &r.MediaType, &r.Device, &r.Profile, &r.Extra, &r.Original}
}

// canShareEntry reports whether two events of a stream have the same template and time of commit.
func canShareEntry(a, b *event.Event) bool {
	fieldsOfA, fieldsOfB := eventFields(a), eventFields(b)
	if a.Received != b.Received || len(a.Readings) != len(b.Readings) || !areSame(fieldsOfA[:], fieldsOfB[:]) {
		return false
	}
	for i := range a.Readings {
		x, y := &a.Readings[i], &b.Readings[i]
		if x.Resource != y.Resource || x.Type != y.Type || x.Units != y.Units {
			return false
		}
		if x.IsPlain() && y.IsPlain() {
			continue
		}
		fieldsOfX, fieldsOfY := rareFields(x), rareFields(y)
		if !areSame(fieldsOfX[:], fieldsOfY[:]) {
			return false
		}
	}
	return true
}

func areSame(a, b []*string) bool {
	for i := range a {
		if *a[i] != *b[i] {
			return false
		}
	}
	return true
}

func appendTemplate(dst []byte, lane uint32, e *event.Event) []byte {
	dst = record.AppendCount(binary.BigEndian.AppendUint32(dst, lane), len(e.Readings))
	fields := eventFields(e)
	dst = appendPresent(dst, fields[:])
	for i := range e.Readings {
		r := &e.Readings[i]
		dst = record.AppendText(record.AppendText(record.AppendText(dst, r.Resource), r.Type), r.Units)
		rare := rareFields(r)
		dst = appendPresent(dst, rare[:])
	}
	return dst
}

// appendPresent writes a byte with a bit for each field that is not empty, and then those fields.
func appendPresent(dst []byte, fields []*string) []byte {
	mask := len(dst)
	dst = append(dst, 0)
	for i, field := range fields {
		if *field != "" {
			dst[mask] |= 1 << i
			dst = record.AppendText(dst, *field)
		}
	}
	return dst
}

func readPresent(r *record.Reader, fields []*string) {
	mask := r.Byte()
	r.Require(mask>>len(fields) == 0)
	for i := 0; i < len(fields) && mask != 0; i, mask = i+1, mask>>1 {
		if mask&1 != 0 {
			*fields[i] = r.Text()
		}
	}
}

// readTemplate fills e, and reuses its list of readings.
func readTemplate(template []byte, e *event.Event) error {
	r := record.NewReader(template)
	r.Take(laneBytes)
	count := r.Items()
	*e = event.Event{Readings: append(e.Readings[:0], make([]event.Reading, count)...)}
	fields := eventFields(e)
	readPresent(&r, fields[:])
	for i := range e.Readings {
		reading := &e.Readings[i]
		reading.Resource, reading.Type, reading.Units = r.Text(), r.Text(), r.Text()
		rare := rareFields(reading)
		readPresent(&r, rare[:])
	}
	return r.Err()
}

// readColumns gives the outline a column, with no span yet, for each reading in an entry's template.
// A start does this for every entry, so it passes over all else.
func (o *Outline) readColumns(e *Entry) error {
	r := record.NewReader(e.template[laneBytes:])
	count := r.Items()
	o.Columns = slices.Grow(o.Columns[:0], count)[:count]
	skipPresent(&r)
	for i := range o.Columns {
		c := &o.Columns[i]
		c.Resource, c.Type, c.Units = r.Text(), r.Text(), r.Text()
		c.Count, c.Span = e.Events, event.Never
		skipPresent(&r)
	}
	return r.Err()
}

func skipPresent(r *record.Reader) {
	for mask := r.Byte(); mask != 0; mask &= mask - 1 {
		r.Bytes()
	}
}
