package importer

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// each makes an event of each wide row, and of each run of long rows with one device and time.
func (t *table) each(ctx context.Context, visit visitor) error {
	t.times.courses = map[series]*course{}
	events := t.join(visit)
	unread := skips{options: t.options, quiet: true} // the survey has told of them
	unplaced := t.skips()
	defer unplaced.sumUp()
	err := t.eachRow(ctx, &unread, func(r *row) error {
		origin, err := t.times.origin(r.line, r.time, &r.moment, r.series)
		if err != nil {
			return unplaced.pass(lineError{r.line, err})
		}
		if err := events.begin(r.line, r.device, origin, !t.isLong()); err != nil {
			return unplaced.pass(err)
		}
		if !t.checked {
			t.watch(r, origin)
		}
		for _, f := range r.fields {
			reading, ok := t.reading(r, f)
			if ok && f.quality != nil && f.quality.isBad(cellAt(r.cells, f.quality.index)) {
				reading.Flag(flagBadQuality)
			}
			if ok {
				events.add(r.line, reading)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return events.flush()
}

// reading reports false for a cell that has no value.
func (t *table) reading(r *row, f field) (event.Reading, bool) {
	cell := cellAt(r.cells, f.index)
	if t.isLong() {
		return t.longReading(r, cell)
	}
	reading := event.Reading{Resource: f.name, Type: f.valueType, Units: f.units}
	if f.hasUnitsBeside {
		reading.Units = cmp.Or(cellAt(r.cells, f.index+1), f.units)
	}
	ok := !t.isMissing(cell) && (f.read(cell, &reading) || t.ours)
	return reading, ok
}

func (t *table) longReading(r *row, cell string) (event.Reading, bool) {
	c := t.byName[r.resource]
	if c == nil {
		return event.Reading{}, false // the survey has told of it
	}
	reading := event.Reading{
		Resource: c.name, Value: cell, Type: cmp.Or(cellAt(r.cells, t.valueType), c.valueType),
		Units: cmp.Or(cellAt(r.cells, t.units), c.units), Flags: cellAt(r.cells, t.flags),
	}
	for _, i := range t.tags {
		if tag := cellAt(r.cells, i); tag != "" && t.names[i] != "" {
			reading.Tags = withTag(reading.Tags, t.names[i], tag)
		}
	}
	class, _ := event.ClassOf(reading.Type)
	exact := t.ours && t.valueType >= 0
	mayBeEmpty := reading.Type == common.ValueTypeString || reading.Type == common.ValueTypeBinary ||
		strings.Contains(reading.Flags, event.FlagTypeMismatch)
	switch {
	case !exact && t.isMissing(cell):
		return reading, false
	case cell == "" && !mayBeEmpty:
		reading.Kind = event.Null
	case reading.Type == common.ValueTypeBinary:
		if data, err := base64.StdEncoding.DecodeString(cell); err == nil {
			reading.Kind, reading.Value = event.Binary, string(data)
		}
	case strings.HasPrefix(reading.Type, common.ValueTypeObject) && json.Valid([]byte(cell)) &&
		!strings.ContainsAny(cell, "\r\n"):
		reading.Kind = event.Object
	case class != event.Other && (!exact || t.delimiter != ','):
		ok := c.read(cell, &reading)
		return reading, ok || exact
	}
	return reading, true
}
