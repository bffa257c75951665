package query

import (
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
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
		view.UseCache()
		tally, err := read.Count(ctx, view, selection)
		return tally.Rows, err
	})
}
