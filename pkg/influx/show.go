package influx

import (
	"math"
	"slices"
	"strings"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// shown lists the measurements of a SHOW statement. Grafana's editor passes it a panel's
// whole condition, of which the part about the value is ignored, as in InfluxDB.
func (r *run) shown(sources influxql.Sources, condition influxql.Expr, mostSeries int) ([]measurement, error) {
	w, err := r.parseWhere(condition, nil)
	if err != nil {
		return nil, err
	}
	if eventTags := without(w.names, field); len(eventTags) > 0 {
		return nil, unsupported("the event tag %s in SHOW", eventTags[0])
	}
	return r.measurements(sources, w, mostSeries)
}

func (r *run) showMeasurements(s *influxql.ShowMeasurementsStatement) error {
	var sources influxql.Sources
	if s.Source != nil {
		sources = append(sources, s.Source)
	}
	all, err := r.shown(sources, s.Condition, 1)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, m := range paged(all, s.Offset, s.Limit) {
		rows = append(rows, []any{m.name})
	}
	return r.out.table("measurements", []string{"name"}, rows)
}

// The escapes of the line protocol, in which a series' key is written.
var (
	measurementEscapes = strings.NewReplacer(",", `\,`, " ", `\ `)
	tagEscapes         = strings.NewReplacer(",", `\,`, " ", `\ `, "=", `\=`)
)

func (r *run) showSeries(s *influxql.ShowSeriesStatement) error {
	all, err := r.shown(s.Sources, s.Condition, math.MaxInt)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, m := range all {
		for _, series := range m.series {
			rows = append(rows, []any{measurementEscapes.Replace(m.name) + "," + deviceTag + "=" + tagEscapes.Replace(series.Device)})
		}
	}
	return r.out.table("", []string{"key"}, paged(rows, s.Offset, s.Limit))
}

// showEach writes a table for each measurement.
func (r *run) showEach(sources influxql.Sources, condition influxql.Expr, columns []string, rows func(measurement) [][]any) error {
	all, err := r.shown(sources, condition, math.MaxInt)
	for i := 0; i < len(all) && err == nil; i++ {
		err = r.out.table(all[i].name, columns, rows(all[i]))
	}
	return err
}

func (r *run) showTagKeys(s *influxql.ShowTagKeysStatement) error {
	if s.TagKeyExpr != nil && !namesDeviceTag(s.TagKeyOp, s.TagKeyExpr) {
		return nil
	}
	return r.showEach(s.Sources, s.Condition, []string{"tagKey"}, func(measurement) [][]any { return paged([][]any{{deviceTag}}, s.Offset, s.Limit) })
}

func (r *run) showTagValues(s *influxql.ShowTagValuesStatement) error {
	if !namesDeviceTag(s.Op, s.TagKeyExpr) {
		return nil
	}
	return r.showEach(s.Sources, s.Condition, []string{"key", "value"}, func(m measurement) (rows [][]any) {
		for _, series := range paged(m.series, s.Offset, s.Limit) {
			rows = append(rows, []any{deviceTag, series.Device})
		}
		return rows
	})
}

// namesDeviceTag judges a WITH KEY clause.
func namesDeviceTag(op influxql.Token, keys influxql.Expr) bool {
	var named bool
	switch keys := keys.(type) {
	case *influxql.StringLiteral:
		named = keys.Val == deviceTag
	case *influxql.ListLiteral:
		named = slices.Contains(keys.Vals, deviceTag)
	case *influxql.RegexLiteral:
		named = keys != nil && keys.Val.MatchString(deviceTag)
	}
	return named != (op == influxql.NEQ || op == influxql.NEQREGEX)
}

var fieldTypes = map[event.Class]string{
	event.Other: "string", event.Boolean: "boolean", event.Signed: "integer", event.Unsigned: "integer", event.Real: "float",
}

func (r *run) showFieldKeys(s *influxql.ShowFieldKeysStatement) error {
	return r.showEach(s.Sources, nil, []string{"fieldKey", "fieldType"}, func(m measurement) [][]any {
		return paged([][]any{{field, fieldTypes[classOf(m.series)]}}, s.Offset, s.Limit)
	})
}
