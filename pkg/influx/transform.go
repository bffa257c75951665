package influx

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const maxWindow = 10_000

// transform turns the numbers of one series, in the statement's order, into others. It reports false where it yields none.
type transform func(at int64, n event.Number) (event.Number, bool)

// transformOf returns nil if the call is no transform.
func (p *plan) transformOf(call *influxql.Call) (start func() transform, lookback int, err error) {
	name, nonNegative := strings.CutPrefix(call.Name, "non_negative_")
	switch {
	case len(call.Args) > 2:
	case name == "derivative":
		unit, err := durationAt(call, 1, cmp.Or(p.every, time.Second))
		return stepwise(func(elapsed float64, change event.Number) (event.Number, bool) {
			return event.Float(change.Float64() / (math.Abs(elapsed) / float64(unit))), !nonNegative || change.Float64() >= 0
		}), 1, err
	case name == "difference" && len(call.Args) == 1:
		return stepwise(func(_ float64, change event.Number) (event.Number, bool) {
			return change, !nonNegative || change.Float64() >= 0
		}), 1, nil
	case call.Name == "elapsed":
		unit, err := durationAt(call, 1, time.Nanosecond)
		return stepwise(func(elapsed float64, _ event.Number) (event.Number, bool) {
			return event.Int(int64(elapsed) / int64(unit)), true
		}), 1, err
	case call.Name == "moving_average":
		window, err := numberAt(call, 1, 2, maxWindow)
		return func() transform { return movingAverage(int(window)) }, 1, err
	case call.Name == "cumulative_sum" && len(call.Args) == 1:
		return cumulativeSum, 0, nil
	}
	return nil, 0, nil
}

// stepwise is for functions of two neighbours. Of numbers with one time, it takes the first.
func stepwise(of func(elapsed float64, change event.Number) (event.Number, bool)) func() transform {
	return func() transform {
		var previousAt int64
		var previous event.Number
		started := false
		return func(at int64, n event.Number) (result event.Number, ok bool) {
			if started && at == previousAt {
				return result, false
			} else if started {
				result, ok = of(event.Int(at).Sub(event.Int(previousAt)).Float64(), n.Sub(previous))
			}
			previousAt, previous, started = at, n, true
			return result, ok
		}
	}
}

func movingAverage(size int) transform {
	var window []event.Number
	var sum event.Number
	return func(_ int64, n event.Number) (event.Number, bool) {
		if len(window) == size {
			sum, window = sum.Sub(window[0]), window[1:]
		}
		sum, window = sum.Add(n), append(window, n)
		return event.Float(sum.Float64() / float64(size)), len(window) == size
	}
}

func cumulativeSum() transform {
	var sum event.Number
	return func(_ int64, n event.Number) (event.Number, bool) {
		sum = sum.Add(n)
		return sum, true
	}
}

// chain is a term's transforms, under way in one series.
type chain []transform

func (t term) start() (c chain) {
	for _, start := range t.transforms {
		c = append(c, start())
	}
	return c
}

func (c chain) apply(at int64, value any) any {
	if c == nil {
		return value
	}
	n, ok := numberOf(value)
	for i := 0; i < len(c) && ok; i++ {
		n, ok = c[i](at, n)
	}
	if !ok {
		return absent{}
	}
	return valueOf(n, event.Real)
}
