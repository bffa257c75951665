// Package export writes a selection of the history as CSV or JSON Lines.
package export

import (
	"context"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// Format is the shape of a file.
type Format int

// The formats.
const (
	Long  Format = iota // CSV with a row per reading
	Wide                // CSV with a column per resource
	Lines               // JSON Lines with an event per line
)

// MaxPageBytes ends a page early. A page always holds one row.
const MaxPageBytes = 4 << 20

// Request says what to write.
type Request struct {
	event.Filter
	Format Format
	// Zone is that of CSV's times.
	Zone *time.Location
	// BOM starts a CSV with the mark by which Excel knows UTF-8.
	BOM bool
}

// A layout turns readings or events into the rows of a file.
type layout interface {
	header(dst []byte) []byte
	// opens reports whether add would begin a row of the file.
	opens(query.Row) bool
	add(dst []byte, row query.Row) []byte
	// finish appends the rows that add has held back.
	finish(dst []byte) []byte
}

// Page returns a file of at most limit rows, and the cursor of the next page, or "" on the last.
func (r Request) Page(ctx context.Context, engine *query.Engine, after string, limit int) (page []byte, next string, err error) {
	rows, start, err := r.begin(ctx, engine)
	if err != nil {
		return nil, "", err
	}
	page = start
	next, err = engine.Traverse(ctx, r.traversal(after), func(row query.Row) (bool, error) {
		if rows.opens(row) {
			if limit--; limit < 0 || len(page)-len(start) >= MaxPageBytes {
				return false, nil
			}
		}
		page = rows.add(page, row)
		return true, nil
	})
	return rows.finish(page), next, err
}

// Stream writes the whole selection. flush is offered what has gathered after
// each row, and returns the buffer to go on with. What is left is returned.
func (r Request) Stream(ctx context.Context, engine *query.Engine, flush func([]byte) ([]byte, error)) (rest []byte, err error) {
	rows, rest, err := r.begin(ctx, engine)
	if err != nil {
		return nil, err
	}
	_, err = engine.Traverse(ctx, r.traversal(""), func(row query.Row) (_ bool, err error) {
		rest, err = flush(rows.add(rest, row))
		return true, err
	})
	return rows.finish(rest), err
}

// Rows counts the rows of the whole selection, or returns -1 if only reading it would tell.
func (r Request) Rows(ctx context.Context, engine *query.Engine) (int64, error) {
	switch {
	case r.Format == Long:
		return engine.CountReadings(ctx, r.Filter)
	case r.Format == Lines && len(r.Resources) == 0:
		return engine.CountEvents(ctx, r.Filter)
	}
	return -1, nil
}

func (r Request) traversal(after string) query.Traversal {
	return query.Traversal{Filter: r.Filter, WholeEvents: r.Format == Lines, NoIDs: r.Format != Lines, After: after}
}

func (r Request) begin(ctx context.Context, engine *query.Engine) (rows layout, start []byte, err error) {
	switch r.Format {
	case Lines:
		return &lines{filter: r.Filter}, nil, nil
	case Wide:
		if rows, err = newWide(ctx, engine, r); err != nil {
			return nil, nil, err
		}
	default:
		rows = &long{clock{zone: r.Zone}}
	}
	if r.BOM {
		start = []byte("\ufeff")
	}
	return rows, rows.header(start), nil
}
