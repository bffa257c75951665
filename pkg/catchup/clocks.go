package catchup

import (
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// mostClocks bounds the devices whose clocks are known to differ from ours.
const mostClocks = 1000

// clocks relates origins to our time, by device. It lists only the clocks that were off when last heard.
type clocks map[string]clock

type clock struct {
	// Ahead is how far the device's clock is ahead of ours.
	Ahead int64 `json:"ahead"`
	// Unit is the nanoseconds in one step of its origins.
	Unit int64 `json:"unit"`
}

// learn takes in an event that has just arrived, and reports whether that has changed anything.
func (c clocks) learn(e *event.Event, arrived int64) bool {
	if e.Origin <= 0 || len(c) == 0 && isNear(e.Origin, arrived) {
		return false
	}
	stamped := event.LikelyTime(e.Origin)
	heard := clock{Ahead: stamped - arrived, Unit: max(stamped/e.Origin, 1)}
	known, listed := c[e.Device]
	switch {
	case isNear(e.Origin, arrived):
		delete(c, e.Device)
		return listed
	case listed && known.Unit == heard.Unit && isNear(known.Ahead, heard.Ahead):
		return false
	case !listed && len(c) == mostClocks:
		for other := range c {
			delete(c, other)
			break
		}
	}
	c[strings.Clone(e.Device)] = heard
	return true
}

func isNear(a, b int64) bool { return a-b <= slack/2 && b-a <= slack/2 }

// sentAt returns when an event was sent, by our clock.
func (c clocks) sentAt(e *event.Event) int64 {
	return addClamped(event.LikelyTime(max(e.Origin, 0)), -c[e.Device].Ahead)
}

// origins returns, in order, the origins that events sent within a span of our time may have.
func (c clocks) origins(span event.Span) []event.Span {
	all := []event.Span{{Start: max(span.Start, 0), End: span.End}}
	for _, clock := range c {
		start, end := addClamped(span.Start, clock.Ahead), addClamped(span.End, clock.Ahead)
		all = append(all, event.Span{Start: start / clock.Unit, End: end / clock.Unit})
	}
	return union(all)
}

// addClamped keeps the sum among the origins that core-data can be asked for.
func addClamped(at, by int64) int64 {
	if by > 0 && at > event.Always.End-by {
		return event.Always.End
	}
	return max(at+by, 0)
}
