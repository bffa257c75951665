package meaning

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const (
	// CounterReach is how many changes of value to either side of a rise can decide how it counts.
	CounterReach = 128
	// longestGlitch is the most changes of value after which a counter has still come back soon.
	longestGlitch = 16
	// stepReach is how many changes to either side show a counter's usual step.
	stepReach = 16
	// jitterMemory is for how many changes a counter that stepped back must pass its old level before it counts again.
	jitterMemory = 32
	// counterBatch is how many levels a Counter gathers before it counts them.
	counterBatch = 1024
)

// A Tally is told what a counter did, in order of time.
type Tally interface {
	// SameBucketUntil returns the time up to which rises from this time on may be told as one.
	SameBucketUntil(time int64) int64
	// Rose tells of a rise between two times, which are equal if the time of the rise is known.
	// level is the greater value of the counter at those times.
	Rose(from, to int64, amount event.Number, level float64)
	// Reset tells of a restart, or of another meter.
	Reset(time int64)
	// Glitch tells of readings that were passed over.
	Glitch(span event.Span)
}

// A Counter works out how far a meter really rose, from readings with jitter, glitches, wraps and restarts.
// Each verdict depends only on the CounterReach changes around it, so it is the same whatever range is read.
type Counter struct {
	Rollover float64
	Tally    Tally

	levels []level
	// The levels before searched have been searched for glitches, and those before counted have been told of.
	searched, counted int
	// trusted is the last searched level that was no glitch, and base is the last counted one.
	trusted, base int
	// ceiling is the highest of the latest levels, from lastReset on.
	ceiling, lastReset int
}

// level is a value that a counter showed in one or more readings in a row.
type level struct {
	Sample         // the first of those readings
	last   int64   // the time of the last
	usual  float64 // the usual step around it, once usualStep has worked that out
	pace   float64 // the usual time between readings around it, once usualPace has worked that out
	shared bool    // the rise to it came at some time since the reading before
	glitch bool
}

// Restart forgets all samples, and keeps their memory.
func (c *Counter) Restart() { *c = Counter{Rollover: c.Rollover, Tally: c.Tally, levels: c.levels[:0]} }

// Add takes the next reading that has a number. polled says that the series was polled since the one before.
func (c *Counter) Add(sample *Sample, polled bool) {
	if n := len(c.levels); n > 0 && c.levels[n-1].riseTo(sample) == 0 {
		c.levels[n-1].last = sample.Time
		return
	}
	c.levels = append(c.levels, level{Sample: *sample, last: sample.Time, shared: polled})
	if len(c.levels) == counterBatch {
		c.countAllButTheNewest()
	}
}

func (c *Counter) countAllButTheNewest() {
	c.searchUpTo(len(c.levels) - longestGlitch - stepReach - 2)
	c.countUpTo(c.searched - longestGlitch)
	dropped := c.counted - CounterReach
	c.levels = append(c.levels[:0], c.levels[dropped:]...)
	for _, index := range [...]*int{&c.searched, &c.counted, &c.trusted, &c.base, &c.ceiling, &c.lastReset} {
		*index = max(*index-dropped, 0)
	}
}

// End counts the remaining readings.
func (c *Counter) End() {
	c.searchUpTo(len(c.levels))
	c.countUpTo(len(c.levels))
}

func (c *Counter) countUpTo(end int) {
	for i := max(c.counted, 1); i < end; i++ {
		switch {
		case c.levels[i].glitch:
			c.tellOfGlitch(i)
			continue
		case i-c.base > CounterReach/2: // nothing so far back can be trusted
			c.reset(i)
		case c.rise(c.base, i) < 0:
			c.countFall(i)
		default:
			i = c.countRise(i, end)
		}
		c.base = i
	}
	c.counted = end
}

// tellOfGlitch tells once of each row of glitches, at its last level.
func (c *Counter) tellOfGlitch(i int) {
	if i+1 == len(c.levels) || !c.levels[i+1].glitch {
		c.Tally.Glitch(event.Span{Start: c.levels[c.base+1].Time, End: c.levels[i].last})
	}
}

// rise is the change from one level to another.
func (c *Counter) rise(from, to int) float64 { return c.levels[from].riseTo(&c.levels[to].Sample) }

// countRise counts the rise to level i, and with it those that follow in the same bucket. It returns the last of them.
func (c *Counter) countRise(i, end int) int {
	c.lowerCeiling(i)
	if c.rise(c.ceiling, i) < 0 {
		return i
	}
	until := c.Tally.SameBucketUntil(c.levels[c.base].last)
	for i+1 < end && c.levels[i+1].Time <= until && !c.levels[i+1].glitch && c.rise(i, i+1) > 0 {
		i++
	}
	c.tellOfRise(i, c.levels[i].Number().Sub(c.levels[c.ceiling].Number()))
	c.ceiling = i
	return i
}

// lowerCeiling forgets a ceiling that lies too far before level i.
func (c *Counter) lowerCeiling(i int) {
	if i-c.ceiling <= jitterMemory {
		return
	}
	c.ceiling = c.base
	for j := c.base - 1; j >= max(i-jitterMemory, c.lastReset); j-- {
		if !c.levels[j].glitch && c.rise(c.ceiling, j) > 0 {
			c.ceiling = j
		}
	}
}

// countFall judges the fall from the base to level i.
func (c *Counter) countFall(i int) {
	usual, now := c.usualStep(i), &c.levels[i]
	if c.isJitter(c.base, i, usual) {
		return
	}
	c.lowerCeiling(i)
	ordinary := c.ordinaryStep(c.base, i, usual)
	switch {
	case c.isWrap(c.base, i, ordinary):
		if wrapped := c.wrappedRise(c.ceiling, i); wrapped.Float64() > 0 {
			c.tellOfRise(i, wrapped)
		}
		c.ceiling, c.lastReset = i, i
	case 0 <= now.Value && now.Value <= ordinary:
		c.tellOfRise(i, now.Number())
		c.reset(i)
	case -c.rise(c.base, i) > ordinaryFactor*usual:
		c.reset(i)
	}
}

func (c *Counter) reset(i int) {
	c.Tally.Reset(c.levels[i].Time)
	c.ceiling, c.lastReset = i, i
}

func (c *Counter) tellOfRise(i int, amount event.Number) {
	base, now := &c.levels[c.base], &c.levels[i]
	from := now.Time
	if now.shared {
		from = base.last
	}
	c.Tally.Rose(from, now.Time, amount, max(math.Abs(base.Value), math.Abs(now.Value)))
}

// width is the value at which a level's counter shows 0 again, or 0 if it has none.
func (c *Counter) width(i int) float64 {
	if c.Rollover > 0 || c.levels[i].Bits == 0 {
		return c.Rollover
	}
	return math.Ldexp(1, int(c.levels[i].Bits))
}

// wrappedRise is the rise from one level to another, if the counter wrapped once on the way.
func (c *Counter) wrappedRise(from, to int) event.Number {
	width := event.Float(c.width(from))
	if c.width(from) == math.Trunc(c.width(from)) {
		width = wholeNumber(c.width(from))
	}
	return width.Sub(c.levels[from].Number()).Add(c.levels[to].Number())
}

// isWrap reports whether a fall is an ordinary step across the end of the counter's range.
func (c *Counter) isWrap(from, to int, ordinary float64) bool {
	if c.width(from) == 0 {
		return false
	}
	wrapped := c.wrappedRise(from, to).Float64()
	return 0 < wrapped && wrapped <= ordinary
}
