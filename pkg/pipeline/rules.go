package pipeline

import (
	"cmp"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

// SetRules puts apply in force from the next group on; nil means no rules. It is
// given each new event once, and may change the item's Event or call its Sift, Drop
// or Reject. Under a stock trigger it is called concurrently.
func (p *Pipeline) SetRules(apply func(*Item)) { p.rules.Store(&apply) }

// Rules applies what SetRules was last given. A pipeline with no rules may leave it out.
func (p *Pipeline) Rules(_ interfaces.AppFunctionContext, data any) (bool, any) {
	return p.apply(rulesStage, data, func(g *Group) error {
		apply := p.rules.Load()
		if apply == nil || *apply == nil {
			return nil
		}
		for item := range g.pending() {
			(*apply)(item)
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
