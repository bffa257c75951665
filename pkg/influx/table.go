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

// tableName tells the series of an answer apart.
type tableName struct {
	resource string
	device   string // empty unless the statement groups by it
	// units are the target of a unitChoice. They show as a tag if it has several.
	units      string
	showsUnits bool
}

// table is one series of the answer being worked out: a measurement, or one device of it.
type table struct {
	*run
	*plan
	tableName

	// Its readings are those of some stored series, or else some rows of subqueries in order of time.
	series []query.Series
	held   *heldRows
	rows   []heldRow

	choice       *unitChoice
	class        event.Class
	classSettled bool // see settleClass
	warnedOfText bool
	latest       *reading // see fetchLatest
	latestUnits  string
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
	if err := t.prepareReadings(); err != nil {
		return err
	}
	if t.choice.targets == nil {
		err := t.writeSeries()
		if !errors.Is(err, errMixedUnits) {
			return err
		}
		if err := t.choice.chooseTargets(); err != nil {
			return err
		}
	}
	for _, target := range t.choice.targets {
		t.units, t.showsUnits = target, len(t.choice.targets) > 1
		if err := t.writeSeries(); err != nil {
			return err
		}
	}
	return nil
}

// prepareReadings settles what must be known before the first row of a table that has no aggregates.
func (t *table) prepareReadings() error {
	if t.isAggregate() {
		return nil
	}
	if err := t.settleClass(); err != nil || t.into != nil || !t.mindsUnits() {
		return err
	}
	return t.findUnits()
}

func (t *table) writeSeries() error {
	t.begin()
	write := t.writeReadings
	if t.isAggregate() {
		write = t.writeAggregates
	}
	if err := write(); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	t.warnOfUnits()
	return nil
}

// weight is the table's share of maxCells while it is worked out.
func (t *table) weight() int64 {
	page := int64(cellsAReading * t.pageLength())
	if !t.isAggregate() {
		return page
	}
	buckets, _ := t.bucketCount() // mostValues has passed it
	var reducing int64
	for _, term := range t.terms {
		switch {
		case !term.isAggregate() || t.suitsEngine(term):
		case term.is(gathers):
			reducing = max(reducing, page+maxGathered)
		default:
			reducing = max(reducing, page)
		}
	}
	return min(buckets*int64(len(t.terms))+reducing, maxCells)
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
	if t.showsUnits {
		tags = slices.DeleteFunc(tags, func(other tag) bool { return other.key == unitsTag })
		tags = append(tags, tag{unitsTag, t.units})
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
