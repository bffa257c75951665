package alert

import (
	"fmt"
	"math"
	"time"
)

const (
	// A rate looks back over this many points, spread over its window.
	ratePoints = 8
	// warmUp is how many readings make a mean worth comparing with.
	warmUp = 10
)

type point struct {
	at    int64
	value float64
}

// trend is what a rate or a deviation remembers of a series. It does not grow with the window.
type trend struct {
	points []point // a rate's, oldest first

	readings       int
	last           int64
	mean, variance float64
}

// add takes a value in, and returns how far it has moved, in the unit of the rule's limit.
func (t *trend) add(p *plan, next point) (move float64, known bool) {
	if p.Rate != nil {
		return t.change(next, p.window)
	}
	return t.deviation(next, p.window, p.Deviation.Unit)
}

// change is over about one window. It is scaled down from a longer time, but never
// up from a shorter one, which would make a steep slope of noise.
func (t *trend) change(next point, window time.Duration) (move float64, known bool) {
	if n := len(t.points); n > 0 && next.at < t.points[n-1].at {
		t.points = t.points[:0]
	}
	for len(t.points) > 1 && next.at-t.points[1].at >= int64(window) {
		t.points = append(t.points[:0], t.points[1:]...)
	}
	if known = len(t.points) > 0; known {
		base := t.points[0]
		move = (next.value - base.value) * min(1, float64(window)/float64(next.at-base.at))
	}
	if !known || next.at-t.points[len(t.points)-1].at >= int64(window)/ratePoints {
		t.points = append(t.points, next)
	}
	return move, known
}

// deviation is from the mean before this value. Older values count less, by a factor of e each window.
func (t *trend) deviation(next point, window time.Duration, unit string) (move float64, known bool) {
	away := next.value - t.mean
	switch move = away; {
	case away == 0:
	case unit == "percent":
		move = 100 * away / math.Abs(t.mean)
	case unit == "sigma":
		move = away / math.Sqrt(t.variance)
	}
	t.readings++
	weight := max(1/float64(t.readings), -math.Expm1(-float64(next.at-t.last)/float64(window)))
	if t.readings > 1 {
		// One reading after a long pause does not replace all that is known.
		weight = min(weight, 0.5)
	}
	t.last, t.mean, t.variance = next.at, t.mean+weight*away, (1-weight)*(t.variance+weight*away*away)
	known = t.readings > warmUp
	if sum := t.mean + t.variance; math.IsNaN(sum) || math.IsInf(sum, 0) {
		*t = trend{} // a value near the largest float would spoil it for good
	}
	return move, known
}

// explain puts trouble into words.
func (p *plan) explain(move float64) string {
	if p.when != nil {
		return "The condition " + shorten(p.When) + " holds."
	}
	if p.Rate != nil {
		return fmt.Sprintf("The value has changed by %+.4g in %s; the limit is %g.", move, p.Rate.Per, p.band.Limit)
	}
	unit := map[string]string{"percent": "%", "sigma": " sigma"}[p.Deviation.Unit]
	if math.IsInf(move, 0) {
		return fmt.Sprintf("The value has left its steady mean over %s.", p.Deviation.Window)
	}
	return fmt.Sprintf("The value is %+.4g%s from its mean over %s; the limit is %g%s.", move, unit, p.Deviation.Window, p.band.Limit, unit)
}
