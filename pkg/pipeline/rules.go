package pipeline

import (
	"cmp"
	"time"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// SetRules puts apply in force from the next group on; nil means no rules. It is
// given each new event once, and may change the item's Event or call its Sift, Drop
// or Reject. Under a stock trigger it is called concurrently.
func (p *Pipeline) SetRules(apply func(*Item)) { p.rules.Store(&apply) }

// UseRules is SetRules for the historian's own rules. The events that they discard
// are noted in s, which must be the pipeline's store. Call it before any event.
func (p *Pipeline) UseRules(rules *rule.Engine, s *store.Store) error {
	p.SetRules(func(item *Item) {
		verdicts := applyRules(rules, item)
		if verdicts == nil {
			return
		}
		if p.removed != nil && !item.History {
			p.removed(removedPart(item, verdicts), item.provenance())
		}
		item.Sift(func(*event.Reading) (bool, error) {
			verdict := verdicts[0]
			verdicts = verdicts[1:]
			return !verdict.Remove, verdict.Reason
		})
	})
	return p.discards.load(s)
}

func applyRules(rules *rule.Engine, item *Item) []rule.Verdict {
	switch {
	case item.Restored:
		return nil
	case item.Replayed != nil:
		return rules.Replay(item.Event, item.Replayed.Reason, item.Replayed.Context)
	case item.Missed:
		return rules.Apply(item.Event, rule.Missed)
	case item.History:
		return rules.Apply(item.Event, rule.Imported)
	}
	return rules.ApplyLive(item.Event, item.Heard)
}

// OnRemoved has a function told of the live readings that the rules of UseRules take out, in an event
// of their own that it must not keep. Call it before any event.
func (p *Pipeline) OnRemoved(tell func(*event.Event, event.Provenance)) { p.removed = tell }

func removedPart(item *Item, verdicts []rule.Verdict) *event.Event {
	part := *item.Event
	part.Readings = nil
	for i, verdict := range verdicts {
		if verdict.Remove {
			r := item.Event.Readings[i]
			if r.Resource != verdict.Resource {
				r.Original = `{"resourceName":` + string(wire.AppendString(nil, r.Resource)) + "}"
				r.Resource = verdict.Resource
			}
			part.Readings = append(part.Readings, r)
		}
	}
	return &part
}

// Sample returns a message's event as the rules would get it. One with no origin gets the present.
func Sample(message []byte) (*event.Event, error) {
	e, err := wire.Decode(message)
	if err != nil {
		return nil, err
	}
	e.Origin = cmp.Or(originOf(e), time.Now().UnixNano())
	if err := validate(e, nil); err != nil {
		return nil, err
	}
	flatten(e)
	return e, nil
}

// Rules applies what SetRules was last given. A pipeline with no rules may leave it out.
func (p *Pipeline) Rules(_ interfaces.AppFunctionContext, data any) (bool, any) {
	return p.apply(rulesStage, data, func(g *Group) error {
		apply := p.rules.Load()
		if apply == nil || *apply == nil {
			return nil
		}
		for item := range g.pending() {
			if item.ruled {
				continue
			}
			(*apply)(item)
			item.ruled, item.discarded = true, item.isJudgedOnce() && (item.Fate == Dropped || item.Fate == DeadLettered)
			if item.discarded && item.Settled() { // a dead letter counts once Sink has written it
				p.discards.add(markOf(item.Event))
			}
			if item.Fate != Pending {
				continue
			}
			// What rules leave behind must still be fit to store.
			if err := cmp.Or(checkPlaceable(item.Event), wire.CheckLimits(item.Event)); err != nil {
				item.Reject(err)
			} else {
				flatten(item.Event)
			}
		}
		return nil
	})
}
