package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// ErrTooManySeries is the reason given for an event that the store has no room to name.
var ErrTooManySeries = errors.New("event would take the store past its limit of series (Historian.Store.MaxSeries)")

// Sink writes the batch's events and dead letters, and returns once they are
// synced. Under a stock trigger it hands a newly stored event on to the next
// function as Validate got it, and ends the pipeline for any other.
func (p *Pipeline) Sink(_ interfaces.AppFunctionContext, data any) (bool, any) {
	proceed, result := p.apply(sinkStage, data, func(g *Group) error {
		if g.batch == nil {
			return nil
		}
		return p.writeOnce(g.batch)
	})
	g, ok := result.(*Group)
	if !ok || g.input == nil {
		return proceed, result
	}
	switch item := g.Items[0]; item.Fate {
	case Stored:
		return true, g.input
	case DeadLettered:
		return false, fmt.Errorf("kept as a dead letter: %w", item.Reason)
	default:
		return false, nil
	}
}

// writeOnce lets the first of a batch's callers write it for all.
func (p *Pipeline) writeOnce(b *batch) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	if !b.written {
		p.seal(b)
		b.written, b.err = true, p.guard(sinkStage.String(), func() error { return p.write(b.items) })
	}
	return b.err
}

func (p *Pipeline) write(items []*Item) error {
	if p.listener != nil {
		p.listener.Hear(items)
	}
	// Readings that were set aside go first: once their event is stored, its redelivery is a duplicate.
	if err := p.saveLetters(items); err != nil {
		return err
	}
	if err := p.commit(items); err != nil {
		return err
	}
	if err := p.saveLetters(items); err != nil {
		return err
	}
	// A crash must not let a catch-up make a second dead letter, or judge its own events again.
	if slices.ContainsFunc(items, func(item *Item) bool { return item.Missed || item.Fate == DeadLettered }) {
		return p.SaveDiscards()
	}
	return nil
}

func (p *Pipeline) saveLetters(items []*Item) error {
	var letters [][]byte
	for _, item := range items {
		letters = append(letters, item.unsaved...)
	}
	if letters == nil {
		return nil
	}
	if err := p.letters.Append(letters...); err != nil {
		return fmt.Errorf("write dead letters: %w", err)
	}
	for _, item := range items {
		if item.unsaved != nil && item.discarded {
			p.discards.add(markOf(item.Event))
		}
		item.unsaved = nil
	}
	return nil
}

func (p *Pipeline) commit(all []*Item) error {
	items, events := make([]*Item, 0, len(all)), make([]*event.Event, 0, len(all))
	from := make([]event.Provenance, 0, len(all))
	for _, item := range all {
		if item.Fate == Pending {
			items, events, from = append(items, item), append(events, item.Event), append(from, item.provenance())
		}
	}
	if len(events) == 0 {
		return nil
	}
	outcomes, err := p.commitEvents(events, from)
	if err != nil {
		for _, item := range items {
			item.attempted = true
		}
		return fmt.Errorf("commit: %w", err)
	}
	for i, item := range items {
		switch {
		case outcomes[i] == store.TooManySeries:
			item.Reject(ErrTooManySeries)
			if item.isJudgedOnce() && item.Fate == DeadLettered {
				p.discards.add(markOf(item.Event).forCatchUp())
			}
		case outcomes[i] == store.Duplicate && !item.attempted:
			item.Fate = Duplicate
		default:
			item.Fate = Stored
		}
	}
	return nil
}
