package influx

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// errEnough ends a table at its LIMIT.
var errEnough = errors.New("enough")

// table is one series of the answer being worked out: a measurement, or one device of it.
type table struct {
	*run
	*plan
	resource string
	series   []query.Series
	class    event.Class

	latest  *reading       // see fetchLatest
	seen    query.Sighting // of the reading that plan.selector picks
	matches *matches       // see findMatches

	rows   int // so far, with those that OFFSET skips
	values []any
	cells  []any
}

func (r *run) selectFrom(s *influxql.SelectStatement) error {
	p, err := r.plan(s)
	if err != nil {
		return err
	}
	all, err := r.measurements(s.Sources, &p.where, math.MaxInt)
	if err != nil || p.Start > p.End {
		return err
	}
	var tables []*table
	for _, m := range all {
		size := len(m.series)
		if p.byDevice() {
			size = 1
		}
		for _, series := range paged(slices.Collect(slices.Chunk(m.series, size)), s.SOffset, s.SLimit) {
			tables = append(tables, &table{run: r, plan: p, resource: m.name, series: series, class: classOf(series)})
		}
	}
	if at, ok := p.selector(); ok && p.terms[at].name == "last" {
		err = r.fetchLatest(tables)
	}
	if !s.TimeAscending() {
		slices.Reverse(tables)
	}
	if err == nil {
		err = checkSize(tables)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		err, tables[i] = tables[i].write(), nil
	}
	return err
}

// checkSize refuses a statement before any of it is answered.
func checkSize(tables []*table) error {
	var values int64
	for _, t := range tables {
		columns := int64(len(t.fields) + 1) // with the time
		rows, err := t.mostRows(query.MaxValues / (int64(len(tables)) * columns))
		if err != nil {
			return err
		}
		if t.Limit > 0 {
			rows = min(rows, int64(t.Limit))
		}
		if values += rows * columns; values > query.MaxValues {
			return fmt.Errorf("%w: its answer has more than %d values; use LIMIT, a shorter range, or GROUP BY a longer time", query.ErrTooLarge, query.MaxValues)
		}
	}
	return nil
}

// mostRows counts readings only if there may be more than a share of the limit.
func (t *table) mostRows(share int64) (rows int64, err error) {
	if t.isAggregate() {
		return t.bucketCount()
	}
	for _, s := range t.series {
		rows += s.Count
	}
	if rows <= share || t.Limit > 0 && int64(t.Limit) <= share {
		return rows, nil
	}
	if rows, err = t.engine.CountReadings(t.ctx, t.filter(t.Span)); err != nil || rows <= share || !t.byValue {
		return rows, err
	}
	found, err := t.findMatches()
	return found.count, err
}

func (t *table) filter(span event.Span) event.Filter {
	f := event.Filter{Resources: []string{t.resource}, Span: span}
	for _, s := range t.series {
		f.Devices = append(f.Devices, s.Device)
	}
	return f
}

func (t *table) write() error {
	tags := make([]tag, len(t.tags))
	for i, key := range t.tags {
		if tags[i][0] = key; key == deviceTag {
			tags[i][1] = t.series[0].Device
		}
	}
	t.out.beginTable(t.resource, tags, t.columns)
	t.values, t.cells = make([]any, len(t.terms)), make([]any, len(t.fields))
	write, weight := t.writeReadings, int64(cellsAReading*t.pageLength())
	if t.isAggregate() {
		buckets, _ := t.bucketCount() // checkSize has passed it
		write, weight = t.writeBuckets, buckets*int64(len(t.terms))
	}
	if err := t.memory.Acquire(t.ctx, weight); err != nil {
		return err
	}
	defer t.memory.Release(weight)
	if err := write(); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// row writes t.values, the terms at one time, unless all are absent.
func (t *table) row(at int64) error {
	present := false
	for i, value := range t.values {
		if _, missing := value.(absent); missing {
			t.values[i] = t.FillValue
		} else {
			present = present || !t.terms[i].isTag
		}
	}
	if !present {
		return nil
	} else if t.rows++; t.rows <= t.Offset {
		return nil
	}
	for i, expr := range t.fields {
		if ref, ok := expr.(*influxql.VarRef); ok {
			t.cells[i] = t.termValue(ref.Val)
		} else {
			t.cells[i] = variables(t.termValue).eval(expr)
		}
	}
	if err := t.out.timedRow(at, t.zone, t.cells); err != nil || t.rows-t.Offset != t.Limit {
		return err
	}
	return errEnough
}

func (t *table) termValue(name string) any {
	index, _ := strconv.Atoi(name) // see plan.fields
	return t.values[index]
}
