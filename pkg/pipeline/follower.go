package pipeline

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// A Follower is told of each commit, one at a time and in order. It is given only the events that are newly stored.
type Follower interface {
	// Record may add to the commit. It runs under the store's writer lock, and so must be quick.
	Record(tx *store.Tx, events []*event.Event, from []event.Provenance)
	// Follow is called once the commit is on disk, and before its events are acknowledged.
	Follow(events []*event.Event)
}

// SetFollower must be called before any event.
func (p *Pipeline) SetFollower(follower Follower) { p.follower = follower }

// commitEvents stores the events, and in the same batch the marks that wait and the listener's and follower's records.
func (p *Pipeline) commitEvents(events []*event.Event, from []event.Provenance) ([]store.Outcome, error) {
	marks := p.discards.takeUnsaved()
	var stored []*event.Event
	outcomes, err := p.store.CommitWith(events, from, func(tx *store.Tx, outcomes []store.Outcome) error {
		if marks != nil {
			if err := p.discards.log.AppendIn(tx, marks); err != nil {
				return err
			}
		}
		if p.listener != nil {
			p.listener.Record(tx)
		}
		if p.follower != nil {
			stored = onlyStored(events, outcomes)
			p.follower.Record(tx, stored, onlyStored(from, outcomes))
		}
		return nil
	})
	if err != nil {
		p.discards.giveBack(marks)
		return nil, err
	}
	if p.follower != nil {
		p.follower.Follow(stored)
	}
	return outcomes, nil
}

func onlyStored[T any](all []T, outcomes []store.Outcome) []T {
	stored := make([]T, 0, len(all))
	for i, outcome := range outcomes {
		if outcome == store.Stored {
			stored = append(stored, all[i])
		}
	}
	return stored
}
