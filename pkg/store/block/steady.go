package block

import (
	"encoding/binary"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Steady describes a column whose readings all have a number and are evenly spaced. Such a column has no
// gap, whatever the series means. So its summaries give its area and, if it never falls, its rise.
type Steady struct {
	// ShortestStep and LongestStep are times from one reading to the next.
	ShortestStep, LongestStep int64
	// Changes counts the readings that differ from the one before.
	Changes    int
	NeverFalls bool

	// corrections has two float32 for each hour, or for the whole column if it keeps no hours.
	corrections []byte
}

// The forms of a column's course. The numbers are stored.
const (
	unsteadyCourse = iota
	steadyCourse
	risingCourse
)

const correctionSize = 8

// areEven reports whether steps from the shortest to the longest differ by less than a twentieth.
func areEven(shortest, longest int64) bool { return shortest > 0 && longest-shortest < shortest/20 }

// appendCourse writes what Steady holds. parts are the stretches of the points that have a summary each.
func appendCourse(dst []byte, p *Points, parts []Points) []byte {
	steady := Steady{ShortestStep: math.MaxInt64, NeverFalls: true}
	hasNumbers := p.Exact == nil && !math.IsNaN(p.Values[0])
	for i := 1; i < len(p.Times) && hasNumbers; i++ {
		step := p.Times[i] - p.Times[i-1]
		steady.ShortestStep = min(steady.ShortestStep, step)
		steady.LongestStep = max(steady.LongestStep, step)
		steady.NeverFalls = steady.NeverFalls && p.Values[i] >= p.Values[i-1]
		hasNumbers = !math.IsNaN(p.Values[i])
		if p.Values[i] != p.Values[i-1] {
			steady.Changes++
		}
	}
	if !hasNumbers || !areEven(steady.ShortestStep, steady.LongestStep) {
		return append(dst, unsteadyCourse)
	}
	for i := range parts {
		summary := parts[i].Summary()
		for _, linear := range [...]bool{false, true} {
			correction := float32(meanLevel(&parts[i], linear) - EvenLevel(&summary, linear))
			if correction-correction != 0 { // it has overflowed
				return append(dst, unsteadyCourse)
			}
			steady.corrections = binary.LittleEndian.AppendUint32(steady.corrections, math.Float32bits(correction))
		}
	}
	form := byte(steadyCourse)
	if steady.NeverFalls {
		form = risingCourse
	}
	dst = record.AppendCount(append(dst, form), steady.ShortestStep)
	dst = record.AppendCount(dst, steady.LongestStep-steady.ShortestStep)
	dst = record.AppendCount(dst, steady.Changes)
	return record.AppendText(dst, steady.corrections)
}

// meanLevel is the mean of some points, weighted by time.
func meanLevel(p *Points, linear bool) float64 {
	last := len(p.Times) - 1
	if last == 0 {
		return p.Values[0]
	}
	// Distances from the first value keep the digits that a large offset would take.
	var area float64
	for i := range last {
		level := p.Values[i]
		if linear {
			level = level/2 + p.Values[i+1]/2
		}
		// The conversion keeps processors that fuse a product and a sum from giving other bits.
		area += float64((level - p.Values[0]) * float64(p.Times[i+1]-p.Times[i]))
	}
	return p.Values[0] + area/float64(p.Times[last]-p.Times[0])
}

// EvenLevel is the mean of some readings weighted by time, if they are spaced quite evenly.
func EvenLevel(s *event.Summary, linear bool) float64 {
	unweighted := s.Last.Float64()
	switch {
	case s.Count < 2:
		return unweighted
	case linear:
		unweighted = s.First.Float64()/2 + unweighted/2
	}
	return (s.Sum.Float64() - unweighted) / float64(s.Count-1)
}

func readCourse(r *record.Reader) (steady Steady, ok bool) {
	form := r.Count(risingCourse)
	if form == unsteadyCourse {
		return steady, false
	}
	steady.NeverFalls = form == risingCourse
	steady.ShortestStep = int64(r.Uint())
	steady.LongestStep = steady.ShortestStep + int64(r.Uint())
	steady.Changes = r.Count(MaxReadings)
	steady.corrections = r.Bytes()
	return steady, r.Err() == nil
}

// Steady reports false unless the header says that the column is steady.
func (c *Column) Steady() (Steady, bool) {
	r := record.NewReader(c.summary)
	r.Summary(c.Span)
	return readCourse(&r)
}

// GoesOn reports whether two steady columns, with a step between them, are steady together.
func (s *Steady) GoesOn(step int64, next *Steady) bool {
	return areEven(min(step, s.ShortestStep, next.ShortestStep), max(step, s.LongestStep, next.LongestStep))
}

// Parts is the number of the column's hours, or 1 if it keeps none.
func (s *Steady) Parts() int { return len(s.corrections) / correctionSize }

// Level is the mean, weighted by time, of the part that has that summary.
func (s *Steady) Level(part int, summary *event.Summary, linear bool) float64 {
	at := part * correctionSize
	if linear {
		at += correctionSize / 2
	}
	return EvenLevel(summary, linear) + float64(math.Float32frombits(binary.LittleEndian.Uint32(s.corrections[at:])))
}
