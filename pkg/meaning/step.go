package meaning

import (
	"math"
	"slices"
)

// This file judges the size of a counter's change against the changes around it.

const (
	// A step is ordinary up to ordinaryFactor times the usual one.
	ordinaryFactor = 3
	// A step back is jitter up to jitterFactor times the usual step, if it is also under jitterShare of the level.
	jitterFactor = 10
	jitterShare  = 1.0 / 8
	// A change undoes another if their sizes differ by less than this share.
	undoneShare = 0.1
	// A counter of whole numbers that shows no steps of its own is taken to count batches of about this size.
	assumedBatch = 30
)

// usualStep returns the size that three quarters of the rises around level i do not exceed.
func (c *Counter) usualStep(i int) float64 {
	if c.levels[i].usual > 0 {
		return c.levels[i].usual
	}
	var buffer [2*stepReach + 1]float64
	steps := buffer[:0]
	for j := max(i-stepReach, 1); j <= min(i+stepReach, len(c.levels)-1); j++ {
		if step := c.lastingRise(j); step > 0 {
			steps = append(steps, step)
		}
	}
	before, now := c.levels[i-1].Value, c.levels[i].Value
	usual := min(math.Abs(before), math.Abs(now)) / 1000
	if len(steps) > 0 {
		usual = upperQuartile(steps)
	} else if before == math.Trunc(before) && now == math.Trunc(now) {
		usual = max(usual, assumedBatch)
	}
	c.levels[i].usual = usual
	return usual
}

// upperQuartile takes the largest out of some positive sizes until it is reached, which is quicker than sorting them.
func upperQuartile(sizes []float64) (largest float64) {
	for range len(sizes) - 3*(len(sizes)-1)/4 {
		largest = 0
		var place int
		for i, size := range sizes {
			if size > largest {
				largest, place = size, i
			}
		}
		sizes[place] = 0
	}
	return largest
}

// lastingRise is the rise to level i, less what only undoes the fall before it or is undone by the fall after it.
func (c *Counter) lastingRise(i int) float64 {
	rise := c.rise(i-1, i)
	mayBeABatch := c.levels[i-1].Value == 0 && !isPlaceholder(c.levels[i].Value)
	switch {
	case rise <= 0:
		return 0
	case i > 1 && math.Abs(c.rise(i-2, i)) < rise*undoneShare:
		return c.rise(i-2, i)
	case i+1 < len(c.levels) && !mayBeABatch && math.Abs(c.rise(i-1, i+1)) < rise*undoneShare:
		return 0
	}
	return rise
}

// ordinaryStep is the largest ordinary rise from one level to another. It grows with the readings that were missed.
func (c *Counter) ordinaryStep(from, to int, usual float64) float64 {
	polls := max(1, c.silence(from, to)/c.usualPace(to))
	return usual * (1 + (ordinaryFactor-1)*polls)
}

// usualPace returns the median time between readings around level i. It is infinite if they show none.
func (c *Counter) usualPace(i int) float64 {
	if c.levels[i].pace > 0 {
		return c.levels[i].pace
	}
	var buffer [2 * stepReach]float64
	intervals := buffer[:0]
	for j := max(i-stepReach, 1); j < min(i+stepReach, len(c.levels)); j++ {
		if interval := c.silence(j-1, j); interval > 0 {
			intervals = append(intervals, interval)
		}
	}
	c.levels[i].pace = math.Inf(1)
	if len(intervals) > 0 {
		slices.Sort(intervals)
		c.levels[i].pace = intervals[(len(intervals)-1)/2]
	}
	return c.levels[i].pace
}

// silence is the time from the last reading of one level to the first of another.
func (c *Counter) silence(from, to int) float64 {
	if IsUnsetClock(c.levels[from].last) != IsUnsetClock(c.levels[to].Time) {
		return 0
	}
	return float64(uint64(c.levels[to].Time - c.levels[from].last))
}

// isJitter reports whether the way from one level to another is at most a small step back.
func (c *Counter) isJitter(from, to int, usual float64) bool {
	fall := -c.rise(from, to)
	return fall <= jitterFactor*usual && fall <= jitterShare*math.Abs(c.levels[from].Value)
}
