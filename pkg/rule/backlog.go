package rule

import (
	"maps"

	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

// EndBacklog ends a run of Missed events, so that the next starts from the readings stored before it.
// Live data goes on from the run where that is the newer, or a deadband would judge by a value that no longer stands.
func (g *Engine) EndBacklog() {
	g.running.Lock()
	defer g.running.Unlock()
	for _, s := range g.runner.set.all {
		if s.past != nil {
			s.past.endBacklog()
		}
	}
}

func (p *past) endBacklog() {
	maps.DeleteFunc(p.devices, func(key pastKey, resources map[string]*expression.Memory) bool {
		if key.arrival != Missed {
			return false
		}
		p.series -= 1 + len(resources)
		live := p.devices[pastKey{key.device, Live}]
		for resource, missed := range resources {
			if live[resource] != nil {
				takeNewer(live[resource], missed)
			}
		}
		return true
	})
}

func takeNewer(live, missed *expression.Memory) {
	if missed.Origin > live.Origin {
		live.Value, live.Origin, live.Since = missed.Value, missed.Origin, missed.Since
	}
	if missed.PassedOrigin > live.PassedOrigin {
		live.Passed, live.PassedOrigin = missed.Passed, missed.PassedOrigin
	}
}
