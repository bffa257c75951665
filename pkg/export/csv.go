package export

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// MaxResources is what a spreadsheet has columns for, beside the time and the device.
const MaxResources = 16_382

// clock writes origins, and remembers the last.
type clock struct {
	zone   *time.Location
	origin int64
	text   []byte
}

func (c *clock) append(dst []byte, origin int64) []byte {
	if origin != c.origin || c.text == nil {
		at := time.Unix(0, origin).In(c.zone)
		if _, offset := at.Zone(); offset%60 != 0 { // RFC 3339 has no place for the seconds of an old local time
			at = at.UTC()
		}
		c.origin, c.text = origin, at.AppendFormat(c.text[:0], time.RFC3339Nano)
	}
	return append(dst, c.text...)
}

type long struct{ clock }

func (*long) header(dst []byte) []byte {
	return append(append(dst, strings.Join(wire.LongHeader, ",")...), '\n')
}

func (*long) opens(query.Row) bool     { return true }
func (*long) finish(dst []byte) []byte { return dst }

func (l *long) add(dst []byte, row query.Row) []byte {
	r := row.Reading
	dst = wire.AppendCell(append(l.append(dst, r.Origin), ','), row.Event.Device)
	dst = wire.AppendCell(append(dst, ','), r.Resource)
	dst = wire.AppendValueCell(append(dst, ','), r)
	dst = wire.AppendCell(append(dst, ','), r.Type)
	dst = wire.AppendCell(append(dst, ','), r.Units)
	return append(wire.AppendCell(append(dst, ','), r.Flags), '\n')
}

// wide gives a row to each device and origin, and another if a resource repeats there.
type wide struct {
	clock
	resources []string
	columns   map[string]int

	// held are the rows of one origin, which the events of several devices may fill in turns.
	held     []wideRow
	heldAt   int64
	byDevice map[string]int
}

type wideRow struct {
	device string
	cells  []cell // in order of column
}

type cell struct {
	column  int
	reading *event.Reading
}

func newWide(ctx context.Context, engine *query.Engine, r Request) (*wide, error) {
	resources, err := engine.Resources(ctx, r.Filter)
	if len(resources) > MaxResources {
		return nil, fmt.Errorf("%w: it has %d resources, and the limit for a column each is %d; select fewer, or use the long layout",
			query.ErrTooLarge, len(resources), MaxResources)
	}
	w := &wide{clock: clock{zone: r.Zone}, resources: resources, columns: map[string]int{}, byDevice: map[string]int{}}
	for i, name := range resources {
		w.columns[name] = i
	}
	return w, err
}

func (w *wide) header(dst []byte) []byte {
	dst = append(dst, strings.Join(wire.LongHeader[:2], ",")...)
	for _, name := range w.resources {
		dst = wire.AppendCell(append(dst, ','), name)
	}
	return append(dst, '\n')
}

// place finds the reading's held row, if it has one, and its place there, which may be taken.
func (w *wide) place(row query.Row, column int) (held *wideRow, at int, taken bool) {
	i, ok := w.byDevice[row.Event.Device]
	if !ok || row.Reading.Origin != w.heldAt {
		return nil, 0, false
	}
	at, taken = slices.BinarySearchFunc(w.held[i].cells, column, func(c cell, column int) int { return c.column - column })
	return &w.held[i], at, taken
}

func (w *wide) opens(row query.Row) bool {
	column, ok := w.columns[row.Reading.Resource]
	held, _, taken := w.place(row, column)
	return ok && (held == nil || taken)
}

func (w *wide) add(dst []byte, row query.Row) []byte {
	column, ok := w.columns[row.Reading.Resource]
	if !ok {
		return dst // the resource is newer than the header
	}
	held, at, taken := w.place(row, column)
	if taken || row.Reading.Origin != w.heldAt || held == nil && len(w.held) == mostHeldRows {
		dst, held, at = w.finish(dst), nil, 0
	}
	if held == nil {
		w.heldAt, w.byDevice[row.Event.Device] = row.Reading.Origin, len(w.held)
		w.held = slices.Grow(w.held, 1)[:len(w.held)+1]
		held = &w.held[len(w.held)-1]
		held.device, held.cells = row.Event.Device, held.cells[:0]
	}
	held.cells = slices.Insert(held.cells, at, cell{column, row.Reading})
	return dst
}

// mostHeldRows is more than the devices that a traversal reads at once.
const mostHeldRows = 256

func (w *wide) finish(dst []byte) []byte {
	for _, row := range w.held {
		dst = wire.AppendCell(append(w.append(dst, w.heldAt), ','), row.device)
		cells := row.cells
		for column := range w.resources {
			if dst = append(dst, ','); len(cells) > 0 && cells[0].column == column {
				dst, cells = wire.AppendValueCell(dst, cells[0].reading), cells[1:]
			}
		}
		dst = append(dst, '\n')
		clear(row.cells)
		delete(w.byDevice, row.device)
	}
	w.held = w.held[:0]
	return dst
}
