// Package query is the read path. Each call answers from one view of the
// store, and stops when its context ends.
package query

import (
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// Engine answers queries. It is safe for concurrent use.
type Engine struct {
	store      *store.Store
	catalog    *meaning.Catalog
	gate       gate
	presences  presences
	rhythms    rhythms
	lastValues lastValues
	mostRanked int64
}

// New returns an Engine over s.
func New(s *store.Store) *Engine {
	return &Engine{
		store: s, catalog: meaning.NewCatalog(), gate: newGate(), mostRanked: MaxRankedValues,
		presences:  presences{byName: map[string]knownPresence{}},
		rhythms:    rhythms{bySeries: map[seriesName]knownRhythm{}},
		lastValues: lastValues{bySeries: map[seriesName]lastValue{}},
	}
}

// Catalog returns what the engine knows of devices and series apart from their readings.
func (e *Engine) Catalog() *meaning.Catalog { return e.catalog }

// viewing runs read on a view of some devices, or of all if none is named.
func viewing[T any](e *Engine, devices []string, read func(*store.View) (T, error)) (result T, err error) {
	view, err := e.store.View(devices)
	if err != nil {
		return result, err
	}
	defer view.Close()
	return read(view)
}

// Event returns the event with that id, or store.ErrNotFound. If the id was
// used again, it returns the last one committed.
func (e *Engine) Event(ctx context.Context, id string) (*event.Event, error) {
	return viewing(e, nil, func(view *store.View) (*event.Event, error) { return view.Find(ctx, id) })
}
