package alert

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// A sender's clock is taken to be wrong, and its data live, once its origins have kept
// within paceSlack of our pace for paceTime and paceReadings. A backlog comes faster.
const (
	paceSlack    = int64(5 * time.Second)
	paceTime     = time.Minute
	paceReadings = 3
)

// clock places one sender's origins on our clock, so that a device that thinks it is 1970 can still raise an alert.
type clock struct {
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
	if abs(in.wall-origin) <= in.lateness {
		c.wrong = nil
		return origin, false
	}
	at = likelyTime(origin)
	behind := in.wall - at
	if abs(behind) <= in.lateness {
		c.wrong = nil
		return at, false
	}
	if c.wrong == nil {
		c.wrong = &wrongClock{}
	}
	w := c.wrong
	if w.readings++; abs(behind-w.trial) > paceSlack {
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

func abs(n int64) int64 { return max(n, -n, ^n) } // ^n stands in where -n overflows
