package meaning

import "math"

// A glitch is a row of levels between two that fit together: the counter left its level with a
// jump, and soon jumped back. One of the two jumps is a fall, so only falls are looked at.

const (
	// A leap is wild from wildFactor times an ordinary step on. No plant makes one by chance.
	wildFactor = 100
	// Beside true restarts, a leap from 0 must be batchFactor times an ordinary step to be taken for the end of a glitch.
	batchFactor = 3
)

// searchUpTo marks the glitches that begin or end with a fall to a level before end.
func (c *Counter) searchUpTo(end int) {
	for i := max(c.searched, 1); i < end; i++ {
		if c.rise(i-1, i) >= 0 {
			continue
		}
		if usual := c.usualStep(i); !c.isJitter(i-1, i, usual) {
			c.searchDip(i, usual)
			c.searchSpike(i, usual)
		}
	}
	c.searched = end
}

// searchDip looks for the leap that undoes the fall to level i.
func (c *Counter) searchDip(i int, usual float64) {
	before := i - 1
	for after := i + 1; after < len(c.levels) && after-before <= longestGlitch; after++ {
		leap := math.Abs(c.rise(after-1, after))
		if !c.isBack(before, after, usual, min(leap, -c.rise(before, i))) {
			continue
		}
		if leap > c.leastLeapBack(i, after, usual) {
			c.mark(before, after)
		}
		return
	}
	// A meter that restarts climbs from 0. One that leaps from it had not answered.
	if c.levels[i].Value == 0 && i+1 < len(c.levels) && c.rise(i, i+1) > wildFactor*c.ordinaryStep(i, i+1, usual) {
		c.levels[i].glitch = true
	}
}

// leastLeapBack is the size above which the leap to level after undoes the fall to level i.
// The more the levels between look like a restart, the larger it is.
func (c *Counter) leastLeapBack(i, after int, usual float64) float64 {
	ordinary := c.ordinaryStep(after-1, after, usual)
	switch {
	case after > i+1 && c.isRestart(i, usual):
		return wildFactor * ordinary
	case c.restartsNear(i, usual):
		return batchFactor * ordinary
	}
	return ordinary
}

// isRestart reports whether the counter fell to within an ordinary step of 0 at level i, and climbed from there.
func (c *Counter) isRestart(i int, usual float64) bool {
	isOrdinary := func(step float64) bool { return 0 <= step && step <= ordinaryFactor*usual }
	return c.rise(i-1, i) < 0 && isOrdinary(c.levels[i].Value) && i+1 < len(c.levels) && isOrdinary(c.rise(i, i+1))
}

func (c *Counter) restartsNear(i int, usual float64) bool {
	for j := max(i-stepReach, 1); j < min(i+stepReach, len(c.levels)); j++ {
		if c.isRestart(j, usual) {
			return true
		}
	}
	return false
}

// searchSpike looks for the leap that the fall to level i undoes.
func (c *Counter) searchSpike(i int, usual float64) {
	if i < 2 {
		return
	}
	fall := -c.rise(i-1, i)
	if leap := c.rise(i-2, i-1); leap > wildFactor*ordinaryFactor*usual && fall > leap*(1-undoneShare) {
		if leap > wildFactor*c.ordinaryStep(i-2, i-1, usual) {
			c.mark(i-2, i) // it did not stay, wherever the counter went next
			return
		}
	}
	if value := c.levels[i].Value; 0 <= value && value <= ordinaryFactor*usual && !c.isWrap(i-2, i, c.ordinaryStep(i-2, i, usual)) {
		return // a batch may begin with a surge
	}
	for before := i - 2; before >= 0 && i-before <= longestGlitch; before-- {
		leap := math.Abs(c.rise(before, before+1))
		if leap <= ordinaryFactor*usual || !c.isBack(before, i, usual, min(leap, fall)) {
			continue
		}
		wrapped := before < i-2 && c.isWrap(i-1, i, ordinaryFactor*usual)
		if !wrapped && leap > c.ordinaryStep(before, before+1, usual) && c.staysAway(before, i, leap) {
			c.mark(before, i)
		}
		return
	}
}

// isBack reports whether the counter is, at level after, about where it would be had it gone on from level before.
// jump is the size of the jumps between them, beside which even a surge is small.
func (c *Counter) isBack(before, after int, usual, jump float64) bool {
	rise := c.rise(before, after)
	switch {
	case rise < 0 && c.isJitter(before, after, usual), 0 <= rise && rise <= jump*undoneShare:
		return true
	case rise < 0:
		return c.width(before) > 0 && c.isWrap(before, after, c.ordinaryStep(before, after, usual))
	}
	return rise <= c.ordinaryStep(before, after, usual)
}

// staysAway reports whether no level between two comes near them.
func (c *Counter) staysAway(before, after int, jump float64) bool {
	for i := before + 1; i < after; i++ {
		if math.Abs(c.rise(before, i)) < jump*undoneShare {
			return false
		}
	}
	return true
}

// mark takes the levels between two for a glitch, unless it is those two that are glitches.
func (c *Counter) mark(before, after int) {
	if c.isBetweenGlitches(before, after) {
		return
	}
	for i := before + 1; i < after; i++ {
		c.levels[i].glitch = true
	}
}

// isBetweenGlitches recognises true readings between two of one false value, as in 8400, 0, 8401, 0, 8402.
func (c *Counter) isBetweenGlitches(before, after int) bool {
	if c.rise(before, after) != 0 {
		return false
	}
	near := math.Abs(c.rise(before, before+1)) * undoneShare
	goesOn := func(outside, inside int) bool {
		if outside < 0 || outside >= len(c.levels) {
			return false
		}
		apart := math.Abs(c.rise(outside, inside))
		return apart < near && (apart > 0 || c.levels[before].Value == 0)
	}
	return goesOn(before-1, before+1) || goesOn(after+1, after-1)
}
