package influx

import (
	"fmt"
	"slices"
	"time"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// maxCells bounds the buckets times terms of one table, and of all that are being worked out.
const maxCells = 400_000

// result is a term's value in a bucket that has readings.
type result struct {
	start int64
	value any
}

// bucketCount holds the table to the limits.
func (t *table) bucketCount() (int64, error) {
	span, first := t.Span, t.End
	for _, s := range t.series {
		first = min(first, s.Span.Start)
	}
	if span.Start == event.Always.Start {
		span.Start = first
	}
	count := t.interval.Count(span)
	if most := int64(min(query.MaxBuckets, maxCells/len(t.terms))); count > most {
		return 0, fmt.Errorf("%w: a series has %d buckets, and the limit is %d; use a longer interval or a shorter range", query.ErrTooLarge, count, most)
	}
	return count, nil
}

func (t *table) writeBuckets() error {
	results, err := t.results()
	if err != nil || !slices.ContainsFunc(results, func(r []result) bool { return r != nil }) {
		return err
	}
	if t.every == 0 {
		return t.writeOneRow(results)
	}
	shown := t.Span
	if shown.Start == event.Always.Start {
		shown.Start = shown.End
		for _, some := range results {
			if some != nil {
				shown.Start = min(shown.Start, some[0].start)
			}
		}
	}
	starts, columns := t.startsIn(shown), make([][]any, len(t.terms))
	for i, term := range t.terms {
		own := starts
		if term.lookback > 0 {
			own = t.startsIn(t.widened(shown, term.lookback))
		}
		column := t.column(term, own, results[i])
		columns[i] = column[len(column)-len(starts):]
	}
	for row := 0; row < len(starts) && err == nil; row++ {
		for i := range columns {
			t.values[i] = columns[i][row]
		}
		err = t.row(starts[row])
	}
	return err
}

func (t *table) writeOneRow(results [][]result) error {
	row := reading{at: t.Start}
	if t.Start == event.Always.Start {
		row.at = 0
	}
	if at, ok := t.selector(); ok {
		if row.value = results[at][0].value; t.seen.Device != "" {
			row.device, row.at = t.seen.Device, t.seen.Origin
		}
	}
	for i, term := range t.terms {
		switch {
		case term.isTag:
			t.values[i] = row.device
		case !term.isAggregate():
			t.values[i] = row.value
		case results[i] == nil:
			t.values[i] = absent{}
		default:
			t.values[i] = results[i][0].value
		}
	}
	return t.row(row.at)
}

// widened adds buckets on the side that the statement's order starts from.
func (t *table) widened(span event.Span, buckets int) event.Span {
	by := time.Duration(min(float64(buckets)*float64(t.every), 1<<62))
	if !t.TimeAscending() {
		span.End = max(span.End, span.End+int64(by))
	} else {
		span.Start = min(span.Start, span.Start-int64(by))
	}
	return span
}

// startsIn lists the starts of a span's buckets, in the statement's order.
func (t *table) startsIn(span event.Span) []int64 {
	starts := make([]int64, 0, t.interval.Count(span))
	for b := t.interval.At(span.Start); ; b = t.interval.At(b.End + 1) {
		if starts = append(starts, b.Start); b.End >= span.End {
			break
		}
	}
	if !t.TimeAscending() {
		slices.Reverse(starts)
	}
	return starts
}

// column lays a term's results over all its buckets, fills the others, and transforms them.
func (t *table) column(term term, starts []int64, results []result) []any {
	if !t.TimeAscending() {
		slices.Reverse(results)
	}
	column, transforms := make([]any, len(starts)), term.start()
	var previous *result
	for i, start := range starts {
		if len(results) > 0 && results[0].start == start {
			previous, results = &results[0], results[1:]
			column[i] = previous.value
		} else {
			column[i] = t.fill(term, start, previous, results)
		}
		column[i] = transforms.apply(start, column[i])
	}
	return column
}

func (t *table) fill(term term, start int64, previous *result, later []result) any {
	switch {
	case t.Fill == influxql.NoFill || term.name == "integral":
		return absent{}
	case t.Fill == influxql.NumberFill:
		return t.FillValue
	case t.Fill == influxql.NullFill && term.name == "count":
		return int64(0)
	case t.Fill == influxql.PreviousFill && previous != nil:
		return previous.value
	case t.Fill != influxql.LinearFill || previous == nil || len(later) == 0:
		return nil
	}
	from, fromOK := numberOf(previous.value)
	to, toOK := numberOf(later[0].value)
	if !fromOK || !toOK {
		return nil
	}
	between := from.Float64() + to.Sub(from).Float64()*float64(start-previous.start)/float64(later[0].start-previous.start)
	if _, isInteger := previous.value.(int64); isInteger {
		return int64(between)
	}
	return between
}
