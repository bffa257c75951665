package query

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// MaxPageBytes ends a page of large values early. A page always holds one item.
const MaxPageBytes = 16 << 20

// A page is large past largePage bytes, or if it may hold an event of largeEvent bytes.
const (
	largePage  = 1 << 20
	largeEvent = 256 << 10
)

// ErrBadCursor is returned for a Page.After that is no Result.Next.
var ErrBadCursor = errors.New("the cursor is not one that an earlier page gave")

// Page says which part of a list to return. Ascending order is by origin, then
// by the order in which the events were committed, then by the place in the
// event. Descending order is its reverse.
type Page struct {
	Offset    int64 // counted from After, if that is set
	Limit     int
	Ascending bool
	After     string
	SkipCount bool
	NoIDs     bool
	// BeforeLarge, unless nil, is called whenever the page is about to hold much memory. It may wait, or refuse.
	BeforeLarge func() error
}

// Result is one page of a list.
type Result[T any] struct {
	Items []T
	// Total counts the whole list, whatever the page. It is 0 with SkipCount.
	Total int64
	// Next is the After of the next page, or empty on the last.
	Next string
}

// Row is a reading and its event. The event has no ID, and only some of its Readings.
type Row struct {
	Event   *event.Event
	Reading *event.Reading
}

// Events lists events by their device and origin.
func (e *Engine) Events(ctx context.Context, f event.Filter, page Page) (Result[*event.Event], error) {
	return list(ctx, e.store, store.Events(f), page, func(row Row) (*event.Event, int) { return row.Event, row.Event.Size() })
}

// Readings lists readings by their device, resource and own origin.
func (e *Engine) Readings(ctx context.Context, f event.Filter, page Page) (Result[Row], error) {
	return list(ctx, e.store, store.Readings(f), page, func(row Row) (Row, int) { return row, row.Reading.Size() })
}

// depth is how far from the newest row the page may reach, with the row that shows whether there are more.
func (p *Page) depth() int64 {
	if p.Ascending || p.After != "" || p.Offset > math.MaxInt32 || p.Limit >= math.MaxInt32 {
		return math.MaxInt64
	}
	return p.Offset + int64(max(p.Limit, 0)) + 1
}

func list[T any](ctx context.Context, s *store.Store, selection store.Selection, page Page, item func(Row) (T, int)) (result Result[T], err error) {
	direction := store.Direction(!page.Ascending)
	after, err := parseCursor(page.After)
	if err != nil {
		return result, err
	}
	view, total, err := s.ViewOfNewest(selection, page.depth())
	if err != nil {
		return result, err
	}
	defer view.Close()
	view.UseCache()
	if !page.SkipCount {
		if total == 0 {
			total, selection.Known, err = count(ctx, view, selection)
		}
		if result.Total = total; err != nil || page.Offset >= total {
			return result, err
		}
	}
	if page.Limit <= 0 {
		return result, nil
	}
	if after == nil {
		if selection.Span, page.Offset, err = skip(ctx, view, selection, direction, page.Offset); err != nil {
			return result, err
		}
	}
	rows := newScan(ctx, view, view.Streams, selection, direction, after, page.Offset+int64(page.Limit)+1)
	rows.beforeLarge, rows.noIDs = page.BeforeLarge, page.NoIDs
	result.Items = make([]T, 0, min(page.Limit, 1024))
	var last store.Position
	for bytes := 0; ; page.Offset-- {
		row, at, ok, err := rows.next()
		if err != nil || !ok {
			return result, err
		}
		if page.Offset > 0 {
			continue
		}
		value, size := item(row)
		if bytes += size; len(result.Items) == page.Limit || bytes > MaxPageBytes && len(result.Items) > 0 {
			result.Next = formatCursor(last)
			return result, nil
		}
		if err := rows.mindSize(bytes > largePage); err != nil {
			return result, err
		}
		result.Items, last = append(result.Items, value), at
	}
}

func formatCursor(at store.Position) string {
	raw, _ := binary.Append(nil, binary.BigEndian, at) // a Position has a fixed size
	return base64.RawURLEncoding.EncodeToString(raw)
}

func parseCursor(text string) (at *store.Position, err error) {
	if text == "" {
		return at, nil
	}
	at = new(store.Position)
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != binary.Size(at) {
		return nil, ErrBadCursor
	}
	_, err = binary.Decode(raw, binary.BigEndian, at)
	return at, err
}
