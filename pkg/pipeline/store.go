package pipeline

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// Store is what the pipeline needs of *store.Store.
type Store interface {
	Contains(events []*event.Event) ([]bool, error)
	CommitWith(
		events []*event.Event, from []event.Provenance, also func(*store.Tx, []store.Outcome) error,
	) ([]store.Outcome, error)
}

// Log is what the pipeline needs of *store.Log.
type Log interface {
	Append(values ...[]byte) error
	Scan(after uint64, visit func(id uint64, value []byte) bool) error
	Replace(values map[uint64][]byte) error
	Remove(ids ...uint64) error
	Clear() error
	Stats() store.LogStats
}
