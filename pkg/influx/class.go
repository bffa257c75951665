package influx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// An InfluxDB field has one type, while a series may change its own, as a sensor does that
// sends "overflow" among its numbers. This file decides whether a table holds numbers or text.

// classOf is the class of the series' newest readings. Where they differ, any number wins over text.
func classOf(series []query.Series) (class event.Class) {
	for i := range series {
		one, _ := event.ClassOf(series[i].Type)
		if class != event.Other && one != event.Other && one != class {
			return event.Real
		}
		class = cmp.Or(one, class)
	}
	return class
}

// settleClass looks at the range of a table whose newest readings are no numbers. It holds numbers
// if most of its readings there are, or if it has any and the statement needs them.
func (t *table) settleClass() error {
	if t.class != event.Other || t.classSettled {
		return nil
	}
	t.classSettled = true
	found, err := t.summarize(t.filter(t.reach()))
	if err != nil {
		return err
	}
	if found.Count == 0 && found.Skipped > 0 && t.needsNumbers() {
		t.warnOfText()
	}
	if found.Count == 0 || found.Count < found.Skipped && !t.needsNumbers() {
		return nil
	}
	t.class = event.Real // unless the last number, which may have expired, says otherwise
	page, err := t.engine.Readings(t.ctx, t.filter(event.At(found.LastAt)), query.Page{Limit: 1, SkipCount: true})
	for _, row := range page.Items {
		class, _ := event.ClassOf(row.Reading.Type)
		t.class = cmp.Or(class, t.class)
	}
	return err
}

// summarize counts the numbers that a filter selects, and the readings that are none.
func (r *run) summarize(filter event.Filter) (found event.Summary, err error) {
	q := query.Aggregation{Filter: filter, Combine: true, Functions: []query.Function{query.Count, query.Skipped}}
	err = r.engine.Aggregate(r.ctx, q, func(g *query.Group) error {
		found.Merge(g.Buckets[0].Summary)
		return nil
	})
	return found, err
}

// checkHasNumbers refuses a function of numbers for a measurement that is asked for alone and by name,
// and has never held one.
func (r *run) checkHasNumbers(p *plan, m measurement) error {
	isNamedAlone := len(p.Sources) == 1 && p.Sources.Measurements()[0].Regex == nil
	if !isNamedAlone || !p.needsNumbers() || classOf(m.series) != event.Other {
		return nil
	}
	found, err := r.summarize(event.Filter{Resources: []string{m.name}, Span: event.Always})
	if err != nil || found.Count > 0 {
		return err
	}
	return notForText(m.name)
}

func (p *plan) needsNumbers() bool { return slices.ContainsFunc(p.terms, term.needsNumbers) }

func notForText(name string) error {
	return fmt.Errorf("%s holds text, whose only functions are count, distinct, mode, first and last", name)
}
