package meaning

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// A Sample is one reading of a series, and the way from it to the next.
type Sample struct {
	Time int64
	// Value is NaN for a reading that has no number.
	Value float64
	// Steps is 0 for a reading. Otherwise the sample stands for that many steps
	// between readings that are not at hand, and Value is their mean.
	Steps int32
	// remainder is what an integer has beyond Value, which holds only 53 bits.
	remainder int16
	// Bits is the width of an integer's type, 1 for a boolean, and 0 for a float.
	Bits uint8
	// Next is set by a Timeline.
	Next Step
}

// Step says what lies between a sample and the next. The zero value is a value that was held until it changed.
type Step uint8

const (
	pollStep Step = 1 << iota
	gapStep
	// steadyStep is the mean of readings that are known to be evenly spaced.
	steadyStep
)

// StepOf is a step that is no gap.
func StepOf(isPoll bool) Step {
	if isPoll {
		return pollStep
	}
	return 0
}

// IsPoll reports whether the series was polled at the time, so that its
// value changed at some unknown moment of the step.
func (s Step) IsPoll() bool { return s&pollStep != 0 }

// IsGap reports whether the step is a silence in which no value held.
func (s Step) IsGap() bool { return s&gapStep != 0 }

// NewSample makes the sample of a number whose type has that many bits.
func NewSample(time int64, number event.Number, bits uint8) Sample {
	sample := Sample{Time: time, Value: number.Float64()}
	if !number.IsFloat() {
		sample.Bits = bits
		sample.remainder = int16(number.Sub(sample.Number()).Float64())
	}
	return sample
}

// NoNumber makes the sample of a reading that has no number.
func NoNumber(time int64) Sample { return Sample{Time: time, Value: math.NaN()} }

// HasNumber reports whether the reading has a number.
func (s *Sample) HasNumber() bool { return !math.IsNaN(s.Value) }

// IsBoolean reports whether the reading is a boolean.
func (s *Sample) IsBoolean() bool { return s.Bits == 1 }

// Number returns the sample's number with all its digits.
func (s *Sample) Number() event.Number {
	if s.Bits == 0 {
		return event.Float(s.Value)
	}
	return wholeNumber(s.Value).Add(event.Int(int64(s.remainder)))
}

// wholeNumber converts a whole value from -2⁶³ to 2⁶⁴.
func wholeNumber(value float64) event.Number {
	if value < math.MaxInt64 {
		return event.Int(int64(value))
	}
	half := event.Uint(uint64(value / 2))
	return half.Add(half)
}

// riseTo is how far the value rises from s to a later sample. It is negative for a fall.
func (s *Sample) riseTo(later *Sample) float64 {
	return (later.Value - s.Value) + float64(later.remainder-s.remainder)
}

// timeTo is the nanoseconds from s to a later sample.
func (s *Sample) timeTo(later *Sample) float64 { return float64(uint64(later.Time - s.Time)) }
