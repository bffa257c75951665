package influx

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/influxql"
)

// term is the tag, a field or an aggregate of it, and the transforms over that.
type term struct {
	input
	aggregate
	transforms []func() transform // innermost first
	// lookback is how many buckets before the first the transforms see: one each, as in InfluxDB.
	lookback int
}

// input is what a term takes from each reading.
type input struct {
	isTag  bool
	column int // in plan.inputs
	cast   influxql.DataType
}

func (in input) of(r *reading) any {
	if in.isTag {
		return r.device
	}
	return cast(r.field(in.column), in.cast)
}

func (t term) isAggregate() bool { return t.name != "" }

// isBareTag reports whether the term only shows the device.
func (t term) isBareTag() bool { return t.isTag && !t.isAggregate() }

func (t term) hasUnits() bool { return !t.isTag && !t.is(unitless) }

func (t term) needsNumbers() bool {
	return t.isAggregate() && !t.is(takesText) || t.transforms != nil && t.name != "count"
}

func (p *plan) term(expr influxql.Expr) (t term, err error) {
	if ref, ok := expr.(*influxql.VarRef); ok {
		t.input, err = p.input(ref)
		return t, err
	}
	call, ok := expr.(*influxql.Call)
	if !ok || len(call.Args) == 0 {
		return t, unsupported("%s", expr)
	}
	t, err = p.term(call.Args[0])
	if err != nil {
		return t, err
	}
	next, lookback, err := p.transformOf(call)
	switch {
	case err != nil:
	case t.isTag && p.subqueries == nil:
		err = fmt.Errorf("%s needs the field %s, not a tag", call, field)
	case t.name == "distinct" && call.Name == "count" && len(call.Args) == 1:
		t.aggregate = countDistinct
	case t.is(lists), next == nil && (t.isAggregate() || t.transforms != nil):
		err = unsupported("%s of another function", call.Name)
	case next != nil && t.isAggregate() && p.every == 0:
		err = fmt.Errorf("%s aggregate requires a GROUP BY interval", call.Name)
	case next != nil:
		t.transforms = append(t.transforms, next)
		t.lookback += lookback
	default:
		t.aggregate, err = aggregateOf(call)
		t.name = call.Name
	}
	return t, err
}

func (p *plan) input(ref *influxql.VarRef) (input, error) {
	if err := p.checkName(ref.Val); err != nil {
		return input{}, err
	}
	return input{isTag: ref.Val == deviceTag, column: slices.Index(p.inputs, ref.Val), cast: castOf(ref)}, nil
}

// checkName refuses a name that is neither the tag nor a field.
func (p *plan) checkName(name string) error {
	switch {
	case name == deviceTag && p.hasDevice, slices.Contains(p.inputs, name):
		return nil
	case p.subqueries == nil:
		return fmt.Errorf("there is no field %s: a measurement is a resource, its field is %s and its tag is %s",
			name, field, deviceTag)
	case name == deviceTag:
		return fmt.Errorf("the subquery has no column %[1]s; let it GROUP BY %[1]s", name)
	}
	return fmt.Errorf("the subquery has no column %s, only %s", name, strings.Join(p.inputs, ", "))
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
