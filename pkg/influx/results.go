package influx

import (
	"fmt"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// pass is a way of reading the table, which the terms that need it share.
type pass struct {
	lookback int
	// integrates is for InfluxDB's integral, which joins the readings in the range with straight lines.
	integrates bool
}

// results gives each aggregate's results, in order of time.
func (t *table) results() (results [][]result, err error) {
	results = make([][]result, len(t.terms))
	if t.latest != nil && t.latest.value != nil {
		at, _ := t.selector()
		results[at], t.seen = []result{{value: t.latest.value}}, query.Sighting{Device: t.latest.device, Origin: t.latest.at}
		return results, nil
	}
	passes := map[pass][]int{}
	for i, term := range t.terms {
		if term.isAggregate() && t.class == event.Other && term.name != "count" && err == nil {
			results[i], err = t.aggregateText(term)
		} else if term.isAggregate() {
			p := pass{term.lookback, term.name == "integral"}
			passes[p] = append(passes[p], i)
		}
	}
	for p, terms := range passes {
		if err == nil {
			err = t.aggregate(p, terms, results)
		}
	}
	return results, err
}

// aggregation selects what the statement does, in a span.
func (t *table) aggregation(span event.Span) query.Aggregation {
	q := query.Aggregation{Filter: t.filter(span)}
	if t.class == event.Other {
		q.Texts = func(device, text string) bool { return !t.byValue || t.admits(device, text) }
	} else if t.byValue {
		q.Keep = condition(t.rest, t.class)
	}
	return q
}

func (t *table) aggregate(p pass, terms []int, results [][]result) error {
	q := t.aggregation(t.widened(t.Span, p.lookback))
	q.Interval, q.Combine, q.Linear, q.Confined = t.interval, true, p.integrates, p.integrates
	for _, i := range terms {
		q.Functions = append(q.Functions, t.terms[i].function)
	}
	var whole query.Bucket
	err := t.engine.Aggregate(t.ctx, q, func(g *query.Group) error {
		if whole = g.Buckets[0]; g.RollupWidth > 0 {
			t.out.note = fmt.Sprintf("rollups of %v stand for expired readings up to %s", g.RollupWidth, time.Unix(0, g.Rollups.End).In(t.zone).Format(time.RFC3339))
		}
		for _, i := range terms {
			results[i] = t.resultsOf(t.terms[i], g.Buckets)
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
	n, _ := numberOf(results[at][0].value)
	t.seen, err = t.engine.Locate(t.ctx, q, n)
	return err
}

func (t *table) resultsOf(term term, buckets []query.Bucket) (results []result) {
	class := event.Real
	if term.selects {
		class = t.class
	}
	for i := range buckets {
		b := &buckets[i]
		n, ok := term.function.Of(b)
		if b.Count == 0 && (term.name != "twavg" && term.name != "integral" || !ok) || !ok && term.name != "stddev" {
			continue
		}
		if results == nil {
			results = make([]result, 0, len(buckets)-i)
		}
		if results = append(results, result{start: b.Start}); ok {
			results[len(results)-1].value = valueOf(n, class)
		}
	}
	return results
}
