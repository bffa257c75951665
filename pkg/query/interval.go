package query

import (
	"math"
	"sort"
	"time"
	_ "time/tzdata" // gateways and containers often have no zone files

	"github.com/edgehistorian/app-historian/pkg/event"
)

const (
	day = 24 * time.Hour
	// farthest is the origin, either way, beyond which calendar arithmetic could
	// overflow: about the years 1696 and 2243. All beyond it is one bucket.
	farthest = int64(100_000 * day)
)

// Interval cuts time into buckets. The zero value makes one bucket of everything.
type Interval struct {
	every, offset int64
	months        int
	zone          *time.Location // nil where every bucket has one length
}

// Every makes buckets that start offset past each multiple of a length. In a
// zone, those over an hour follow its clocks, so that a day may have 23 or 25
// hours. The zone may be nil.
func Every(length, offset time.Duration, zone *time.Location) Interval {
	in := Interval{every: int64(length), offset: int64(offset % length)}
	if length > time.Hour && length <= 10*366*day && zone != time.UTC {
		in.zone = zone
	} else if zone != nil {
		in.offset -= zoneOffset(zone, time.Now().UnixNano())
	}
	in.offset = floorMod(in.offset, in.every)
	return in
}

// Months makes buckets of 1 to 120 calendar months, counted from January 1970.
func Months(count int, zone *time.Location) Interval { return Interval{months: count, zone: zone} }

// IsZero reports whether everything falls in one bucket.
func (in Interval) IsZero() bool { return in.every == 0 && in.months == 0 }

// At returns the bucket that holds an origin.
func (in Interval) At(origin int64) event.Span {
	switch {
	case in.IsZero():
		return event.Always
	case in.zone == nil:
		past := floorMod(floorMod(origin, in.every)-in.offset, in.every)
		return event.Span{Start: shifted(origin, -past), End: shifted(origin, in.every-1-past)}
	case origin < -farthest:
		return event.Span{Start: math.MinInt64, End: -farthest - 1}
	case origin > farthest:
		return event.Span{Start: farthest + 1, End: math.MaxInt64}
	}
	from, to := in.onTheWall(origin + zoneOffset(in.zone, origin))
	end := FirstShowing(in.zone, to)
	for end <= origin { // the clocks went back into a bucket that had ended
		from, to = in.onTheWall(to)
		end = FirstShowing(in.zone, to)
	}
	return event.Span{Start: max(FirstShowing(in.zone, from), -farthest), End: min(end-1, farthest)}
}

// onTheWall gives the starts of a bucket and of the next, all in wall-clock time.
func (in Interval) onTheWall(wall int64) (from, to int64) {
	if in.months == 0 {
		from = wall - floorMod(wall-in.offset, in.every)
		return from, from + in.every
	}
	year, month, _ := time.Unix(0, wall).UTC().Date()
	month -= time.Month(floorMod(int64(year-1970)*12+int64(month-1), int64(in.months)))
	start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return start.UnixNano(), start.AddDate(0, in.months, 0).UnixNano()
}

// Count is about how many buckets a span touches.
func (in Interval) Count(span event.Span) int64 {
	if in.IsZero() {
		return 1
	}
	first := in.At(span.Start)
	if span.End <= first.End {
		return 1
	}
	length := uint64(max(in.every, int64(in.months)*int64(30*day)))
	return int64(min(uint64(span.End-first.End-1)/length, math.MaxInt32)) + 2
}

func zoneOffset(zone *time.Location, at int64) int64 {
	_, seconds := time.Unix(0, at).In(zone).Zone()
	return int64(seconds) * int64(time.Second)
}

// FirstShowing is the first instant at which the zone's clocks show a time or a
// later one. time.Date does not promise that for a repeated or skipped time.
func FirstShowing(zone *time.Location, wall int64) int64 {
	if wall < -farthest || wall > farthest {
		return wall
	}
	before, after := zoneOffset(zone, wall-int64(day)), zoneOffset(zone, wall+int64(day))
	for _, offset := range [...]int64{before, after} {
		if before == after || zoneOffset(zone, wall-offset) == offset {
			return wall - offset
		}
	}
	const second = int64(time.Second)
	from := wall - after - floorMod(wall, second)
	return from + second*int64(sort.Search(int((after-before)/second)+1, func(i int) bool {
		return zoneOffset(zone, from+int64(i)*second) == after
	}))
}

func floorMod(n, by int64) int64 {
	if n %= by; n < 0 {
		return n + by
	}
	return n
}

// shifted is origin + by, held within the range of origins.
func shifted(origin, by int64) int64 {
	if by < 0 {
		return max(origin, math.MinInt64-by) + by
	}
	return min(origin, math.MaxInt64-by) + by
}

// distance is the nanoseconds from one origin to a later one. It cannot overflow.
func distance(from, to int64) float64 { return float64(uint64(to - from)) }
