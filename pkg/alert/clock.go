package alert

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// A sender whose clock was never seen to be right is taken to be live once its origins have kept
// within paceSlack of our pace for paceTime and paceReadings. A backlog comes faster.
const (
	paceSlack    = int64(5 * time.Second)
	paceTime     = time.Minute
	paceReadings = 3
	// An origin is taken to be in seconds or the like only if it is then within oddUnitReach of now.
	// Any other is from a clock that has begun anew in 1970.
	oddUnitReach = int64(365 * 24 * time.Hour)
)

// clock places one subject's origins on our clock, so that a device that thinks it is 1970 can still raise an alert.
type clock struct {
	// newest is when the newest reading was taken, but never past its arrival. origin is its origin as sent.
	newest, origin int64
	// received is when that reading came, or 0 if it was before the start.
	received int64
	// steps is the times between the last three readings.
	steps [2]int64
	wrong *wrongClock // nil while its origins are about now
}

type wrongClock struct {
	behind int64 // as proven, or 0

	trial    int64
	since    time.Time
	readings int
}

func likelyTime(origin int64) int64 { return event.LikelyTime(max(origin, 0)) }

// place returns when a reading was taken, and whether that is too long ago.
func (c *clock) place(origin int64, in *arrival) (at int64, late bool) {
	if abs(in.wall-origin) <= in.lateness && (c.wrong == nil || c.wrong.isRight(in.wall-origin)) {
		c.wrong = nil
		return origin, false
	}
	if c.wrong == nil {
		c.wrong = &wrongClock{}
	}
	w := c.wrong
	at = w.inNanoseconds(origin, in)
	behind := in.wall - at
	if abs(behind) <= in.lateness && w.isRight(behind) {
		*w = wrongClock{}
		return at, false
	}
	w.readings++
	if abs(behind-w.trial) > paceSlack {
		w.trial, w.since, w.readings = behind, in.now, 1
	} else if w.readings >= paceReadings && in.now.Sub(w.since) >= paceTime {
		w.behind = w.trial
	}
	switch {
	case abs(behind-w.behind) <= in.lateness:
		return at + w.behind, false
	case behind < 0: // the future is no history
		return in.wall, false
	}
	return at, true
}

// isRight reports whether a reading that is so far behind fits a right clock better than the one that is proven.
func (w *wrongClock) isRight(behind int64) bool { return abs(behind) <= abs(behind-w.behind) }

func (w *wrongClock) inNanoseconds(origin int64, in *arrival) int64 {
	origin = max(origin, 0)
	likely := likelyTime(origin)
	if abs(in.wall-likely) > oddUnitReach || abs(in.wall-origin-w.behind) <= in.lateness {
		return origin
	}
	return likely
}

// byOwnClock is an origin in nanoseconds, with no correction. place must have seen it.
func (c *clock) byOwnClock(origin int64, in *arrival) int64 {
	if c.wrong == nil {
		return origin
	}
	return c.wrong.inNanoseconds(origin, in)
}

// isBehind reports whether a reading is older than the newest, unless it is our own clock that has stepped back.
func (c *clock) isBehind(at, wall int64) bool { return at < c.newest && c.newest <= wall }

// advance takes in a reading that is not behind.
func (c *clock) advance(origin, at, wall int64) {
	at = min(at, wall)
	if c.newest != 0 {
		c.steps = [2]int64{c.steps[1], at - c.newest}
	}
	c.newest, c.origin, c.received = at, origin, wall
}

func (c *clock) newestArrival() meaning.Arrival {
	return meaning.Arrival{Origin: c.newest, Received: c.received}
}

func abs(n int64) int64 { return max(n, -n, ^n) } // ^n stands in where -n overflows
