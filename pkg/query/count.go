package query

import (
	"cmp"
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// CountEvents counts events by their device and origin.
func (e *Engine) CountEvents(ctx context.Context, f event.Filter) (int64, error) {
	return e.count(ctx, store.Events(f))
}

// CountReadings counts readings by their device, resource and own origin.
func (e *Engine) CountReadings(ctx context.Context, f event.Filter) (int64, error) {
	return e.count(ctx, store.Readings(f))
}

func (e *Engine) count(ctx context.Context, selection store.Selection) (int64, error) {
	if total, ok := e.store.CountAll(selection); ok {
		return total, nil
	}
	return viewing(e, selection.Devices, func(view *store.View) (int64, error) {
		total, _, err := count(ctx, view, selection)
		return total, err
	})
}

// count uses a stream's totals where it can, else block headers, and opens only the blocks
// at the ends of the span. For the streams that the span cuts, it notes where their rows lie.
func count(ctx context.Context, view *store.View, selection store.Selection) (total int64, found store.Whereabouts, err error) {
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return 0, nil, err
		}
		if n, span := selection.InTotals(totals); n == 0 || !span.Overlaps(selection.Span) {
			continue
		} else if selection.Covers(span) {
			total += n
			continue
		}
		within := event.Never
		err = view.Each(stream, selection.Span, func(ref store.Ref) error {
			t := tally{view: view, ref: ref}
			n, err := t.count(selection)
			if total += n; n > 0 && err == nil {
				within = within.Union(t.span(selection))
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return 0, nil, err
		}
		if found == nil {
			found = make(store.Whereabouts, len(view.Streams))
		}
		found[stream] = within
	}
	return total, found, nil
}

// tally counts within one block, which it opens at most once.
type tally struct {
	view  *store.View
	ref   store.Ref
	reach *block.Reach // once the block is open
}

func (t *tally) count(selection store.Selection) (int64, error) {
	if n, span := selection.InBlock(t.ref.Header); n == 0 || selection.Covers(span) {
		return n, nil
	}
	if t.reach == nil {
		_, reach, err := openRows(t.view, t.ref, &selection)
		if err != nil {
			return 0, err
		}
		t.reach = &reach
	}
	n, err := t.reach.Count(selection.Span)
	return int64(n), err
}

// span covers the rows that count has found.
func (t *tally) span(selection store.Selection) event.Span {
	if t.reach != nil {
		return t.reach.Span(t.reach.Events(selection.Span))
	}
	_, span := selection.InBlock(t.ref.Header)
	return span
}

// openRows opens a block, and ties its events to the origins of the selection's rows.
func openRows(view *store.View, ref store.Ref, selection *store.Selection) (b *block.Block, reach block.Reach, err error) {
	if b, err = view.Open(ref); err == nil && selection.WholeEvents {
		reach = b.EventReach()
	} else if err == nil {
		reach, err = b.Reach(selection.Parts(ref.Header))
	}
	return b, reach, err
}
