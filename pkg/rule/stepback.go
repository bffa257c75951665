package rule

import (
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

// leastStep is how far readings may be out of order by chance.
const leastStep = int64(2 * time.Second)

// A lateRun is the live readings that have come since a series' newest, and are all older than that.
// They are a backlog, or the device's clock has stepped back.
type lateRun struct {
	arrivals []meaning.Arrival
	// last remembers the latest of them alone.
	last expression.Memory
}

// ApplyLive is Apply for live data that came at a time, in Unix nanoseconds. 0 stands for now.
func (g *Engine) ApplyLive(e *event.Event, came int64) (verdicts []Verdict) {
	g.withRunner(func(x *runner) {
		x.came = came
		verdicts = x.run(e, Live)
	})
	return verdicts
}

// continueLate returns the past that a live reading continues, which is older than what m remembers.
// That is an empty one until such readings show that the clock has stepped back. Then m goes on from them.
func (p *past) continueLate(m *expression.Memory, origin, came int64) *expression.Memory {
	origin = event.LikelyTime(origin)
	newest := meaning.Arrival{Origin: event.LikelyTime(m.Origin)}
	if origin > newest.Origin-leastStep {
		return nil
	}
	if came == 0 {
		came = time.Now().UnixNano()
	}
	run := p.late[m]
	if run == nil {
		run = &lateRun{}
		p.late[m] = run
	}
	if len(run.arrivals) == meaning.RhythmReach {
		run.arrivals = slices.Delete(run.arrivals, 0, 1)
	}
	run.arrivals = append(run.arrivals, meaning.Arrival{Origin: origin, Received: came})
	// A rule cannot wait to see what follows a reading, so it goes only by the pace of two or more.
	if meaning.SteppedBack(newest, run.arrivals, meaning.Rhythm{}) {
		delete(p.late, m)
		*m = run.last
		return m
	}
	run.last = expression.Memory{}
	return &run.last
}
