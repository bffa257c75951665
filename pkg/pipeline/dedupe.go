package pipeline

import (
	"fmt"
	"slices"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// Dedupe marks the events that the store or an earlier item of the group
// already holds, or that rules have discarded, so that rules never see a
// redelivery. Between concurrent calls the store has the last word, in Sink.
func (p *Pipeline) Dedupe(_ interfaces.AppFunctionContext, data any) (bool, any) {
	return p.apply(dedupeStage, data, p.dedupe)
}

func (p *Pipeline) dedupe(g *Group) error {
	p.discards.markRedeliveries(g)
	events := make([]*event.Event, 0, len(g.Items))
	for item := range g.pending() {
		events = append(events, item.Event)
	}
	if len(events) == 0 {
		return nil
	}
	stored, err := p.store.Contains(events)
	if store.IsUnreadable(err) {
		if err = p.rejectUnreadable(slices.Collect(g.pending())); err == nil {
			return p.dedupe(g)
		}
	}
	if err != nil {
		return fmt.Errorf("look for duplicates: %w", err)
	}
	seen := event.NewSet(len(events))
	for _, item := range g.Items {
		if item.discarded { // in a group that is retried after a panic
			seen.Add(item.Event)
		}
	}
	i := 0
	for item := range g.pending() {
		if stored[i] || seen.Has(item.Event) {
			item.Fate = Duplicate
		} else {
			seen.Add(item.Event)
		}
		i++
	}
	return nil
}
