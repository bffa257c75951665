package influx

import (
	"errors"
	"slices"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// fill gives a term's value in a bucket that has no result. previous may be nil.
func (t *table) fill(term term, start int64, previous *result, later []result) any {
	switch {
	case t.Fill == influxql.NoFill || term.name == "integral":
		return absent{}
	case t.Fill == influxql.NumberFill && previous != nil:
		return inTypeOf(term, previous.value, t.FillValue)
	case t.Fill == influxql.NumberFill && len(later) > 0:
		return inTypeOf(term, later[0].value, t.FillValue)
	case t.Fill == influxql.NumberFill:
		return t.FillValue
	case t.Fill == influxql.NullFill && term.name == "count":
		return int64(0)
	case t.Fill == influxql.PreviousFill && previous != nil:
		return previous.value
	case t.Fill != influxql.LinearFill || previous == nil || len(later) == 0:
		return nil
	}
	from, fromOK := cast(previous.value, influxql.Float).(float64)
	to, toOK := cast(later[0].value, influxql.Float).(float64)
	if !fromOK || !toOK {
		return nil
	}
	share := float64(start-previous.start) / float64(later[0].start-previous.start)
	return inTypeOf(term, previous.value, from+(to-from)*share)
}

// inTypeOf gives a number the type of a result beside it, since clients expect a column to have one type.
// As in InfluxDB, it becomes empty among text and false among booleans.
func inTypeOf(term term, beside, number any) any {
	switch beside.(type) {
	case string:
		return ""
	case bool:
		return false
	case int64, uint64:
		if term.name != "median" {
			return cast(number, influxql.Integer)
		}
	}
	return number
}

// looksBefore reports whether fill(previous) begins with the last value before the range.
func (p *plan) looksBefore() bool {
	return p.Fill == influxql.PreviousFill && p.every > 0 && p.TimeAscending() && p.subqueries == nil &&
		p.Start > event.Always.Start && p.has(isLevel)
}

// isGoneBefore reports whether a series ended before a time with its device, which
// core-metadata says is locked, down or deleted. Its last value is not carried on.
func (r *run) isGoneBefore(s query.Series, start int64) bool {
	device := r.engine.Catalog().Device(s.Device)
	return s.Span.End < start && device != nil && device.IsGone() && device.GoneSince <= start
}

// beginBeforeRange puts the last value before the range ahead of the results of each term whose first bucket is empty.
func (t *table) beginBeforeRange(results [][]result) error {
	lastBefore := map[int64]*reading{}
	for i, term := range t.terms {
		start := t.widened(t.Span, term.lookback).Start
		first := t.interval.At(start).Start
		isFilled := len(results[i]) > 0 && results[i][0].start == first
		if isFilled || !term.is(isLevel) || first == event.Always.Start {
			continue
		}
		last, known := lastBefore[start]
		if !known {
			var err error
			last, err = t.lastIn(event.Span{Start: event.Always.Start, End: start - 1})
			if err != nil {
				return err
			}
			lastBefore[start] = last
		}
		if value := levelOf(term, last); value != nil {
			results[i] = slices.Insert(results[i], 0, result{start: first - 1, value: value})
		}
	}
	return nil
}

// levelOf is a term's aggregate of one reading, or nil.
func levelOf(term term, r *reading) any {
	if r == nil {
		return nil
	}
	value := term.of(r)
	if term.is(takesText) {
		return value
	}
	n, ok := numberOf(value)
	switch {
	case !ok:
		return nil
	case term.is(selects):
		return value
	}
	return n.Float64()
}

// lastIn returns the last reading of a span that the statement selects, even if only a rollup has it, or nil.
func (t *table) lastIn(span event.Span) (last *reading, err error) {
	err = t.eachReading(span, false, 1, func(r *reading) error {
		last = new(*r)
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return last, nil
	}
	if err != nil || !t.hasRollups() || t.isText() || len(t.names) > 0 {
		return nil, err
	}
	q := query.Aggregation{Filter: t.filter(span), Combine: true, Functions: []query.Function{query.Last}}
	err = t.engine.Aggregate(t.ctx, q, func(g *query.Group) error {
		b := &g.Buckets[0]
		if b.Count == 0 {
			return nil
		}
		if convert := t.conversion(g.Units); convert != nil {
			last = &reading{at: b.LastAt, value: convert(valueOf(b.Last, t.class))}
		}
		return nil
	})
	return last, err
}
