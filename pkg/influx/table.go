package influx

import (
	"errors"
	"slices"
	"strconv"
	"time"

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
	tableName

	// Its readings are those of some stored series, or else some rows of subqueries in order of time.
	series []query.Series
	held   *heldRows
	rows   []heldRow

	class        event.Class
	classSettled bool // see settleClass
	warnedOfText bool
	latest       *reading // see fetchLatest
	matches      *matches // see findMatches

	rowCount int   // so far, with those that OFFSET skips
	values   []any // of the terms, in the row in hand
	cells    []any // of the fields, likewise
}

// name is how messages speak of the table.
func (t *table) name() string {
	if t.device == "" {
		return t.resource
	}
	return t.resource + " of " + t.device
}

func (t *table) isText() bool { return t.class == event.Other }

func (t *table) hasRollups() bool {
	return slices.ContainsFunc(t.series, func(s query.Series) bool { return s.RolledUp > 0 })
}

func (t *table) timeText(at int64) string { return time.Unix(0, at).In(t.zone).Format(time.RFC3339) }

func (t *table) filter(span event.Span) event.Filter {
	f := event.Filter{Resources: []string{t.resource}, Span: span}
	for _, s := range t.series {
		f.Devices = append(f.Devices, s.Device)
	}
	return f
}

func (t *table) write() error {
	t.values, t.cells = make([]any, len(t.terms)), make([]any, len(t.fields))
	weight := t.weight()
	if err := t.memory.Acquire(t.ctx, weight); err != nil {
		return err
	}
	defer t.memory.Release(weight)
	t.begin()
	write := t.writeReadings
	if t.isAggregate() {
		write = t.writeAggregates
	}
	if err := write(); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// weight is the table's share of maxCells while it is worked out.
func (t *table) weight() int64 {
	if !t.isAggregate() {
		return int64(cellsAReading * t.pageLength())
	}
	buckets, _ := t.bucketCount() // mostValues has passed it
	weight := buckets * int64(len(t.terms))
	for _, term := range t.terms {
		if p, _ := t.passOf(term); p.reduces && term.is(gathers) {
			return min(weight+maxGathered, maxCells)
		}
	}
	return weight
}

// begin starts a series of the answer.
func (t *table) begin() {
	t.rowCount = 0
	if t.into != nil {
		return
	}
	tags := make([]tag, len(t.tags))
	for i, key := range t.tags {
		tags[i] = tag{key: key}
		if key == deviceTag {
			tags[i].value = t.device
		}
	}
	t.out.beginTable(t.resource, tags, t.columns)
}

// row writes t.values, the terms at one time, unless all are absent.
func (t *table) row(at int64) error {
	present := false
	for i, value := range t.values {
		if _, missing := value.(absent); missing {
			t.values[i] = t.FillValue
		} else {
			present = present || !t.terms[i].isBareTag()
		}
	}
	if !present {
		return nil
	}
	t.rowCount++
	if t.rowCount <= t.Offset {
		return nil
	}
	for i, expr := range t.fields {
		if ref, ok := expr.(*influxql.VarRef); ok {
			t.cells[i] = t.termValue(ref.Val)
		} else {
			t.cells[i] = variables(t.termValue).eval(expr)
		}
	}
	if err := t.emit(at); err != nil || t.rowCount-t.Offset != t.Limit {
		return err
	}
	return errEnough
}

// emit hands t.cells to the statement around a subquery, or else to the caller.
func (t *table) emit(at int64) error {
	if t.into != nil {
		return t.into.add(t, at)
	}
	t.valuesWritten += len(t.columns)
	if t.valuesWritten > query.MaxValues {
		return errAnswerTooLarge
	}
	return t.out.timedRow(at, t.zone, t.cells)
}

func (t *table) termValue(name string) any {
	index, _ := strconv.Atoi(name) // see plan.fields
	return t.values[index]
}
