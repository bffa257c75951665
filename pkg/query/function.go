package query

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// FunctionNames lists what ParseFunction takes.
const FunctionNames = "count, skipped, min, max, sum, avg, first, last, stddev, median, p0 to p100, twavg, integral, " +
	"increase, coverage, resets, starts, circavg, at"

// needs is what a function wants of a bucket beyond its summary.
type needs uint16

const (
	needsDeviation needs = 1 << iota
	needsValues
	needsAngles
	needsArea
	needsCoverage
	needsCounter
	needsStarts
	needsAt

	// needsTimeline stands for the needs that depend on the way from each reading to the next.
	needsTimeline = needsArea | needsCoverage | needsCounter | needsStarts | needsAt
)

// Function makes one number of a bucket.
type Function struct {
	needs needs
	of    func(*Bucket) (event.Number, bool)
	// side is -1 for the least value, 1 for the greatest, and 0 for any other function.
	side int
	rank *Rank
	// ties says that commit order decides among equal origins.
	ties bool
	// spreads says that it takes both the least value and the greatest.
	spreads bool
}

// Rank picks from a bucket's n values in ascending order. The result is the
// mean of those at the two places, and there is none if low is not a place.
type Rank func(n int) (low, high int)

// needsOrder reports whether the function must meet the numbers of a series in order.
func (f Function) needsOrder() bool { return f.ties || f.needs&^(needsDeviation|needsAngles) != 0 }

// Of reports false where the function has no finite value for the bucket.
func (f Function) Of(b *Bucket) (event.Number, bool) {
	if b.RolledUp && f.needs&(needsDeviation|needsValues|needsAngles) != 0 {
		return event.Number{}, false
	}
	n, ok := f.of(b)
	return n, ok && (!n.IsFloat() || n.Float64()-n.Float64() == 0)
}

// The functions that take no argument.
var (
	Count   = Function{of: func(b *Bucket) (event.Number, bool) { return event.Int(b.Count), true }}
	Skipped = Function{of: func(b *Bucket) (event.Number, bool) { return event.Int(b.Skipped), true }}
	Min     = Function{side: -1, of: func(b *Bucket) (event.Number, bool) { return b.Min, b.Count > 0 }}
	Max     = Function{side: 1, of: func(b *Bucket) (event.Number, bool) { return b.Max, b.Count > 0 }}
	Spread  = Function{spreads: true, of: func(b *Bucket) (event.Number, bool) { return b.Max.Sub(b.Min), b.Count > 0 }}
	Sum     = Function{of: func(b *Bucket) (event.Number, bool) { return b.Sum, b.Count > 0 }}
	First   = Function{ties: true, of: func(b *Bucket) (event.Number, bool) { return b.First, b.Count > 0 }}
	Last    = Function{ties: true, of: func(b *Bucket) (event.Number, bool) { return b.Last, b.Count > 0 }}
	Avg     = Function{of: func(b *Bucket) (event.Number, bool) { return event.Float(b.mean()), b.Count > 0 }}
	Median  = Ranked(func(n int) (int, int) { return (n - 1) / 2, n / 2 })
	// Stddev is the sample standard deviation.
	Stddev = Function{needs: needsDeviation, of: func(b *Bucket) (event.Number, bool) {
		return event.Float(math.Sqrt(b.squares / float64(b.Count-1))), b.Count > 1
	}}
)

// Ranked is a percentile by some rule.
func Ranked(rank Rank) Function {
	return Function{needs: needsValues, rank: &rank, of: func(b *Bucket) (event.Number, bool) {
		for _, r := range b.ranked {
			if r.rank == &rank {
				return r.value, true
			}
		}
		return event.Number{}, false
	}}
}

// Percentile is the least value that at least that share of the values do not exceed.
func Percentile(percent float64) Function {
	return Ranked(func(n int) (int, int) {
		place := max(int(math.Ceil(percent*float64(n)/100-1e-9)), 1) - 1
		return place, place
	})
}

var functionsByName = map[string]Function{
	"count": Count, "skipped": Skipped, "min": Min, "max": Max, "sum": Sum, "avg": Avg, "first": First, "last": Last,
	"stddev": Stddev, "median": Median, "twavg": TimeWeightedAvg, "increase": Increase,
	"coverage": Coverage, "resets": Resets, "starts": Starts, "circavg": CircularAvg, "at": At,
}

// ParseFunction reads one of FunctionNames. unit is that of an integral's time.
func ParseFunction(name string, unit time.Duration) (Function, error) {
	f, ok := functionsByName[name]
	if ok {
		return f, nil
	} else if name == "integral" {
		return Integral(unit), nil
	}
	if digits, ok := strings.CutPrefix(name, "p"); ok && strings.Trim(digits, "0123456789.") == "" {
		if percent, err := strconv.ParseFloat(digits, 64); err == nil && percent <= 100 {
			return Percentile(percent), nil
		}
	}
	return f, fmt.Errorf("%q is not a function: use %s", name, FunctionNames)
}
