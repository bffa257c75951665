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
	skipped, err := s.bisect()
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
	span event.Span // turned
	// The rows before low, those up to high, and those before the last instant tried.
	belowLow, upToHigh, belowTried int64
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
		counted := countedBlock{tally: tally{view: view, ref: ref}, span: s.direction.TurnSpan(span)}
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
		if all += s.active[i].rows; s.active[i].span.End < frontier {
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
			if b.span.End >= frontier {
				kept = append(kept, b)
			}
		}
		s.low, s.passed, s.active = frontier, before, kept
	}
	return false
}

// bisect raises low until few rows lie between it and the one sought, and returns the rows before it.
func (s *skipper) bisect() (skipped int64, err error) {
	reach := event.Never
	for i := range s.active {
		reach, s.active[i].upToHigh = reach.Union(s.active[i].span), s.active[i].rows
	}
	s.low, s.high = max(s.low, min(reach.Start, s.high)), min(s.high, reach.End)
	for middle := s.low; ; middle = s.high - int64(uint64(s.high-s.low)/2) {
		before, err := s.countBefore(middle)
		if err != nil {
			return 0, err
		}
		if before <= s.offset {
			s.low, skipped = middle, before
		} else {
			s.high = middle - 1
		}
		if s.settle(before <= s.offset); s.low >= s.high || s.offset-skipped <= fewRows {
			return skipped, nil
		}
	}
}

// settle takes the last counts as those at low, or else at high, and drops the blocks that have no row between the two.
func (s *skipper) settle(atLow bool) {
	kept := s.active[:0]
	for _, b := range s.active {
		if atLow {
			b.belowLow = b.belowTried
		} else {
			b.upToHigh = b.belowTried
		}
		if b.belowLow < b.upToHigh {
			kept = append(kept, b)
		} else {
			s.passed += b.belowLow
		}
	}
	s.active = kept
}

func (s *skipper) countBefore(instant int64) (total int64, err error) {
	total, selection := s.passed, s.selection
	if instant == math.MinInt64 {
		return total, nil
	}
	selection.Span = s.direction.TurnSpan(event.Span{Start: s.span.Start, End: instant - 1})
	for i := 0; i < len(s.active) && err == nil; i++ {
		s.active[i].belowTried, err = s.active[i].count(selection)
		total += s.active[i].belowTried
	}
	return total, err
}
