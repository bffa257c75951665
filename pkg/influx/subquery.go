package influx

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// A statement's subqueries are worked out first, and their rows are held in memory while it reads them.
const (
	// maxSubqueryValues bounds those rows' values, times included, for one statement and for all that run at once.
	maxSubqueryValues = 1_000_000
	// leastSubqueryWeight keeps the statements few, as their text is not known in advance.
	leastSubqueryWeight = maxSubqueryValues / 4
)

var errSubqueryTooLarge = fmt.Errorf("%w: its subquery gives more than %d values; "+
	"use a shorter range, or let the subquery GROUP BY a longer time", query.ErrTooLarge, maxSubqueryValues)

// planSubqueries plans those that p selects from, if any, and makes their columns its inputs.
func (r *run) planSubqueries(p, outer *plan) error {
	var columns []string
	for _, source := range p.Sources {
		subquery, ok := source.(*influxql.SubQuery)
		if !ok {
			continue
		}
		if outer != nil {
			return unsupported("a subquery within a subquery")
		}
		if len(p.Sources) > maxTerms {
			return fmt.Errorf("%w: it has more than %d subqueries", query.ErrTooLarge, maxTerms)
		}
		inner, err := r.planWithin(subquery.Statement, p)
		if err != nil {
			return err
		}
		p.subqueries = append(p.subqueries, inner)
		columns = slices.Concat(columns, inner.columns[1:])
		if inner.byDevice() {
			columns = append(columns, deviceTag)
		}
	}
	switch {
	case p.subqueries == nil:
		return nil
	case len(p.subqueries) < len(p.Sources):
		return unsupported("a subquery beside a measurement")
	}
	p.inputs = without(sortedSet(columns), deviceTag)
	p.hasDevice = slices.Contains(columns, deviceTag)
	return nil
}

// inherit gives a subquery what it takes from the statement around it, as in InfluxDB.
func (p *plan) inherit(outer *plan) {
	p.tags = append(p.tags, outer.tags...)
	if len(p.SortFields) == 0 {
		p.SortFields = outer.SortFields
	}
	aggregates := false
	influxql.WalkFunc(p.Fields, func(n influxql.Node) {
		if call, ok := n.(*influxql.Call); ok && isAggregateName(call.Name) {
			aggregates = true
		}
	})
	if aggregates && p.every == 0 {
		p.every, p.interval = outer.every, outer.interval
	}
	if p.every > 0 && p.Fill == influxql.NullFill {
		p.Fill = influxql.NoFill
	}
}

// heldRow is a row of a subquery. It is small, as there may be half a million.
type heldRow struct {
	at     int64
	device int32 // its place in heldRows.devices
	cells  int32 // the place of its first in heldRows.cells
}

// heldRows collects the rows of a statement's subqueries.
type heldRows struct {
	outer   *plan
	byTable map[tableName][]heldRow
	devices []string
	places  map[string]int32 // in devices
	cells   []any            // for each row, one for each of the outer statement's inputs
	holding
}

// selectFromSubqueries answers a statement whose sources are subqueries.
func (r *run) selectFromSubqueries(p *plan) error {
	var inner []*table
	var values int64
	for _, subquery := range p.subqueries {
		tables, err := r.storedTables(subquery)
		if err != nil {
			return err
		}
		size, err := mostValues(tables, len(p.inputs)+1, maxSubqueryValues)
		if err != nil {
			return err
		}
		inner = append(inner, tables...)
		values += size
	}
	if values > maxSubqueryValues {
		return errSubqueryTooLarge
	}
	weight := max(values, leastSubqueryWeight)
	if slices.ContainsFunc(p.subqueries, func(inner *plan) bool { return inner.has(lists) && !inner.has(selects) }) {
		weight = maxSubqueryValues // the rows of distinct are not known in advance
	}
	if err := r.subqueryMemory.Acquire(r.ctx, weight); err != nil {
		return err
	}
	defer r.subqueryMemory.Release(weight)
	held, err := holdInOneUnit(p, inner)
	if err != nil {
		return err
	}
	return r.answerTables(held.tables(r))
}

// holdInOneUnit lets the tables of a resource share their units, since the outer statement may add them together.
func holdInOneUnit(outer *plan, inner []*table) (*heldRows, error) {
	choices := map[string]*unitChoice{}
	for _, t := range inner {
		t.choice = cmp.Or(choices[t.resource], t.choice)
		choices[t.resource] = t.choice
	}
	held, err := hold(outer, inner)
	again := false
	for _, choice := range choices {
		if err == nil && choice.needsTargets() {
			again, err = true, choice.chooseTargets()
		}
	}
	if err != nil || !again {
		return held, err
	}
	return hold(outer, inner)
}

