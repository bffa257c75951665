package meaning

import "time"

const (
	// ClockSlack is how far two clocks may differ and both be right.
	ClockSlack = int64(10 * time.Second)
	// year2000 is the earliest time that a clock which has been set can show.
	year2000 = int64(946_684_800 * time.Second)
	// liveLateness is how long after its origin a reading may arrive and still be live.
	liveLateness = int64(10 * time.Minute)
	// commitDelay is how much the grouping of commits can change the time between two arrivals.
	commitDelay = float64(time.Second)
)

// IsUnsetClock reports whether an origin is from a clock that was never set, or is in the wrong unit.
func IsUnsetClock(origin int64) bool { return origin < year2000 }

// Arrival says when a reading was stamped, and when it came.
type Arrival struct{ Origin, Received int64 }

// IsLive reports whether the reading came at about the time that it was stamped.
func (a Arrival) IsLive() bool {
	return a.Received-liveLateness <= a.Origin && a.Origin <= a.Received+liveLateness
}

// KeepPace reports whether readings, in order of arrival, came about as far apart as they were stamped.
// Those of a live device do, however wrong its clock. Those of a backlog or an import come far quicker.
func KeepPace(arrivals []Arrival) bool {
	if len(arrivals) < 2 {
		return false
	}
	first, last := arrivals[0], arrivals[len(arrivals)-1]
	stamped := float64(last.Origin) - float64(first.Origin)
	arrived := float64(last.Received) - float64(first.Received)
	return stamped > 0 && arrived >= stamped/2 && arrived <= 2*stamped+commitDelay
}

// SteppedBack reports whether a device's clock has stepped back. newest is the series' reading with the
// greatest origin, and later are the last few that came after it, in order of arrival.
// rhythm is that of the series up to newest.
func SteppedBack(newest Arrival, later []Arrival, rhythm Rhythm) bool {
	if len(later) == 0 {
		return false
	}
	last := later[len(later)-1]
	switch {
	case KeepPace(later[max(0, len(later)-RhythmReach):]), len(later) > 2 && KeepPace(later[len(later)-2:]):
		return true
	case !newest.IsLive():
		return false
	case len(later) > 1:
		return IsUnsetClock(last.Origin) && float64(last.Origin)-float64(later[0].Origin) <= 2*commitDelay
	}
	// One reading shows no pace. It is no backlog if it is from 1970, or came in the place of the next poll.
	silence := time.Duration(last.Received - newest.Received)
	wasDue := rhythm.Interval > 0 && silence >= rhythm.Interval/2 && silence <= rhythm.Interval*3/2
	return IsUnsetClock(last.Origin) || wasDue
}
