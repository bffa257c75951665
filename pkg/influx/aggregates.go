package influx

import (
	"fmt"
	"math"
	"time"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/query"
)

// maxTop bounds the rows that top and bottom pick from a bucket.
const maxTop = 10_000

// aggregate is a function of a bucket. It has no name in a term of raw values.
type aggregate struct {
	name   string
	traits trait
	// function is how the engine works it out from stored numbers. It is nil if the engine cannot.
	function *query.Function
	// reducer is how it is worked out from single readings. It is nil if only the engine can.
	reducer func() reducer
	// picks is how many readings top or bottom takes from a bucket.
	picks int
	// per is the unit of an integral's time.
	per time.Duration
}

type trait uint8

const (
	// selects says that a result is one of the readings.
	selects trait = 1 << iota
	// lists says that a bucket may give several rows.
	lists
	// takesText says that it needs no numbers.
	takesText
	// isLevel says that of a single reading it gives the value, so fill(previous) can begin with that.
	isLevel
	// gathers says that its reducer holds many values.
	gathers
	// spansTime says that it follows a series through time, so it may have a result in a bucket that has no reading.
	spansTime
	// unitless says that its results are not in the units of the readings.
	unitless
)

func (a aggregate) is(t trait) bool { return a.traits&t != 0 }

// aggregates lists those that take one argument.
var aggregates = map[string]aggregate{
	"count":    {function: &query.Count, reducer: newCounter, traits: takesText | unitless},
	"sum":      {function: &query.Sum, reducer: summing(query.Sum)},
	"mean":     {function: &query.Avg, reducer: summing(query.Avg), traits: isLevel},
	"spread":   {function: &query.Spread, reducer: summing(query.Spread)},
	"stddev":   {function: &query.Stddev, reducer: newDeviation},
	"median":   {function: &query.Median, reducer: ranking(middle), traits: isLevel | gathers},
	"min":      {function: &query.Min, reducer: picking(1, lowest), traits: selects | isLevel},
	"max":      {function: &query.Max, reducer: picking(1, highest), traits: selects | isLevel},
	"first":    {function: &query.First, reducer: newFirst, traits: selects | isLevel | takesText},
	"last":     {function: &query.Last, reducer: newLast, traits: selects | isLevel | takesText},
	"mode":     {reducer: tallying(mostFrequent), traits: isLevel | takesText | gathers},
	"distinct": {reducer: tallying(eachValue), traits: lists | takesText | gathers},

	// InfluxDB lacks these.
	"twavg":    {function: &query.TimeWeightedAvg, traits: isLevel | spansTime},
	"increase": {function: &query.Increase, traits: spansTime},
	"coverage": {function: &query.Coverage, traits: spansTime | unitless},
	"resets":   {function: &query.Resets, traits: spansTime | unitless},
	"starts":   {function: &query.Starts, traits: spansTime | unitless},
	"at":       {function: &query.At, traits: isLevel | spansTime},
	"circavg":  {function: &query.CircularAvg, traits: isLevel},
}

var countDistinct = aggregate{name: "count", reducer: tallying(numberOfValues), traits: takesText | gathers | unitless}

func middle(n int) (low, high int) { return (n - 1) / 2, n / 2 }

// isAggregateName reports whether aggregateOf knows a function.
func isAggregateName(name string) bool {
	_, known := aggregates[name]
	return known || name == "integral" || name == "percentile" || name == "top" || name == "bottom"
}

func aggregateOf(call *influxql.Call) (aggregate, error) {
	known, ok := aggregates[call.Name]
	switch {
	case ok && len(call.Args) == 1:
		return known, nil
	case call.Name == "top":
		return topOf(call, highest)
	case call.Name == "bottom":
		return topOf(call, lowest)
	case len(call.Args) > 2:
	case call.Name == "integral":
		unit, err := durationAt(call, 1, time.Second)
		return aggregate{function: new(query.Integral(unit)), traits: spansTime, per: unit}, err
	case call.Name == "percentile":
		percent, err := numberAt(call, 1, 0, 100)
		rank := func(n int) (int, int) {
			place := int(math.Floor(float64(n)*percent/100+0.5)) - 1
			return place, place
		}
		return aggregate{function: new(query.Ranked(rank)), reducer: ranking(rank), traits: selects | isLevel | gathers}, err
	}
	return aggregate{}, unsupported("the function %s", call)
}

// topOf reads top(field, count) or top(field, device, count), and the same of bottom.
func topOf(call *influxql.Call, best order) (aggregate, error) {
	count, err := numberAt(call, max(1, len(call.Args)-1), 1, maxTop)
	if err != nil {
		return aggregate{}, err
	}
	top := aggregate{reducer: picking(int(count), best), traits: selects | lists | gathers, picks: int(count)}
	if len(call.Args) == 2 {
		return top, nil
	}
	if ref, ok := call.Args[1].(*influxql.VarRef); !ok || ref.Val != deviceTag || len(call.Args) > 3 {
		return aggregate{}, fmt.Errorf("%s can pick only by %s", call, deviceTag)
	}
	top.reducer = pickingByDevice(int(count), best)
	return top, nil
}