func hold(outer *plan, inner []*table) (*heldRows, error) {
	held := &heldRows{outer: outer, byTable: map[tableName][]heldRow{}, places: map[string]int32{}}
	for _, subquery := range outer.subqueries {
		subquery.into = held
	}
	return held, writeTables(slices.Clone(inner))
}

// add holds the row that a subquery's table has in its cells, if the outer statement's condition admits it.
func (h *heldRows) add(t *table, at int64) error {
	row := reading{at: at, device: t.device}
	first := len(h.cells)
	h.cells = append(h.cells, make([]any, len(h.outer.inputs))...)
	row.cells = h.cells[first:]
	for i, cell := range t.cells {
		if f, ok := cell.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
			continue
		}
		if place, ok := slices.BinarySearch(h.outer.inputs, t.columns[i+1]); ok {
			row.cells[place] = cell
		} else if device, ok := cell.(string); ok && !t.byDevice() {
			row.device = device
		}
	}
	if !h.admits(&row) {
		h.cells = h.cells[:first]
		return nil
	}
	name := tableName{resource: t.resource, units: t.units, showsUnits: t.showsUnits}
	if h.outer.byDevice() {
		name.device = row.device
	}
	h.byTable[name] = append(h.byTable[name], heldRow{at, h.placeOf(row.device), int32(first)})
	return h.count(first)
}

func (h *heldRows) admits(row *reading) bool {
	return variables(func(name string) any {
		if place, ok := slices.BinarySearch(h.outer.inputs, name); ok {
			return row.cells[place]
		}
		return row.device
	}).satisfy(h.outer.rest)
}

func (h *heldRows) placeOf(device string) int32 {
	place, known := h.places[device]
	if !known {
		place = int32(len(h.devices))
		h.places[device] = place
		h.devices = append(h.devices, device)
	}
	return place
}

// count holds the rows to the limits, after the one whose cells begin at first.
func (h *heldRows) count(first int) error {
	width := len(h.outer.inputs)
	for i := first; i < len(h.cells); i++ {
		if i >= width && h.cells[i] == h.cells[i-width] {
			h.cells[i] = h.cells[i-width] // so that a value that repeats is held once
		} else {
			h.addText(h.cells[i])
		}
	}
	h.values += width + 1
	switch {
	case h.values > maxSubqueryValues:
		return errSubqueryTooLarge
	case h.textBytes > maxTextBytes:
		return errTooMuchText
	}
	return nil
}

// tables makes those of the outer statement, in order.
func (h *heldRows) tables(r *run) (all []*table) {
	names := slices.SortedFunc(maps.Keys(h.byTable), func(a, b tableName) int {
		return cmp.Or(cmp.Compare(a.resource, b.resource), cmp.Compare(a.device, b.device), cmp.Compare(a.units, b.units))
	})
	byResource := map[string][]*table{}
	var resources []string
	for _, name := range names {
		rows := h.byTable[name]
		slices.SortStableFunc(rows, func(a, b heldRow) int { return cmp.Compare(a.at, b.at) })
		t := &table{run: r, plan: h.outer, tableName: name, class: event.Real, held: h, rows: rows, choice: new(unitChoice)}
		byResource[name.resource] = append(byResource[name.resource], t)
		resources = append(resources, name.resource)
	}
	for _, resource := range slices.Compact(resources) {
		all = append(all, paged(byResource[resource], h.outer.SOffset, h.outer.SLimit)...)
	}
	return all
}

// eachRow is eachReading for the rows of subqueries. They were chosen by the range, but a bucket's
// row has the time of its start, so only the rows that a transform looks back on are left out.
func (t *table) eachRow(span event.Span, ascending bool, visit func(*reading) error) error {
	if span.Start == t.reach().Start {
		span.Start = event.Always.Start
	} else {
		span.Start = t.interval.At(span.Start).Start
	}
	rows := slices.All(t.rows)
	if !ascending {
		rows = slices.Backward(t.rows)
	}
	var r reading
	for _, row := range rows {
		if !span.Has(row.at) {
			continue
		}
		r = reading{at: row.at, device: t.held.devices[row.device], cells: t.held.cells[row.cells:]}
		if err := visit(&r); err != nil {
			return err
		}
	}
	return t.ctx.Err()
}
