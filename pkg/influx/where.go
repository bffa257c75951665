package influx

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// where is a WHERE clause, with its times taken out.
type where struct {
	event.Span
	rest    influxql.Expr // nil if it admits everything
	byValue bool          // rest cannot be judged by the device alone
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
	w.rest, w.Span, w.byValue = rest, event.Always, namesField(condition)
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
	return w, err
}

// admits takes a tag that does not exist as empty, like InfluxDB.
func (w *where) admits(device string, value any) bool {
	return w.rest == nil || variables(func(name string) any {
		switch name {
		case deviceTag:
			return device
		case field:
			return value
		}
		return ""
	}).eval(w.rest) == true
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

// measurement is a resource, and the devices of it that a statement selects, in order.
type measurement struct {
	name   string
	series []query.Series
}

// measurements lists those that the sources name, in order, each with at most that many series. No source means all.
func (r *run) measurements(sources influxql.Sources, w *where, most int) (all []measurement, err error) {
	filter, patterns := event.Filter{Devices: namedDevices(w.rest), Span: w.Span}, false
	for _, source := range sources {
		m, ok := source.(*influxql.Measurement)
		if !ok {
			return nil, unsupported("subqueries")
		} else if err := checkPlace(m.Database, m.RetentionPolicy); err != nil {
			return nil, err
		}
		filter.Resources, patterns = append(filter.Resources, m.Name), patterns || m.Regex != nil
	}
	if patterns {
		filter.Resources = nil
	}
	places, device, admitted := map[string]int{}, "", w.byValue || w.admits("", nil)
	_, err = r.engine.EachSeries(r.ctx, query.Listing{Filter: filter, Limit: math.MaxInt}, func(s query.Series) {
		place, known := places[s.Resource]
		if !known {
			if place = -1; isNamed(sources, s.Resource) {
				place, all = len(all), append(all, measurement{name: s.Resource})
			}
			places[s.Resource] = place
		}
		if place < 0 || len(all[place].series) == most {
			return
		}
		if s.Device != device {
			device, admitted = s.Device, w.byValue || w.admits(s.Device, nil)
		}
		if admitted {
			all[place].series = append(all[place].series, s)
		}
	})
	slices.SortFunc(all, func(a, b measurement) int { return strings.Compare(a.name, b.name) })
	return slices.DeleteFunc(all, func(m measurement) bool { return m.series == nil }), err
}

func isNamed(sources influxql.Sources, name string) bool {
	return len(sources) == 0 || slices.ContainsFunc(sources, func(source influxql.Source) bool {
		m := source.(*influxql.Measurement)
		return m.Regex == nil && m.Name == name || m.Regex != nil && m.Regex.Val.MatchString(name)
	})
}

// classOf is the class of the series' newest readings. Where they differ, any number wins over text.
func classOf(series []query.Series) (class event.Class) {
	for i := range series {
		one, _ := event.ClassOf(series[i].Type)
		if class != event.Other && one != event.Other && one != class {
			return event.Real
		}
		class = cmp.Or(one, class)
	}
	return class
}

// paged applies OFFSET and LIMIT, where a limit of 0 is none.
func paged[T any](all []T, offset, limit int) []T {
	all = all[min(offset, len(all)):]
	return all[:min(cmp.Or(limit, len(all)), len(all))]
}
