package read

import (
	"cmp"
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// A Tally is the number of some rows, and where they lie.
type Tally struct {
	Rows int64
	// Span covers the rows, and may be wider.
	Span event.Span
	// Known narrows that down for the streams that the selection's span cuts.
	Known store.Whereabouts
}

func (t *Tally) add(rows int64, span event.Span) {
	if rows > 0 {
		t.Rows, t.Span = t.Rows+rows, t.Span.Union(span)
	}
}

// Count counts the selected rows of a view. It uses a stream's totals where it can,
// else block headers, and opens only the blocks at the ends of the span.
func Count(ctx context.Context, view *store.View, selection store.Selection) (Tally, error) {
	all := Tally{Span: event.Never}
	tailsAreCounted, err := view.CountInTails(ctx, &selection, all.add)
	if err != nil {
		return Tally{}, err
	}
	each := view.Each
	if tailsAreCounted {
		each = view.EachLarge
	}
	var own Tally
	addBlock := func(ref store.Ref) error { return cmp.Or(own.addBlock(view, ref, &selection), ctx.Err()) }
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return Tally{}, err
		}
		rows, span := selection.InTotals(totals)
		if rows == 0 || !span.Overlaps(selection.Span) {
			continue
		}
		if selection.Covers(span) {
			all.add(rows, span)
			continue
		}
		own = Tally{Span: event.Never}
		if err := each(stream, selection.Span, addBlock); err != nil {
			return Tally{}, err
		}
		all.add(own.Rows, own.Span)
		if tailsAreCounted && stream.HasTail() {
			continue // its rows may lie anywhere
		}
		if all.Known == nil {
			all.Known = store.Whereabouts{}
		}
		all.Known[stream] = own.Span
	}
	return all, nil
}

func (t *Tally) addBlock(view *store.View, ref store.Ref, selection *store.Selection) error {
	if rows, span := selection.InBlock(ref.Header); rows == 0 || selection.Covers(span) {
		t.add(rows, span)
		return nil
	}
	_, reach, err := openRows(view, ref, selection)
	if err != nil {
		return err
	}
	rows, err := reach.Count(selection.Span)
	if rows > 0 && err == nil {
		t.add(int64(rows), reach.Span(reach.Events(selection.Span)))
	}
	return err
}
