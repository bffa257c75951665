package influx

import (
	"slices"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// condition turns part of a WHERE clause into the engine's form, for numbers of a class. Comparisons
// of the field with a number can judge whole blocks. The rest is evaluated for each number, or each device.
func condition(expr influxql.Expr, class event.Class) query.Condition {
	if inner, ok := expr.(*influxql.ParenExpr); ok {
		return condition(inner.Expr, class)
	}
	if e, ok := expr.(*influxql.BinaryExpr); ok {
		if e.Op == influxql.AND || e.Op == influxql.OR {
			return join(e.Op, condition(e.LHS, class), condition(e.RHS, class))
		} else if limit, ok := limitOf(e); ok && class != event.Boolean {
			return comparison(outcomes[e.Op], limit)
		}
	}
	if !slices.Contains(namesIn(expr), field) {
		last, share := "", query.Some
		return func(device string, _, _ event.Number) query.Share {
			if device != last || share == query.Some {
				last, share = device, shareOf(holds(expr, device, nil))
			}
			return share
		}
	}
	return func(device string, low, high event.Number) query.Share {
		if low != high {
			return query.Some
		}
		return shareOf(holds(expr, device, valueOf(low, class)))
	}
}

func shareOf(kept bool) query.Share {
	if kept {
		return query.All
	}
	return query.None
}

func join(op influxql.Token, left, right query.Condition) query.Condition {
	return func(device string, low, high event.Number) query.Share {
		if op == influxql.AND {
			return min(left(device, low, high), right(device, low, high))
		}
		return max(left(device, low, high), right(device, low, high))
	}
}

// outcome says whether a comparison holds below its limit, at it, and above it.
type outcome [3]bool

var outcomes = map[influxql.Token]outcome{
	influxql.LT: {true, false, false}, influxql.LTE: {true, true, false}, influxql.EQ: {false, true, false},
	influxql.GT: {false, false, true}, influxql.GTE: {false, true, true}, influxql.NEQ: {true, false, true},
}

// limitOf returns the number that e compares the field with.
func limitOf(e *influxql.BinaryExpr) (event.Number, bool) {
	if ref, ok := e.LHS.(*influxql.VarRef); ok && ref.Val == field && outcomes[e.Op] != (outcome{}) {
		switch limit := e.RHS.(type) {
		case *influxql.NumberLiteral:
			return event.Float(limit.Val), true
		case *influxql.IntegerLiteral:
			return event.Int(limit.Val), true
		}
	}
	return event.Number{}, false
}

func comparison(holds outcome, limit event.Number) query.Condition {
	return func(_ string, low, high event.Number) query.Share {
		side := low.Compare(limit) + 1
		if low != high {
			for other := high.Compare(limit) + 1; other > side; other-- {
				if holds[other] != holds[side] {
					return query.Some
				}
			}
		}
		return shareOf(holds[side])
	}
}
