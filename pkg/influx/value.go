package influx

import (
	"math"
	"strings"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// A value is a float64, int64, uint64, bool or string, as influxql evaluates
// them; nil for null; or absent, which gives no row of its own.
type absent struct{}

func valueOf(n event.Number, class event.Class) any {
	switch high, low := n.Int128(); {
	case n.IsFloat():
	case class == event.Boolean:
		return low != 0
	case high == int64(low)>>63:
		return int64(low)
	case high == 0:
		return low
	}
	return n.Float64()
}

func numberOf(value any) (event.Number, bool) {
	switch v := value.(type) {
	case float64:
		return event.Float(v), true
	case int64:
		return event.Int(v), true
	case uint64:
		return event.Uint(v), true
	case bool:
		if v {
			return event.Int(1), true
		}
		return event.Int(0), true
	}
	return event.Number{}, false
}

// compareValues puts numbers in order, and then texts.
func compareValues(a, b any) int {
	x, isNumber := numberOf(a)
	y, otherIsNumber := numberOf(b)
	switch {
	case isNumber && otherIsNumber:
		return x.Compare(y)
	case isNumber:
		return -1
	case otherIsNumber:
		return 1
	}
	text, _ := a.(string)
	other, _ := b.(string)
	return strings.Compare(text, other)
}

// mathFunctions take one argument. pow, which takes two, is in variables.Call.
var mathFunctions = map[string]func(float64) float64{
	"abs": math.Abs, "floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "sqrt": math.Sqrt,
	"exp": math.Exp, "ln": math.Log, "log2": math.Log2, "log10": math.Log10,
}

// variables gives expressions their names, and their functions of numbers.
type variables func(name string) any

func (v variables) Value(name string) (any, bool) { return v(name), true }

func (v variables) Call(name string, args []any) (any, bool) {
	if name == castFunction {
		return cast(args[0], influxql.DataType(args[1].(int64))), true
	}
	var floats []float64
	for _, arg := range args {
		n, ok := numberOf(arg)
		if !ok {
			return nil, true
		}
		floats = append(floats, n.Float64())
	}
	if name == "pow" {
		return math.Pow(floats[0], floats[1]), true
	}
	return mathFunctions[name](floats[0]), true
}

// isMath reports whether variables.Call takes the call.
func isMath(call *influxql.Call) bool {
	return mathFunctions[call.Name] != nil && len(call.Args) == 1 || call.Name == "pow" && len(call.Args) == 2
}

func (v variables) eval(expr influxql.Expr) any {
	return (&influxql.ValuerEval{Valuer: v, IntegerFloatDivision: true}).Eval(expr)
}

// satisfy reports whether a condition holds. A nil condition does.
func (v variables) satisfy(condition influxql.Expr) bool {
	return condition == nil || v.eval(condition) == true
}
