package meaning

import "math"

// A glitch is a row of levels between two that fit together: the counter left its level with a
// jump, and soon jumped back. Each level is judged from the last one that was no glitch.

const (
	// A jump is wild from wildFactor times an ordinary step on. No plant makes one by chance.
	wildFactor = 100
	// Beside true restarts, a jump must be batchFactor times an ordinary step to end a glitch.
	batchFactor = 3
)

// searchUpTo marks the glitches that begin at a level before end.
func (c *Counter) searchUpTo(end int) {
	i, fall := max(c.searched, 1), 0
	for i < end {
		for fall < len(c.levels) && (fall < i || c.rise(fall-1, fall) >= 0) {
			fall++
		}
		after := i
		if c.trusted < i-1 || fall < min(i+longestGlitch, len(c.levels)) { // every glitch has a fall in it
			after = c.endOfGlitch(c.trusted, i)
		}
		if after == i {
			c.trusted = i
			i++
		}
		for ; i < after; i++ {
			c.levels[i].glitch = true
		}
	}
	c.searched = i
}

// endOfGlitch returns the level after the glitch that begins at level i, or i if none does.
func (c *Counter) endOfGlitch(before, i int) int {
	d := detour{Counter: c, before: before, first: i, end: min(i+longestGlitch, len(c.levels))}
	if c.rise(before, i) >= 0 && !d.fallsBack() {
		return i
	}
	d.usual = c.usualStep(i)
	after := i
	for after < d.end && !d.fits(after) {
		after++
	}
	switch {
	case i < after && after < d.end && d.isGlitch(after):
	case d.isStray():
		after = i + 1
	default:
		return i
	}
	if d.isBetweenGlitches(after) {
		return i
	}
	return after
}

// detour looks at the levels from first up to end, which may have left the counter's course at level before.
type detour struct {
	*Counter
	before, first, end int
	usual              float64
}

// fallsBack reports whether a later level takes back half of the rise to the first.
func (d *detour) fallsBack() bool {
	for later := d.first + 1; later < d.end; later++ {
		if d.rise(d.before, later) < d.rise(d.before, d.first)/2 {
			return true
		}
	}
	return false
}

func (d *detour) ordinary(from, to int) float64 { return d.ordinaryStep(from, to, d.usual) }

// progress is how far the counter went from level before to level i, if it can have got there by counting.
func (d *detour) progress(i int) (amount float64, ok bool) {
	rise := d.rise(d.before, i)
	switch {
	case rise >= 0 || d.isJitter(d.before, i, d.usual):
		return rise, true
	case d.isWrap(d.before, i, d.ordinary(d.before, i)):
		return d.wrappedRise(d.before, i).Float64(), true
	}
	return 0, false
}

// fits reports whether the counter can have got to level i by counting, and no later level takes that back.
func (d *detour) fits(i int) bool {
	amount, ok := d.progress(i)
	switch {
	case !ok:
		return false
	case amount > 0 && d.rise(d.before, i) < 0: // a wrap, unless the next level is short of it again
		return i+1 == d.end || d.rise(d.before, i+1) < 0 && !d.isJitter(d.before, i+1, d.usual)
	case amount <= ordinaryFactor*d.usual:
		return true
	}
	least := min(amount/2, amount-ordinaryFactor*d.usual)
	for later := i + 1; later < d.end; later++ {
		if laterAmount, ok := d.progress(later); ok && laterAmount < least {
			return false
		}
	}
	return true
}

