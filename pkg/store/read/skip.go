package read

import (
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// fewRows is an offset that is quicker to read past than to search for. Each stream adds rowsPerStream.
const fewRows, rowsPerStream = 128, 4

// Skip trades most of an offset for a shorter span, and returns what is left of both. It
// searches the time for the place of the row, by counting the rows before one instant after another.
func Skip(ctx context.Context, view *store.View, selection store.Selection, direction store.Direction, offset int64,
) (event.Span, int64, error) {
	few := fewRows + rowsPerStream*int64(min(len(view.Streams), fewRows))
	if offset <= few {
		return selection.Span, offset, nil
	}
	all, err := Count(ctx, view, selection)
	if err != nil || offset >= all.Rows {
		return event.Never, 0, err
	}
	// In turned time, the row lies within sought, which holds that many rows. offset counts from its start.
	whole := direction.TurnSpan(selection.Span)
	sought, rows := direction.TurnSpan(all.Span).Intersection(whole), all.Rows
	for halve := false; offset > few && sought.Start < sought.End; {
		// Rows mostly come at a steady pace. Where a guess by that has gained little, the next halves the time.
		share, offsetBefore, rowsBefore := float64(offset-few/2)/float64(rows), offset, rows
		if halve {
			share = 0.5
		}
		near := firstPart(sought, share)
		selection.Span = direction.TurnSpan(near)
		found, err := Count(ctx, view, selection)
		if err != nil {
			return event.Never, 0, err
		}
		if found.Rows <= offset {
			sought.Start, rows, offset = near.End+1, rows-found.Rows, offset-found.Rows
		} else {
			sought, rows = direction.TurnSpan(found.Span).Intersection(near), found.Rows
		}
		halve = !halve && offset > offsetBefore/2 && rows > rowsBefore/2
	}
	return direction.TurnSpan(event.Span{Start: sought.Start, End: whole.End}), offset, nil
}

// firstPart returns about that share, below 1, of a span of two instants or more. It is neither empty nor the whole.
func firstPart(span event.Span, share float64) event.Span {
	width := uint64(span.End - span.Start)
	length := min(uint64(float64(width/2)*share)*2, width-1)
	return event.Span{Start: span.Start, End: span.Start + int64(length)}
}
