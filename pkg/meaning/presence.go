package meaning

import (
	"slices"
	"time"
)

// assumedInterval stands for a device's usual one until it has reported twice.
const assumedInterval = 5 * time.Minute

// Activity is what the latest events from one source of a device show.
type Activity struct {
	LastSeen int64
	Rhythm   Rhythm
	// IsKnown says that the rhythm comes from the settings or core-metadata.
	IsKnown bool
	// Times are the latest origins, oldest first.
	Times []Sample
}

// Presence says when a device last reported, and until when it counts as online.
type Presence struct {
	LastSeen, OnlineUntil int64
	// Interval is the usual time between its events, or 0 if it has none.
	Interval time.Duration
}

// PresenceOf judges a device by its quickest poll that was still going when it was last seen.
// So a command, or a value that is sent on change, does not keep a polled device online.
func PresenceOf(activities []Activity) (p Presence) {
	for _, a := range activities {
		p.LastSeen = max(p.LastSeen, a.LastSeen)
	}
	for _, a := range activities {
		isGoing := a.Rhythm.Interval > 0 && a.Rhythm.Holds(between(a.LastSeen, p.LastSeen)-time.Duration(ClockSlack))
		if isGoing && (p.Interval == 0 || a.Rhythm.Interval < p.Interval) {
			p.Interval = a.Rhythm.Interval
		}
	}
	switch {
	case p.Interval > 0:
		p.OnlineUntil = overdueAt(p.LastSeen, p.Interval)
	case slices.ContainsFunc(activities, func(a Activity) bool { return a.IsKnown && a.Rhythm.Sampling == OnChange }):
		p.OnlineUntil = never // its silence says only that nothing has changed
	default:
		for _, a := range activities {
			usual := usualSilence(a.Times)
			if usual > 0 && (p.Interval == 0 || usual < p.Interval) {
				p.Interval = usual
			}
			if usual == 0 {
				usual = assumedInterval
			}
			p.OnlineUntil = max(p.OnlineUntil, overdueAt(a.LastSeen, usual))
		}
	}
	return p
}

// IsOnline takes in what core-metadata says of the device, which may be nil.
func (p Presence) IsOnline(now int64, device *Device) bool {
	if device != nil && (device.IsRetired() || device.Down && p.LastSeen <= device.GoneSince) {
		return false
	}
	// A device that was last seen far in the future was seen before our own clock stepped back.
	return now <= p.OnlineUntil && (p.LastSeen <= now || p.LastSeen-now <= p.OnlineUntil-p.LastSeen)
}

const never = 1<<63 - 1

func overdueAt(lastSeen int64, interval time.Duration) int64 {
	patience := int64(missedPolls*min(interval, 366*24*time.Hour)) + ClockSlack
	return min(lastSeen, never-patience) + patience
}

// usualSilence is the second longest step of a series that has no rhythm, which
// allows for one outage. It is 0 if there is none.
func usualSilence(samples []Sample) time.Duration {
	steps := appendSteps(nil, samples)
	if len(steps) == 0 {
		return 0
	}
	slices.Sort(steps)
	return time.Duration(min(steps[max(len(steps)-2, 0)], 1<<60))
}
