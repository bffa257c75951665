package query

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

const (
	// mostStreamsAtOnce bounds the blocks that a traversal has open.
	mostStreamsAtOnce = 128
	// longestView keeps a slow download from holding on to the space of deleted data.
	longestView = 2 * time.Second
)

// Traversal asks for all of a selection, in memory that does not grow with it.
// Devices are taken by name, as many at a time as have 128 streams, and each
// such band in the ascending order of Page.
type Traversal struct {
	event.Filter
	// WholeEvents selects by the event's origin, and gives rows with no Reading.
	// Resources then only spares streams that have none of them.
	WholeEvents bool
	NoIDs       bool
	After       string
}

// bookmark is the last row given, and the first and last device of its band.
type bookmark struct {
	first, last string
	at          *store.Position
}

// Traverse visits rows until visit declines one. It then returns the After that
// starts at that row, and else "". visit must take the first row.
func (e *Engine) Traverse(ctx context.Context, t Traversal, visit func(Row) (taken bool, err error)) (next string, err error) {
	mark, err := parseBookmark(t.After)
	if err != nil {
		return "", err
	}
	bands, err := viewing(e, t.Devices, func(view *store.View) ([][]string, error) { return t.bands(view, mark) })
	for i := 0; i < len(bands) && err == nil; {
		band := bands[i]
		var after *store.Position
		if band[0] <= mark.last {
			after = mark.at
		}
		var view *store.View
		if view, err = e.store.View(band); err != nil {
			break
		}
		var declined, ended bool
		ended, err = t.read(ctx, view, after, func(row Row, at store.Position) (taken bool, err error) {
			if taken, err = visit(row); taken && band[0] > mark.last {
				mark = bookmark{band[0], band[len(band)-1], new(at)}
			} else if taken {
				*mark.at = at
			}
			declined = !taken
			return taken, err
		})
		if declined && err == nil {
			return mark.String(), nil
		} else if ended {
			i++
		}
	}
	return "", err
}

// read closes the view. It reports whether it came to the end.
func (t Traversal) read(ctx context.Context, view *store.View, after *store.Position, visit func(Row, store.Position) (bool, error)) (ended bool, err error) {
	defer view.Close()
	view.UseCache()
	streams, err := t.streams(view)
	if err != nil {
		return false, err
	}
	selection := store.Readings(t.Filter)
	if t.WholeEvents {
		selection = store.Events(t.Filter)
	}
	rows := read.Scan{Streams: streams, Selection: selection, After: after, NoIDs: t.NoIDs}.Rows(ctx, view)
	for n, began := 1, time.Now(); n%64 != 0 || time.Since(began) < longestView; n++ {
		row, at, ok, err := rows.Next()
		if !ok {
			return true, err
		}
		if taken, err := visit(row, at); !taken || err != nil {
			return false, err
		}
	}
	return false, nil
}

// streams are those of the view that hold a selected resource.
func (t Traversal) streams(view *store.View) (streams []*store.Stream, err error) {
	selection := store.Readings(t.Filter)
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return nil, err
		}
		if count, _ := selection.InTotals(totals); count > 0 {
			streams = append(streams, stream)
		}
	}
	return streams, nil
}

// bands lists the devices that are left. The bookmark's band keeps its bounds, whatever has come since.
func (t Traversal) bands(view *store.View, mark bookmark) (bands [][]string, err error) {
	streams, err := t.streams(view)
	room, previous := 0, ""
	for _, own := range store.ByDevice(streams) {
		name := own[0].Device
		if name < mark.first {
			continue
		}
		if bands == nil || name > mark.last && (len(own) > room || previous <= mark.last) {
			bands, room = append(bands, nil), mostStreamsAtOnce
		}
		bands[len(bands)-1], room, previous = append(bands[len(bands)-1], name), room-len(own), name
	}
	return bands, err
}

func (b bookmark) String() string {
	text := base64.RawURLEncoding.EncodeToString
	return text([]byte(b.first)) + "." + text([]byte(b.last)) + "." + formatCursor(*b.at)
}

func parseBookmark(text string) (b bookmark, err error) {
	parts := strings.Split(text, ".")
	if text == "" {
		return b, nil
	} else if len(parts) != 3 || slices.Contains(parts, "") {
		return b, ErrBadCursor
	}
	first, firstErr := base64.RawURLEncoding.DecodeString(parts[0])
	last, lastErr := base64.RawURLEncoding.DecodeString(parts[1])
	if firstErr != nil || lastErr != nil {
		return b, ErrBadCursor
	}
	b.first, b.last = string(first), string(last)
	b.at, err = parseCursor(parts[2])
	return b, err
}

// Resources lists the names of the resources that may have selected readings, in order.
func (e *Engine) Resources(ctx context.Context, f event.Filter) ([]string, error) {
	return viewing(e, f.Devices, func(view *store.View) ([]string, error) {
		names, selection := map[string]bool{}, store.Readings(f)
		for _, stream := range view.Streams {
			totals, err := view.Totals(stream)
			if err != nil {
				return nil, err
			}
			for _, s := range totals.Series {
				if s.Span.Overlaps(f.Span) && selection.HasResource(s.Resource) {
					names[s.Resource] = true
				}
			}
		}
		return slices.Sorted(maps.Keys(names)), ctx.Err()
	})
}
