package pipeline

import (
	"fmt"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// rejectUnreadable rejects the items whose duplicates would be in blocks that cannot be read. It finds them by halves.
func (p *Pipeline) rejectUnreadable(items []*Item) error {
	events := make([]*event.Event, len(items))
	for i, item := range items {
		events[i] = item.Event
	}
	_, err := p.store.Contains(events)
	if !store.IsUnreadable(err) {
		return err
	}
	if len(items) == 1 {
		items[0].Reject(fmt.Errorf("cannot tell whether the event is stored already: %w", err))
		return nil
	}
	for half := range slices.Chunk(items, (len(items)+1)/2) {
		if err := p.rejectUnreadable(half); err != nil {
			return err
		}
	}
	return nil
}
