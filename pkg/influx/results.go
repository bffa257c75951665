package influx

import (
	"fmt"
	"slices"

	"github.com/influxdata/influxql"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// result is a term's value in a bucket.
type result struct {
	start int64
	value any
	// picked is the reading that a selector chose, where the row shows its time.
	picked *reading
}

// pass is a way of reading the table, which the terms that need it share.
type pass struct {
	lookback int
	// reduces says that it goes through single readings, and not through the engine.
	reduces bool
	// end is "first" or "last" if a reduction needs only that reading.
	end string
	// integrates is for InfluxDB's integral, which joins the polled readings in the range with straight lines.
	integrates bool
	spansTime  bool
}

// results gives each aggregate's results, in order of time.
func (t *table) results() ([][]result, error) {
	results := make([][]result, len(t.terms))
	if latest, ok := t.latestResult(); ok {
		at, _ := t.selector()
		results[at] = []result{latest}
		return results, nil
	}
	if err := t.settleClass(); err != nil {
		return nil, err
	}
	var passes []pass
	served := map[pass][]int{}
	for i, term := range t.terms {
		if !term.isAggregate() || t.isText() && term.needsNumbers() {
			continue
		}
		p, err := t.passOf(term)
		if err != nil {
			return nil, err
		}
		if served[p] == nil {
			passes = append(passes, p)
		}
		served[p] = append(served[p], i)
	}
	for _, p := range passes {
		work := t.aggregate
		if p.reduces {
			work = t.reduce
		} else if t.subqueries != nil {
			work = t.integrateRows
		}
		if err := work(p, served[p], results); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (t *table) passOf(term term) (pass, error) {
	p := pass{lookback: term.lookback, integrates: term.name == "integral", spansTime: term.is(spansTime)}
	if t.suitsEngine(term) || p.integrates && t.subqueries != nil {
		return p, nil
	}
	if term.reducer == nil {
		return p, fmt.Errorf("%s cannot take a cast that changes the values", term.name)
	}
	p.reduces = true
	isAnEnd := term.name == "first" || term.name == "last"
	if isAnEnd && t.every == 0 && t.subqueries == nil && term.cast == influxql.Unknown {
		p.end = term.name
	}
	return p, nil
}

// suitsEngine reports whether the engine can work out a term, which is many times faster than a reduction.
func (t *table) suitsEngine(term term) bool {
	if _, ok := t.selector(); ok && t.choice.targets != nil && !t.hasRollups() {
		return false // it cannot locate a reading that it has converted
	}
	return term.function != nil && t.subqueries == nil && len(t.eventTags) == 0 &&
		keepsValues(term.cast, t.class) && (!t.isText() || term.name == "count")
}

// aggregation selects what the statement does, in a span.
func (t *table) aggregation(span event.Span) query.Aggregation {
	q := query.Aggregation{Filter: t.filter(span)}
	switch byValue := t.byValue(); {
	case t.isText():
		q.Texts = func(device, text string) bool { return !byValue || holds(t.rest, device, text) }
	case byValue:
		q.Keep = condition(t.rest, t.class)
	}
	return q
}

// aggregate has the engine fill in the results of some terms.
func (t *table) aggregate(p pass, terms []int, results [][]result) error {
	q := t.aggregation(t.widened(t.Span, p.lookback))
	q.Interval, q.Combine, q.Linear, q.Confined = t.interval, true, p.integrates, p.integrates
	for _, i := range terms {
		q.Functions = append(q.Functions, *t.terms[i].function)
	}
	end := q.End
	if p.spansTime && t.endsNow {
		q.End = event.Always.End // so that imported history ends at its last reading, as in REST
	}
	var whole event.Summary
	var rolledUp bool
	err := t.engine.Aggregate(t.ctx, q, func(g *query.Group) error {
		t.warnOfGroup(g)
		buckets := slices.DeleteFunc(g.Buckets, func(b query.Bucket) bool { return b.Start > end })
		if len(buckets) == 0 {
			return nil
		}
		convert := unchanged
		if !t.isText() {
			convert = t.conversion(g.Units)
		}
		if convert == nil {
			return nil
		}
		whole, rolledUp = buckets[0].Summary, g.RollupWidth > 0
		for _, i := range terms {
			results[i] = t.resultsOf(t.terms[i], buckets, convert)
		}
		return nil
	})
	at, ok := t.selector()
	if err != nil || !ok || results[at] == nil {
		return err
	}
	switch t.terms[at].name {
	case "first":
		q.Span = event.At(whole.FirstAt)
	case "last":
		q.Span = event.At(whole.LastAt)
	}
	err = t.locate(q, &results[at][0])
	if results[at][0].picked.device == "" && !rolledUp {
		t.choice.converted = true // as no reading has that value
	}
	return err
}

// locate finds the reading that a selector's result came from. One that has expired has no time or device.
func (t *table) locate(q query.Aggregation, chosen *result) error {
	n, _ := numberOf(chosen.value)
	seen, err := t.engine.Locate(t.ctx, q, n)
	chosen.picked = &reading{at: t.wholeTime(), value: chosen.value}
	if seen.Device != "" {
		chosen.picked.at, chosen.picked.device = seen.Origin, seen.Device
	}
	return err
}

func (t *table) resultsOf(term term, buckets []query.Bucket, convert func(any) any) (results []result) {
	class := event.Real
	if term.is(selects) {
		class = t.class
	}
	for i := range buckets {
		b := &buckets[i]
		n, ok := term.function.Of(b)
		hasValue := ok && (b.Count > 0 || term.is(spansTime))
		isNull := term.name == "stddev" && b.Count > 0 // as of one reading, which is not filled
		if !hasValue && !isNull {
			continue
		}
		if results == nil {
			results = make([]result, 0, len(buckets)-i)
		}
		next := result{start: b.Start}
		if ok {
			next.value = valueOf(n, class)
		}
		if term.hasUnits() {
			next.value = convert(next.value)
		}
		if term.cast == influxql.Float && term.name != "count" {
			next.value = cast(next.value, influxql.Float)
		}
		results = append(results, next)
	}
	return results
}
