package influx

import (
	"fmt"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// maxCells bounds the buckets times terms of one table, and of all that are being worked out.
const maxCells = 400_000

// bucketCount holds the table to the limits.
func (t *table) bucketCount() (int64, error) {
	span := t.Span
	if span.Start == event.Always.Start {
		span.Start = t.firstOrigin()
	}
	count := t.interval.Count(span)
	most := int64(min(query.MaxBuckets, maxCells/len(t.terms)))
	if count > most {
		return 0, fmt.Errorf("%w: a series has %d buckets, and the limit is %d; use a longer interval or a shorter range",
			query.ErrTooLarge, count, most)
	}
	return count, nil
}

// firstOrigin is the time of the table's first reading, or the end of the range if that is earlier.
func (t *table) firstOrigin() int64 {
	first := t.End
	for _, s := range t.series {
		first = min(first, s.Span.Start)
	}
	if len(t.rows) > 0 {
		first = min(first, t.rows[0].at)
	}
	return first
}

func (t *table) writeAggregates() error {
	results, err := t.results()
	if err == nil && t.looksBefore() {
		err = t.beginBeforeRange(results)
	}
	if err == nil && t.into == nil && t.choice.needsTargets() {
		return errMixedUnits
	}
	if err != nil || !slices.ContainsFunc(results, func(r []result) bool { return r != nil }) {
		return err
	}
	if at := slices.IndexFunc(t.terms, func(t term) bool { return t.is(lists) }); at >= 0 {
		return t.writeList(at, results[at])
	}
	if at, ok := t.selector(); ok {
		return t.writeList(at, results[at])
	}
	if t.every == 0 {
		return t.writeOneRow(results)
	}
	return t.writeBuckets(results)
}

// wholeTime is the time of a row that stands for the whole range.
func (p *plan) wholeTime() int64 {
	if p.Start == event.Always.Start {
		return 0
	}
	return p.Start
}

// writeList writes a row for each result of the statement's only aggregate. The other terms show the picked reading.
func (t *table) writeList(aggregate int, results []result) error {
	if !t.TimeAscending() {
		slices.Reverse(results)
	}
	for _, one := range results {
		at := one.start
		if t.every == 0 {
			at = t.wholeTime()
		}
		if one.picked != nil {
			at = one.picked.at
			for i, term := range t.terms {
				t.values[i] = term.of(one.picked)
			}
		}
		t.values[aggregate] = one.value
		if err := t.row(at); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) writeOneRow(results [][]result) error {
	for i := range t.terms {
		t.values[i] = absent{}
		if results[i] != nil {
			t.values[i] = results[i][0].value
		}
	}
	return t.row(t.wholeTime())
}

func (t *table) writeBuckets(results [][]result) error {
	shown := t.Span
	if shown.Start == event.Always.Start {
		shown.Start = shown.End
		for _, some := range results {
			if some != nil {
				shown.Start = min(shown.Start, some[0].start)
			}
		}
	}
	starts := t.startsIn(shown)
	columns := make([][]any, len(t.terms))
	for i, term := range t.terms {
		own := starts
		if term.lookback > 0 {
			own = t.startsIn(t.widened(shown, term.lookback))
		}
		column := t.column(term, own, results[i])
		columns[i] = column[len(column)-len(starts):]
	}
	for row, start := range starts {
		for i := range columns {
			t.values[i] = columns[i][row]
		}
		if err := t.row(start); err != nil {
			return err
		}
	}
	return nil
}

// widened adds buckets on the side that the statement's order starts from.
func (p *plan) widened(span event.Span, buckets int) event.Span {
	by := time.Duration(min(float64(buckets)*float64(p.every), 1<<62))
	if p.TimeAscending() {
		span.Start = min(span.Start, span.Start-int64(by))
	} else {
		span.End = max(span.End, span.End+int64(by))
	}
	return span
}

// reach is the range with the buckets before it that transforms see.
func (p *plan) reach() event.Span {
	lookback := 0
	for _, term := range p.terms {
		lookback = max(lookback, term.lookback)
	}
	return p.widened(p.Span, lookback)
}

// startsIn lists the starts of a span's buckets, in the statement's order.
func (t *table) startsIn(span event.Span) []int64 {
	starts := make([]int64, 0, t.interval.Count(span))
	for b := t.interval.At(span.Start); ; b = t.interval.At(b.End + 1) {
		starts = append(starts, b.Start)
		if b.End >= span.End {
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
	var previous *result
	if len(results) > 0 && t.TimeAscending() && results[0].start < starts[0] { // see beginBeforeRange
		previous, results = &results[0], results[1:]
	}
	if !t.TimeAscending() {
		slices.Reverse(results)
	}
	column := make([]any, len(starts))
	transforms := term.start()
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
