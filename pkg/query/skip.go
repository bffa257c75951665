package query

import (
	"context"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// fewRows is an offset that is quicker to read past than to search for.
const fewRows = 128

// skip trades most of an offset for a shorter span. It passes over whole
// blocks on their headers, then bisects the time among the few that are left.
func skip(ctx context.Context, view *store.View, selection store.Selection, direction store.Direction, offset int64) (event.Span, int64, error) {
	if offset <= fewRows {
		return selection.Span, offset, nil
	}
	s := skipper{selection: selection, direction: direction, span: direction.TurnSpan(selection.Span), offset: offset}
	s.low, s.high = s.span.Start, s.span.End
	if err := s.narrow(ctx, view); err != nil {
		return event.Never, 0, err
	}
	skipped, err := s.countBefore(s.low)
	for err == nil && s.low < s.high && offset-skipped > fewRows {
		middle := s.high - int64(uint64(s.high-s.low)/2)
		var n int64
		if n, err = s.countBefore(middle); n <= offset {
			s.low, skipped = middle, n
		} else {
			s.high = middle - 1
		}
	}
	return direction.TurnSpan(event.Span{Start: s.low, End: s.span.End}), offset - skipped, err
}

// skipper works in turned time. At most offset rows lie before low, and the row it seeks is not after high.
type skipper struct {
	selection store.Selection
	direction store.Direction
	span      event.Span
	offset    int64

	low, high int64
	passed    int64 // rows in the blocks that end before low
	active    []countedBlock
}

type countedBlock struct {
	tally
	rows int64
	end  int64
}

// narrow reads headers until those that end before the next one hold more rows than the offset.
func (s *skipper) narrow(ctx context.Context, view *store.View) error {
	blocks := view.Walk(view.Streams, s.selection, s.direction)
	for checkAt := 0; ctx.Err() == nil; {
		ref, at, ok, err := blocks.Next(store.End)
		if err != nil || !ok {
			return err
		}
		if len(s.active) >= checkAt && at.Origin > s.low {
			if s.reach(at.Origin) {
				return nil
			}
			checkAt = len(s.active) + len(s.active)/4
		}
		_, span := s.selection.InBlock(ref.Header)
		counted := countedBlock{tally: tally{view: view, ref: ref}, end: s.direction.TurnSpan(span).End}
		if counted.rows, err = counted.count(s.selection); err != nil {
			return err
		}
		s.active = append(s.active, counted)
	}
	return ctx.Err()
}

// reach notes that no block still to come starts before frontier, and reports whether none is needed.
func (s *skipper) reach(frontier int64) bool {
	before, all := s.passed, s.passed
	for i := range s.active {
		if all += s.active[i].rows; s.active[i].end < frontier {
			before += s.active[i].rows
		}
	}
	if before > s.offset {
		s.high = frontier - 1
		return true
	}
	if all <= s.offset {
		kept := s.active[:0]
		for _, b := range s.active {
			if b.end >= frontier {
				kept = append(kept, b)
			}
		}
		s.low, s.passed, s.active = frontier, before, kept
	}
	return false
}

func (s *skipper) countBefore(instant int64) (int64, error) {
	total, selection := s.passed, s.selection
	if instant == math.MinInt64 {
		return total, nil
	}
	selection.Span = s.direction.TurnSpan(event.Span{Start: s.span.Start, End: instant - 1})
	for i := range s.active {
		n, err := s.active[i].count(selection)
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}
