package influx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

var errAnswerTooLarge = fmt.Errorf("%w: its answer has more than %d values; "+
	"use LIMIT, a shorter range, or GROUP BY a longer time", query.ErrTooLarge, query.MaxValues)

func (r *run) selectFrom(s *influxql.SelectStatement) error {
	p, err := r.plan(s)
	if err != nil {
		return err
	}
	if p.subqueries != nil {
		return r.selectFromSubqueries(p)
	}
	tables, err := r.storedTables(p)
	if err != nil {
		return err
	}
	return r.answerTables(tables)
}

// storedTables makes the tables of a statement that selects from measurements, in order.
func (r *run) storedTables(p *plan) (tables []*table, err error) {
	listed := p.where
	if p.looksBefore() || p.has(spansTime) {
		listed.Start = event.Always.Start // the last value before the range may still hold
	}
	all, err := r.measurements(p.Sources, listed, math.MaxInt)
	if err != nil || p.Start > p.End {
		return nil, err
	}
	for _, m := range all {
		if err := r.checkHasNumbers(p, m); err != nil {
			return nil, err
		}
		present := slices.DeleteFunc(m.series, func(s query.Series) bool { return r.isGoneBefore(s, p.Start) })
		size := max(1, len(present))
		if p.byDevice() {
			size = 1
		}
		for _, series := range paged(slices.Collect(slices.Chunk(present, size)), p.SOffset, p.SLimit) {
			t := &table{run: r, plan: p, tableName: tableName{resource: m.name}, series: series, class: classOf(series)}
			t.choice = new(unitChoice)
			if p.byDevice() {
				t.device = series[0].Device
			}
			tables = append(tables, t)
		}
	}
	if p.wantsLatest() {
		err = r.fetchLatest(tables)
	}
	return tables, err
}

// answerTables refuses a statement that is too large before any of it is answered.
func (r *run) answerTables(tables []*table) error {
	if len(tables) == 0 {
		return nil
	}
	values, err := mostValues(tables, len(tables[0].columns), query.MaxValues)
	if err != nil {
		return err
	}
	if values > query.MaxValues {
		return errAnswerTooLarge
	}
	if !tables[0].TimeAscending() {
		slices.Reverse(tables)
	}
	return writeTables(tables)
}

func writeTables(tables []*table) error {
	for i, t := range tables {
		tables[i] = nil // so that it is freed once it is written
		if err := t.write(); err != nil {
			return err
		}
	}
	return nil
}

// mostValues estimates from above the values in the tables' rows, each of so many columns. It stops past a limit.
func mostValues(tables []*table, columns int, limit int64) (values int64, err error) {
	for _, t := range tables {
		mostRows := limit / int64(columns)
		rows, err := t.mostRows(mostRows/int64(len(tables)), mostRows)
		if err != nil {
			return 0, err
		}
		if t.Limit > 0 {
			rows = min(rows, int64(t.Limit))
		}
		values += rows * int64(columns)
		if values > limit {
			break
		}
	}
	return values, nil
}

// mostRows counts readings only if there may be more than the table's share of the limit.
// The rows of distinct are not known until they are written.
func (t *table) mostRows(share, limit int64) (int64, error) {
	rows := int64(len(t.rows))
	for _, s := range t.series {
		rows += s.Count
	}
	if t.isAggregate() {
		buckets, err := t.bucketCount()
		if at := slices.IndexFunc(t.terms, func(t term) bool { return t.picks > 0 }); at >= 0 {
			return min(rows, buckets*int64(t.terms[at].picks)), err
		}
		return buckets, err
	}
	if rows <= share || t.Limit > 0 && int64(t.Limit) <= share || t.subqueries != nil {
		return rows, nil
	}
	rows, err := t.engine.CountReadings(t.ctx, t.filter(t.Span))
	if err != nil || rows <= share || len(t.names) == 0 {
		return rows, err
	}
	if err := t.settleClass(); err != nil {
		return 0, err
	}
	if len(t.eventTags) > 0 {
		return t.countSelected(limit)
	}
	found, err := t.findMatches(t.Span)
	return found.count, err
}

// countSelected goes through the table's readings, and stops past a limit.
func (t *table) countSelected(limit int64) (count int64, err error) {
	err = t.eachReading(t.Span, true, 0, func(*reading) error {
		count++
		if count > limit {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return count, nil
	}
	return count, err
}