// isGlitch reports whether the jump back to level after is too large to be the counter's own.
// The more the levels look like those of a counter that restarts, the larger it must be.
func (d *detour) isGlitch(after int) bool {
	last := after - 1
	jump, ordinary := d.rise(last, after), d.ordinary(last, after)
	isFall := jump < 0
	if isFall {
		jump, ordinary = -jump, ordinaryFactor*d.usual
	}
	amount, _ := d.progress(after)
	isJustBack := amount <= max(d.ordinary(d.before, after), jump*undoneShare)
	mayHaveRestarted := isFall && d.isOrdinary(d.levels[after].Value)
	hadClimbed := last > d.first && d.isOrdinary(d.rise(last-1, last))
	switch {
	case hadClimbed && (mayHaveRestarted || isFall && d.isWrap(last, after, ordinary)):
		return false
	case mayHaveRestarted || d.countsABatch(after):
		return isJustBack && jump > wildFactor*ordinary
	case !d.restartsNear():
		return jump > ordinary
	case isJustBack && last == d.first:
		return jump > batchFactor*ordinary
	}
	return jump > wildFactor*ordinary
}

// countsABatch reports whether the counter fell near to 0 before level after, with a climb before that or after it.
func (d *detour) countsABatch(after int) bool {
	for i := d.first; i < after; i++ {
		if d.rise(i-1, i) > 0 || !d.isOrdinary(d.levels[i].Value) {
			continue
		}
		climbedTo := i > d.first+1 && d.rise(i-2, i-1) > 0
		climbedFrom := i+1 < after && d.rise(i, i+1) > 0 && d.rise(d.before, i+1) < 0
		if climbedTo || climbedFrom {
			return true
		}
	}
	return false
}

// isStray reports whether the counter made a wild jump to the first level and one back, wherever that took it.
func (d *detour) isStray() bool {
	i := d.first
	if i+1 == len(d.levels) {
		return false
	}
	there, back := d.rise(d.before, i), d.rise(i, i+1)
	isWild := func(from, to int) bool {
		jump := d.rise(from, to)
		return jump > wildFactor*d.usual && jump > wildFactor*d.ordinary(from, to) // the first test is the quicker
	}
	if there < 0 { // a meter that restarts climbs from 0, and one that leaps from it had not answered
		return d.levels[i].Value == 0 && isWild(i, i+1)
	}
	return isWild(d.before, i) && -back > there*(1-undoneShare)
}

func (d *detour) isOrdinary(step float64) bool { return 0 <= step && step <= ordinaryFactor*d.usual }

// isRestart reports whether the counter fell near to 0 at level i without wrapping, and climbed from there.
func (d *detour) isRestart(i int) bool {
	if d.rise(i-1, i) >= 0 || !d.isOrdinary(d.levels[i].Value) || d.isWrap(i-1, i, ordinaryFactor*d.usual) {
		return false
	}
	return i+1 < len(d.levels) && d.isOrdinary(d.rise(i, i+1))
}

func (d *detour) restartsNear() bool {
	for i := max(d.first-stepReach, 1); i < min(d.first+stepReach, len(d.levels)); i++ {
		if d.isRestart(i) {
			return true
		}
	}
	return false
}

// isBetweenGlitches recognises true readings between two of one false value, as in 0, 8401, 0, 8402.
// So a search that begins at a false value soon finds the counter's course, and agrees with one that began earlier.
func (d *detour) isBetweenGlitches(after int) bool {
	if d.rise(d.before, after) != 0 || after+1 == len(d.levels) {
		return false
	}
	last := after - 1
	onward := d.rise(last, after+1)
	if isPlaceholder(d.levels[after].Value) && !isPlaceholder(d.levels[last].Value) {
		return 0 <= onward && onward < math.Abs(d.rise(last, after))*undoneShare
	}
	next := after + 2
	if next < d.end && d.rise(after, next) == 0 {
		next++
	}
	isStep := func(rise float64) bool { return rise > 0 && d.isOrdinary(rise) }
	return next < d.end && isStep(onward) && isStep(d.rise(after+1, next))
}

// isPlaceholder reports whether a value is one that devices send when they have none.
func isPlaceholder(value float64) bool {
	switch value {
	case 0, -1, -999, -9999, math.MinInt16, math.MaxInt16, math.MaxUint16,
		math.MinInt32, math.MaxInt32, math.MaxUint32, math.MaxInt64, math.MaxUint64:
		return true
	}
	return false
}
