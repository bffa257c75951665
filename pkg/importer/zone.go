package importer

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// ParseZone reads a name such as Europe/Berlin, or a fixed offset such as +01:00 or UTC-7.
func ParseZone(text string) (*time.Location, error) {
	if shift := strings.TrimPrefix(strings.TrimPrefix(text, "UTC"), "GMT"); strings.IndexAny(shift, "+-") == 0 {
		if seconds, rest, ok := cutOffset(shift); ok && rest == "" {
			return time.FixedZone(text, seconds), nil
		}
	}
	zone, err := time.LoadLocation(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone: give a name such as Europe/Berlin, or an offset such as +01:00",
			text)
	}
	return zone, nil
}

// localClock finds the instants at which a zone's clocks showed a time. All are in seconds since 1970.
type localClock struct {
	zone *time.Location
	// Clock times in [from, to) are far from any change, and have this offset.
	from, to, offset int64
}

// instants returns one instant twice, or both of a time that was repeated. It reports false for one that was skipped.
func (c *localClock) instants(wall int64) (early, late int64, ok bool) {
	if wall >= c.from && wall < c.to {
		return wall - c.offset, wall - c.offset, true
	}
	start, end := time.Unix(wall, 0).In(c.zone).ZoneBounds()
	c.from, c.to, c.offset = start.Unix()+secondsPerDay, end.Unix()-secondsPerDay, c.offsetAt(wall)
	if end.IsZero() {
		c.to = math.MaxInt64
	}
	early, late = wall-c.offsetAt(wall-secondsPerDay), wall-c.offsetAt(wall+secondsPerDay)
	earlyFits, lateFits := early+c.offsetAt(early) == wall, late+c.offsetAt(late) == wall
	if !earlyFits {
		early = late
	} else if !lateFits {
		late = early
	}
	return early, late, earlyFits || lateFits
}

func (c *localClock) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(c.zone).Zone()
	return int64(offset)
}

func (c *localClock) nameAt(instant int64) string {
	name, _ := time.Unix(instant, 0).In(c.zone).Zone()
	return name
}

// course is where the rows of one series have got to, in nanoseconds.
type course struct {
	last int64
	// lastEarly is the earlier instant of the last row's clock time, and repeats counts the rows so far
	// in a repeated hour.
	lastEarly int64
	repeats   int
	// isCoarse says that rows share clock times anyway. isPaired says that the rows of a repeated hour come two by two.
	isCoarse, isPaired bool
}

// next picks the instant of a repeated clock time that carries the series on.
func (c *course) next(early, late int64, descending bool) int64 {
	first, second, ahead := early, late, early-c.last
	if descending {
		first, second, ahead = late, early, c.last-late
	}
	isSameClock := early == c.lastEarly
	c.repeats++
	if early == late {
		c.isCoarse, c.isPaired, c.repeats = c.isCoarse || isSameClock, false, 0
	}
	c.isPaired = c.isPaired || c.repeats == 2 && isSameClock && !c.isCoarse
	hasGoneBack := c.last != 0 && ahead < 0 && ahead >= 2*(early-late)
	c.last, c.lastEarly = first, early
	if c.isPaired && isSameClock || !c.isPaired && hasGoneBack {
		c.last = second
	}
	return c.last
}
