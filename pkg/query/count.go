package query

import (
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// CountEvents counts events by their device and origin.
func (e *Engine) CountEvents(ctx context.Context, f event.Filter) (int64, error) {
	return viewing(e, f.Devices, func(view *store.View) (int64, error) { return count(ctx, view, store.Events(f)) })
}

// CountReadings counts readings by their device, resource and own origin.
func (e *Engine) CountReadings(ctx context.Context, f event.Filter) (int64, error) {
	return viewing(e, f.Devices, func(view *store.View) (int64, error) { return count(ctx, view, store.Readings(f)) })
}

// count uses a stream's totals where it can, else block headers, and opens
// only the blocks at the ends of the span.
func count(ctx context.Context, view *store.View, selection store.Selection) (total int64, err error) {
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return 0, err
		}
		if n, span := selection.InTotals(totals); n == 0 || !span.Overlaps(selection.Span) {
			continue
		} else if selection.Covers(span) {
			total += n
			continue
		}
		err = view.Each(stream, selection.Span, func(ref store.Ref) error {
			n, err := (&tally{view: view, ref: ref}).count(selection)
			if total += n; err != nil {
				return err
			}
			return ctx.Err()
		})
		if err != nil {
			return 0, err
		}
	}
	return total, nil
}

// tally counts within one block, which it opens at most once.
type tally struct {
	view  *store.View
	ref   store.Ref
	block *block.Block
}

func (t *tally) count(selection store.Selection) (total int64, err error) {
	if n, span := selection.InBlock(t.ref.Header); n == 0 || selection.Covers(span) {
		return n, nil
	}
	if t.block == nil {
		if t.block, err = t.view.Open(t.ref); err != nil {
			return 0, err
		}
	}
	if selection.WholeEvents {
		from, to := t.block.EventsIn(selection.Span)
		return int64(to - from), nil
	}
	n, err := t.block.CountIn(selection.Span, selection.Parts(t.ref.Header))
	return int64(n), err
}
