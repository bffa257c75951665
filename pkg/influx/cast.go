package influx

import (
	"math"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// castOf returns the type that a reference such as value::integer asks for, or Unknown if it asks for none.
func castOf(ref *influxql.VarRef) influxql.DataType {
	if ref.Type == influxql.AnyField || ref.Val == deviceTag {
		return influxql.Unknown
	}
	return ref.Type
}

// cast converts among the types of numbers, towards zero. As in InfluxDB, any other change of type gives null.
func cast(value any, to influxql.DataType) any {
	from := influxql.InspectDataType(value)
	if to == influxql.Unknown || to == from {
		return value
	}
	n, ok := numberOf(value)
	if !ok || from == influxql.Boolean {
		return nil
	}
	whole := math.Trunc(n.Float64())
	switch {
	case to == influxql.Float:
		return n.Float64()
	case to != influxql.Integer && to != influxql.Unsigned, to == influxql.Unsigned && whole < 0:
		return nil
	case !n.IsFloat():
		return value
	case math.Abs(whole) < 1<<63:
		return int64(whole)
	}
	return nil
}

// keepsValues reports whether a cast leaves every reading of a class worth what it was.
func keepsValues(to influxql.DataType, class event.Class) bool {
	switch to {
	case influxql.Unknown:
		return true
	case influxql.Float:
		return class != event.Other && class != event.Boolean
	case influxql.Integer:
		return class == event.Signed || class == event.Unsigned
	case influxql.Unsigned:
		return class == event.Unsigned
	case influxql.Boolean:
		return class == event.Boolean
	default:
		return to == influxql.String && class == event.Other
	}
}

// castFunction names the call that stands for a cast in a condition, whose evaluator sees only a reference's name.
const castFunction = "::"

// withCastsAsCalls rewrites the casts of a condition for variables.Call.
func withCastsAsCalls(condition influxql.Expr) influxql.Expr {
	return influxql.RewriteExpr(condition, func(expr influxql.Expr) influxql.Expr {
		ref, ok := expr.(*influxql.VarRef)
		if !ok || castOf(ref) == influxql.Unknown || ref.Type == influxql.Tag {
			return expr
		}
		return &influxql.Call{Name: castFunction, Args: []influxql.Expr{ref, &influxql.IntegerLiteral{Val: int64(ref.Type)}}}
	})
}
