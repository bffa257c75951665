package query

import (
	"math"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The functions of a series' course.
var (
	// TimeWeightedAvg leaves out gaps. It is the plain average in a bucket whose readings cover no time.
	TimeWeightedAvg = Function{needs: needsArea, of: timeWeightedAvg}
	// Coverage is the share of a bucket in which a value held and we were listening.
	Coverage = Function{needs: needsCoverage, of: coverage}
	// Increase is how far a counter rose, and how often a boolean became true.
	Increase = Function{needs: needsCounter | needsStarts, of: increase}
	// Resets counts a counter's restarts, and changes of meter.
	Resets = Function{needs: needsCounter, of: resets}
	// Starts counts the changes from false to true, or from 0 to another number.
	Starts = Function{needs: needsStarts, of: starts}
	// At is the value at the bucket's start, or the mean of combined devices' values.
	At = Function{needs: needsAt, of: valueAtStart}
	// CircularAvg is the mean direction of readings in degrees, from 0 to under 360.
	CircularAvg = Function{needs: needsAngles, of: circularAvg}
)

// Integral is the area under the series, with time counted in units. Gaps add nothing.
func Integral(unit time.Duration) Function {
	return Function{needs: needsArea, of: func(b *Bucket) (event.Number, bool) {
		c := b.seenCourse()
		return event.Float(c.area / float64(unit)), b.Count > 0 || c.held > 0
	}}
}

func timeWeightedAvg(b *Bucket) (event.Number, bool) {
	c := b.seenCourse()
	if c.held == 0 {
		return Avg.of(b)
	}
	return event.Float(c.area / c.held), true
}

func coverage(b *Bucket) (event.Number, bool) {
	c := b.seenCourse()
	if c.asked == 0 {
		return event.Number{}, false
	}
	return event.Float(rounded(min(max((c.held-c.unheard)/c.asked, 0), 1), 9)), true
}

func increase(b *Bucket) (event.Number, bool) {
	c := b.seenCourse()
	if c.isBoolean {
		return starts(b)
	}
	return c.rise(), c.counted
}

// rise has no more digits than the readings had, so that 730.6 - 730.4 is 0.2.
func (c *course) rise() event.Number {
	const digits = 15
	if !c.increase.IsFloat() || c.level == 0 {
		return c.increase
	}
	wholeDigits := int(math.Ceil(math.Log10(max(c.level, c.increase.Float64()))))
	return event.Float(rounded(c.increase.Float64(), digits-wholeDigits))
}

func resets(b *Bucket) (event.Number, bool) { return event.Int(b.seenCourse().resets), b.HasValue() }

func starts(b *Bucket) (event.Number, bool) {
	c := b.seenCourse()
	return event.Int(c.starts), b.HasValue() && !c.startsUnknown
}

func valueAtStart(b *Bucket) (event.Number, bool) {
	c := b.seenCourse()
	if c.atCount > 1 {
		return event.Float(c.atStart.Float64() / float64(c.atCount)), true
	}
	return c.atStart, c.atCount == 1
}

// circularAvg has no value for directions that cancel out.
func circularAvg(b *Bucket) (event.Number, bool) {
	c := b.seenCourse()
	degrees := rounded(math.Atan2(c.sines, c.cosines)*180/math.Pi+360, 9)
	if degrees >= 360 {
		degrees = rounded(degrees-360, 9)
	}
	return event.Float(degrees), math.Hypot(c.sines, c.cosines) > 1e-9*float64(b.Count)
}

// rounded keeps that many digits after the point, where a float can tell them.
func rounded(value float64, decimals int) float64 {
	const largestExactPower = 22
	if decimals < 0 || decimals > largestExactPower {
		return value
	}
	scale := math.Pow10(decimals)
	return math.Round(value*scale) / scale
}
