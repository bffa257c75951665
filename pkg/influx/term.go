package influx

import (
	"fmt"
	"math"
	"time"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/query"
)

// term is the tag, the field or an aggregate of it, and the transforms over that.
type term struct {
	isTag bool
	aggregate
	transforms []func() transform // innermost first
	// lookback is how many buckets before the first the transforms see: one each, as in InfluxDB.
	lookback int
}

// aggregate has no name in a term of raw values.
type aggregate struct {
	name     string
	function query.Function
	selects  bool // its result is one of the readings
}

func (t term) isAggregate() bool { return t.name != "" }

var aggregates = map[string]aggregate{
	"count": {function: query.Count}, "sum": {function: query.Sum}, "mean": {function: query.Avg}, "median": {function: query.Median},
	"spread": {function: query.Spread}, "stddev": {function: query.Stddev},
	"min": {function: query.Min, selects: true}, "max": {function: query.Max, selects: true},
	"first": {function: query.First, selects: true}, "last": {function: query.Last, selects: true},
	// InfluxDB lacks these two.
	"twavg": {function: query.TimeWeightedAvg}, "increase": {function: query.Increase},
}

func (p *plan) term(expr influxql.Expr) (t term, err error) {
	if ref, ok := expr.(*influxql.VarRef); ok {
		if t.isTag = ref.Val == deviceTag; !t.isTag && ref.Val != field {
			return t, fmt.Errorf("there is no field %s: a measurement is a resource, its field is %s and its tag is %s", ref, field, deviceTag)
		}
		return t, nil
	}
	call, ok := expr.(*influxql.Call)
	if !ok || len(call.Args) == 0 || len(call.Args) > 2 {
		return t, unsupported("%s", expr)
	}
	if t, err = p.term(call.Args[0]); err != nil {
		return t, err
	}
	next, lookback, err := p.transformOf(call)
	switch {
	case err != nil:
	case t.isTag:
		err = fmt.Errorf("%s needs the field %s, not a tag", call, field)
	case next != nil && t.isAggregate() && p.every == 0:
		err = fmt.Errorf("%s aggregate requires a GROUP BY interval", call.Name)
	case next != nil:
		t.transforms, t.lookback = append(t.transforms, next), t.lookback+lookback
	case t.isAggregate() || t.transforms != nil:
		err = unsupported("%s of another function", call.Name)
	default:
		t.aggregate, err = aggregateOf(call)
		t.name = call.Name
	}
	return t, err
}

func aggregateOf(call *influxql.Call) (aggregate, error) {
	switch known, ok := aggregates[call.Name]; {
	case ok && len(call.Args) == 1:
		return known, nil
	case call.Name == "integral":
		unit, err := durationAt(call, 1, time.Second)
		return aggregate{function: query.Integral(unit)}, err
	case call.Name == "percentile":
		percent, err := numberAt(call, 1, 0, 100)
		return aggregate{selects: true, function: query.Ranked(func(n int) (int, int) {
			place := int(math.Floor(float64(n)*percent/100+0.5)) - 1
			return place, place
		})}, err
	}
	return aggregate{}, unsupported("the function %s", call)
}

func durationAt(call *influxql.Call, index int, absent time.Duration) (time.Duration, error) {
	if index >= len(call.Args) {
		return absent, nil
	}
	if d, ok := call.Args[index].(*influxql.DurationLiteral); ok && d.Val > 0 {
		return d.Val, nil
	}
	return 0, fmt.Errorf("%s needs a duration above 0, such as 1m", call)
}

func numberAt(call *influxql.Call, index int, least, most float64) (float64, error) {
	if index < len(call.Args) {
		if n, ok := numberOf(influxql.Eval(call.Args[index], nil)); ok && least <= n.Float64() && n.Float64() <= most {
			return n.Float64(), nil
		}
	}
	return 0, fmt.Errorf("%s needs a number from %g to %g", call, least, most)
}
