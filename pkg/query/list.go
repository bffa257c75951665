package query

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// MaxPageBytes ends a page of large values early. A page always holds one item.
const MaxPageBytes = 16 << 20

// largePage is the bytes of values past which a page is large.
const largePage = 1 << 20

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
	// Bytes estimates the memory that a page of events or readings holds.
	Bytes int64
}

// Row is a reading and its event. The event may lack its ID and some of its Readings.
type Row = read.Row

// Events lists events by their device and origin.
func (e *Engine) Events(ctx context.Context, f event.Filter, page Page) (Result[*event.Event], error) {
	return list(ctx, e.store, store.Events(f), page, func(row Row) (*event.Event, int) { return row.Event, row.Event.Size() })
}

// Readings lists readings by their device, resource and own origin.
func (e *Engine) Readings(ctx context.Context, f event.Filter, page Page) (Result[Row], error) {
	return list(ctx, e.store, store.Readings(f), page, func(row Row) (Row, int) { return row, row.Reading.Size() })
}

// ReadingsAt visits, in no order, the readings of a device whose own origin is one of origins,
// which must ascend, each with its event's id.
func (e *Engine) ReadingsAt(ctx context.Context, device string, origins []int64, visit func(eventID string, r *event.Reading)) error {
	_, err := viewing(e, []string{device}, func(view *store.View) (any, error) {
		return nil, read.ReadingsAt(ctx, view, origins, visit)
	})
	return err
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
			tally, err := read.Count(ctx, view, selection)
			if err != nil {
				return result, err
			}
			total, selection.Known = tally.Rows, tally.Known
		}
		result.Total = total
		if page.Offset >= total {
			return result, nil
		}
	}
	if page.Limit <= 0 {
		return result, nil
	}
	if after == nil {
		if selection.Span, page.Offset, err = read.Skip(ctx, view, selection, direction, page.Offset); err != nil {
			return result, err
		}
	}
	rows := read.Scan{
		Streams: view.Streams, Selection: selection, Direction: direction, After: after,
		Wanted: page.Offset + int64(page.Limit) + 1, NoIDs: page.NoIDs, BeforeLarge: page.BeforeLarge,
	}.Rows(ctx, view)
	result.Items = make([]T, 0, min(page.Limit, 1024))
	var last store.Position
	for bytes := 0; ; page.Offset-- {
		row, at, ok, err := rows.Next()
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
		if bytes > largePage && page.BeforeLarge != nil {
			if err := page.BeforeLarge(); err != nil {
				return result, err
			}
		}
		result.Bytes += int64(size + row.Overhead())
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
