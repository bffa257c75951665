package influx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	usualPage = 4096
	// A page opens a block for each device, so it is longer where they are many.
	readingsADevice, longestPage = 4, 32768
	// cellsAReading is what a reading on a page weighs against maxCells.
	cellsAReading = 8
)

func (t *table) pageLength() int {
	return min(max(usualPage, readingsADevice*len(t.series)), longestPage)
}

// reading is a stored reading that the statement selects, or a row of its subquery. Its texts are its own.
type reading struct {
	at     int64
	device string
	value  any   // of a stored reading
	cells  []any // of a subquery's row
}

// field returns the value that has a place in plan.inputs.
func (r *reading) field(column int) any {
	if r.cells != nil {
		return r.cells[column]
	}
	return r.value
}

func (t *table) writeReadings() error {
	chains := make([]chain, len(t.terms))
	for i, term := range t.terms {
		chains[i] = term.start()
	}
	if t.hasRollups() {
		t.out.warn("some readings have expired, and are left only in rollups; GROUP BY time to see them")
	}
	return t.eachReading(t.Span, t.TimeAscending(), t.Limit, func(r *reading) error {
		for i := range t.terms {
			t.values[i] = chains[i].apply(r.at, t.terms[i].of(r))
			if t.values[i] == nil {
				t.values[i] = absent{}
			}
		}
		return t.row(r.at)
	})
}

// eachReading visits what the statement selects in a span. A reading is valid during
// its visit. wanted is a guess at how many will be visited, or 0.
func (t *table) eachReading(span event.Span, ascending bool, wanted int, visit func(*reading) error) error {
	if t.subqueries != nil {
		return t.eachRow(span, ascending, visit)
	}
	// source is a series, and how its last reading was converted.
	type source struct {
		*query.Series
		sent    string
		convert func(any) any
		isKnown bool
	}
	sources := map[string]*source{}
	for i := range t.series {
		sources[t.series[i].Device] = &source{Series: &t.series[i], convert: unchanged}
	}
	var r reading
	mindsUnits := t.mindsUnits()
	return t.eachStored(span, ascending, wanted, func(row query.Row) error {
		value := t.selected(row)
		if value == nil {
			return nil
		}
		if err := t.checkGrouping(row); err != nil {
			return err
		}
		// The row's texts last only as long as its page.
		from := sources[row.Event.Device]
		if mindsUnits && (!from.isKnown || from.sent != row.Reading.Units) {
			from.sent, from.isKnown = strings.Clone(row.Reading.Units), true
			from.convert = t.conversion(t.unitsOf(from.Series, from.sent))
		}
		if from.convert == nil {
			return nil
		}
		r.at, r.device = row.Reading.Origin, from.Device
		if text, ok := value.(string); !ok {
			r.value = from.convert(value)
		} else if value != r.value {
			r.value = strings.Clone(text)
		}
		return visit(&r)
	})
}

// eachStored reads a page at a time, so that it holds little while the caller is slow.
func (t *table) eachStored(span event.Span, ascending bool, wanted int, visit func(query.Row) error) error {
	filter := t.filter(span)
	page := query.Page{Limit: usualPage, Ascending: ascending, SkipCount: true, NoIDs: true}
	if wanted > 0 {
		page.Limit = min(wanted, page.Limit)
	}
	canNarrow := t.byValue() && len(t.eventTags) == 0
	var later []event.Span
	for {
		result, err := t.engine.Readings(t.ctx, filter, page)
		for i := 0; i < len(result.Items) && err == nil; i++ {
			err = visit(result.Items[i])
		}
		if err != nil {
			return err
		}
		moveOn := result.Next == ""
		if !moveOn {
			page.After = result.Next
		}
		if !moveOn && canNarrow && page.Limit >= usualPage {
			// The search is a long one, so it goes on only where there is something to find.
			found, err := t.findMatches(span)
			if err != nil {
				return err
			}
			canNarrow, moveOn = false, true
			filter.Devices, later = found.devices, slices.Clone(found.spans)
			if !ascending {
				slices.Reverse(later)
			}
		}
		page.Limit = min(4*page.Limit, t.pageLength())
		if moveOn && len(later) == 0 {
			return nil
		}
		if moveOn {
			filter.Span, later = later[0], later[1:]
		}
	}
}

// selected returns a stored reading's value. It returns nil for what is flagged, null or binary,
// for what is not a number among numbers, and for what the condition refuses.
func (t *table) selected(row query.Row) (value any) {
	stored := row.Reading
	if !t.isText() {
		if n, ok := stored.Number(); ok {
			value = valueOf(n, t.class)
		}
	} else if stored.Flags == "" && (stored.Kind == event.Text || stored.Kind == event.Object) {
		value = stored.Value
	}
	if value == nil || len(t.names) == 0 {
		return value
	}
	admitted := variables(func(name string) any {
		switch name {
		case deviceTag:
			return row.Event.Device
		case field:
			return value
		}
		return t.tagReader.value(row, name)
	}).satisfy(t.rest)
	if !admitted {
		return nil
	}
	return value
}

// checkGrouping refuses GROUP BY a tag that a reading has. A tag that none has is empty, as in InfluxDB.
func (t *table) checkGrouping(row query.Row) error {
	for _, key := range t.tags {
		if key != deviceTag && t.tagReader.value(row, key) != "" {
			return fmt.Errorf("GROUP BY takes only time and %s; the event tag %s can be used in WHERE", deviceTag, key)
		}
	}
	return nil
}
