package importer

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// imported is the profile and the source of a table's events.
const imported = "import"

// mostJoined bounds the rows of a long table that become one event, and their bytes.
const mostJoined, mostJoinedBytes = 1000, 1 << 20

func (t *table) each(ctx context.Context, visit visitor) error { return t.events(ctx, false, visit) }

// events makes an event of each wide row, and of each run of long rows with one device and time.
func (t *table) events(ctx context.Context, checking bool, visit visitor) error {
	t.times.courses = map[series]*course{}
	e := &event.Event{Profile: imported, Source: imported}
	var ids namer
	size := 0
	flush := func() error {
		if len(e.Readings) == 0 {
			return nil
		}
		e.ID = ids.id(e)
		err := visit(e, true)
		e.Readings, size = e.Readings[:0], 0
		return err
	}
	bad := skips{options: t.options, quiet: true}
	unplaced := skips{options: t.options, quiet: !checking}
	defer unplaced.sumUp()
	err := t.eachRow(ctx, checking, &bad, func(r *row) error {
		origin, err := t.times.origin(r.line, r.time, &r.moment, series{r.device, cellAt(r.cells, t.resource)})
		if err == nil && origin == 0 {
			err = errors.New("the first instant of 1970 stands for no time in EdgeX")
		}
		if err != nil && t.options.SkipBad {
			return unplaced.pass(lineError{r.line, err})
		} else if err != nil {
			return lineError{r.line, err}
		}
		if t.resource < 0 || origin != e.Origin || r.device != e.Device || len(e.Readings) == mostJoined || size+len(cellAt(r.cells, t.value)) > mostJoinedBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		if e.Device, e.Origin = r.device, origin; t.resource >= 0 {
			size += len(cellAt(r.cells, t.value))
			e.Readings = t.appendLong(e.Readings, r, origin)
		}
		for i, c := range t.wide[:min(len(t.wide), len(r.cells))] {
			if c == nil || t.isMissing(r.cells[i]) {
				continue
			} else if value, ok := c.value(r.cells[i], c.valueType); ok || t.ours {
				e.Readings = append(e.Readings, event.Reading{Origin: origin, Resource: c.name, Type: c.valueType, Units: c.units, Value: value})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// appendLong adds the reading of a long table's row, if it has one.
func (t *table) appendLong(readings []event.Reading, r *row, origin int64) []event.Reading {
	c, cell := t.byName[cellAt(r.cells, t.resource)], cellAt(r.cells, t.value)
	if c == nil {
		return readings // the survey has told of it
	}
	reading := event.Reading{
		Origin: origin, Resource: c.name, Value: cell, Type: cmp.Or(cellAt(r.cells, t.valueType), c.valueType),
		Units: cmp.Or(cellAt(r.cells, t.units), c.units), Flags: cellAt(r.cells, t.flags), Tags: t.tagsOf(r),
	}
	class, _ := event.ClassOf(reading.Type)
	exact := t.ours && t.valueType >= 0
	switch {
	case !exact && t.isMissing(cell):
		return readings
	case cell == "" && reading.Type != common.ValueTypeString && reading.Type != common.ValueTypeBinary && !strings.Contains(reading.Flags, "type-mismatch"):
		reading.Kind = event.Null
	case reading.Type == common.ValueTypeBinary:
		if data, err := base64.StdEncoding.DecodeString(cell); err == nil {
			reading.Kind, reading.Value = event.Binary, string(data)
		}
	case strings.HasPrefix(reading.Type, common.ValueTypeObject) && json.Valid([]byte(cell)) && !strings.ContainsAny(cell, "\r\n"):
		reading.Kind = event.Object
	case class != event.Other && (!exact || t.delimiter != ','):
		var ok bool
		if reading.Value, ok = c.value(cell, reading.Type); !ok && !exact {
			return readings
		}
	}
	return append(readings, reading)
}

func (t *table) tagsOf(r *row) string {
	var object []byte
	for _, i := range t.tags {
		if cell := cellAt(r.cells, i); cell != "" && t.names[i] != "" {
			object = wire.AppendString(append(wire.AppendString(append(object, ','), t.names[i]), ':'), cell)
		}
	}
	if object == nil {
		return ""
	}
	return "{" + string(object[1:]) + "}"
}
