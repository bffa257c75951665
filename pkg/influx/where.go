package influx

import (
	"fmt"
	"slices"
	"time"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// where is a WHERE clause, with its times taken out.
type where struct {
	event.Span
	rest influxql.Expr // nil if it admits everything
	// names lists what rest refers to, other than the device.
	names []string
}

func (r *run) parseWhere(condition influxql.Expr, zone *time.Location) (w where, err error) {
	influxql.WalkFunc(condition, func(n influxql.Node) {
		switch n := n.(type) {
		case *influxql.BinaryExpr:
			if n.Op == influxql.OR && influxql.HasTimeExpr(n.RHS) && influxql.HasTimeExpr(n.LHS) {
				err = unsupported("OR between times")
			}
		case *influxql.Call:
			if n.Name != "now" && !isMath(n) {
				err = unsupported("%s in WHERE", n)
			}
		}
	})
	if err != nil {
		return w, err
	}
	rest, times, err := influxql.ConditionExpr(condition, &influxql.NowValuer{Now: r.now, Location: zone})
	w.Span = event.Always
	if !times.Min.IsZero() {
		w.Start = times.MinTimeNano()
	}
	if !times.Max.IsZero() {
		w.End = times.MaxTimeNano()
	}
	influxql.WalkFunc(rest, func(n influxql.Node) {
		if call, ok := n.(*influxql.Call); ok && !isMath(call) {
			err = unsupported("%s other than against time", call)
		}
	})
	w.names = without(namesIn(rest), deviceTag)
	w.rest = withCastsAsCalls(rest)
	return w, err
}

// namesIn lists the fields and tags that an expression refers to, in order.
func namesIn(expr influxql.Expr) (names []string) {
	influxql.WalkFunc(expr, func(n influxql.Node) {
		if ref, ok := n.(*influxql.VarRef); ok {
			names = append(names, ref.Val)
		}
	})
	return sortedSet(names)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func without(names []string, unwanted string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == unwanted })
}

// byValue reports whether the clause is about the value of stored readings.
func (w *where) byValue() bool { return slices.Contains(w.names, field) }

// holds judges a condition that names only the device and the value. A nil condition holds.
func holds(condition influxql.Expr, device string, value any) bool {
	return variables(func(name string) any {
		if name == deviceTag {
			return device
		}
		return value
	}).satisfy(condition)
}

// aboutDevices takes as true each comparison that names more than the device. InfluxQL has no NOT,
// so what is left admits every device that the whole condition might.
func aboutDevices(condition influxql.Expr) influxql.Expr {
	switch e := condition.(type) {
	case *influxql.ParenExpr:
		return aboutDevices(e.Expr)
	case *influxql.BinaryExpr:
		if e.Op == influxql.AND || e.Op == influxql.OR {
			return &influxql.BinaryExpr{Op: e.Op, LHS: aboutDevices(e.LHS), RHS: aboutDevices(e.RHS)}
		}
	}
	if len(without(namesIn(condition), deviceTag)) > 0 {
		return &influxql.BooleanLiteral{Val: true}
	}
	return condition
}

// namedDevices lists the only devices that a condition can admit, or none if it cannot tell.
func namedDevices(condition influxql.Expr) []string {
	switch e := condition.(type) {
	case *influxql.ParenExpr:
		return namedDevices(e.Expr)
	case *influxql.BinaryExpr:
		ref, isRef := e.LHS.(*influxql.VarRef)
		if name, ok := e.RHS.(*influxql.StringLiteral); ok && isRef && e.Op == influxql.EQ && ref.Val == deviceTag {
			return []string{name.Val}
		}
		left, right := namedDevices(e.LHS), namedDevices(e.RHS)
		if e.Op == influxql.AND || e.Op == influxql.OR && left != nil && right != nil {
			return append(left, right...)
		}
	}
	return nil
}

// checkEventTags refuses a condition that uses an event tag as anything but text. It could never hold,
// and the name is as a rule a mistake for the field.
func checkEventTags(condition influxql.Expr) error {
	switch e := condition.(type) {
	case *influxql.ParenExpr:
		return checkEventTags(e.Expr)
	case *influxql.BinaryExpr:
		if e.Op == influxql.AND || e.Op == influxql.OR {
			if err := checkEventTags(e.LHS); err != nil {
				return err
			}
			return checkEventTags(e.RHS)
		}
		if comparesText(e) {
			return nil
		}
	}
	for _, name := range namesIn(condition) {
		if name != deviceTag && name != field {
			return fmt.Errorf("the only field is %s, so %s would be an event tag: "+
				"compare it by = or != with text in single quotes, or with a pattern", field, name)
		}
	}
	return nil
}

// comparesText reports whether e matches a name against a text or a pattern.
func comparesText(e *influxql.BinaryExpr) bool {
	name, text := e.LHS, e.RHS
	if _, ok := name.(*influxql.VarRef); !ok {
		name, text = text, name
	}
	_, isName := name.(*influxql.VarRef)
	_, isText := text.(*influxql.StringLiteral)
	isEquality := e.Op == influxql.EQ || e.Op == influxql.NEQ
	return isName && (isEquality && isText || influxql.IsRegexOp(e.Op))
}
