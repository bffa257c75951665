package pipeline

import "github.com/edgehistorian/app-historian/pkg/event"

// Outcome is the store's word on one event.
type Outcome uint8

// The outcomes.
const (
	OutcomeStored Outcome = iota
	OutcomeDuplicate
	OutcomeTooManySeries
)

// LogStats describes a Log.
type LogStats struct{ Entries, Bytes, Evicted int64 }

// Store is what the pipeline needs of *store.Store.
type Store interface {
	Contains(events []*event.Event) ([]bool, error)
	Commit(events []*event.Event) ([]Outcome, error)
}

// Log is what the pipeline needs of *store.Log.
type Log interface {
	Append(values ...[]byte) error
	Scan(after uint64, visit func(id uint64, value []byte) bool) error
	Remove(ids ...uint64) error
	Clear() error
	Stats() LogStats
}
