package influx

import (
	"cmp"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// A reducer works out an aggregate of one bucket from its readings, which come in order of time.
type reducer interface {
	// add reports whether the reducer holds one more value than before. The value
	// is not nil, and is a number unless the aggregate takes text.
	add(r *reading, value any) (grew bool)
	// results is called after at least one add. It leaves their start unset.
	results() []result
}

func only(value any) []result { return []result{{value: value}} }

type counter struct{ count int64 }

func newCounter() reducer { return new(counter) }

func (c *counter) add(*reading, any) bool {
	c.count++
	return false
}

func (c *counter) results() []result { return only(c.count) }

// summer is for the engine's functions that need only a bucket's summary.
type summer struct {
	function query.Function
	bucket   query.Bucket
}

func summing(function query.Function) func() reducer {
	return func() reducer { return &summer{function: function} }
}

func (s *summer) add(r *reading, value any) bool {
	n, _ := numberOf(value)
	s.bucket.Merge(event.Summary{Count: 1, Min: n, Max: n, Sum: n, First: n, Last: n, FirstAt: r.at, LastAt: r.at})
	return false
}

func (s *summer) results() []result {
	n, ok := s.function.Of(&s.bucket)
	if !ok {
		return nil
	}
	return only(valueOf(n, event.Real))
}

// deviation is the sample standard deviation, by Welford's method.
type deviation struct{ count, mean, squares float64 }

func newDeviation() reducer { return new(deviation) }

func (d *deviation) add(_ *reading, value any) bool {
	n, _ := numberOf(value)
	distance := n.Float64() - d.mean
	d.count++
	d.mean += distance / d.count
	d.squares += distance * (n.Float64() - d.mean)
	return false
}

func (d *deviation) results() []result {
	if d.count < 2 {
		return only(nil)
	}
	return only(math.Sqrt(d.squares / (d.count - 1)))
}

// candidate is a reading that a selector may pick, and the value by which it is judged.
type candidate struct {
	reading
	value any
}

func (c candidate) result() result { return result{value: c.value, picked: &c.reading} }

// end keeps the first reading, or the last.
type end struct {
	candidate
	isLast bool
}

func newFirst() reducer { return new(end) }

func newLast() reducer { return &end{isLast: true} }

func (e *end) add(r *reading, value any) bool {
	if e.isLast || e.value == nil {
		e.candidate = candidate{*r, value}
	}
	return false
}

func (e *end) results() []result { return []result{e.result()} }

// An order puts the better of two candidates first. Of equal values, the earlier is better.
type order func(a, b candidate) int

func lowest(a, b candidate) int { return cmp.Or(compareValues(a.value, b.value), compareTimes(a, b)) }

func highest(a, b candidate) int { return cmp.Or(compareValues(b.value, a.value), compareTimes(a, b)) }

func compareTimes(a, b candidate) int {
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.device, b.device))
}

// ranker is for the median and percentiles.
type ranker struct {
	rank query.Rank
	all  []candidate
}

func ranking(rank query.Rank) func() reducer {
	return func() reducer { return &ranker{rank: rank} }
}

func (k *ranker) add(r *reading, value any) bool {
	k.all = append(k.all, candidate{*r, value})
	return true
}

func (k *ranker) results() []result {
	slices.SortFunc(k.all, lowest)
	low, high := k.rank(len(k.all))
	switch {
	case low < 0 || low >= len(k.all):
		return nil
	case low == high:
		return []result{k.all[low].result()}
	}
	a, _ := numberOf(k.all[low].value)
	b, _ := numberOf(k.all[high].value)
	return only(a.Float64()/2 + b.Float64()/2)
}

// picker keeps the best few readings, and gives them in order of time.
type picker struct {
	count int
	order order
	best  []candidate // the best first
}

func picking(count int, order order) func() reducer {
	return func() reducer { return &picker{count: count, order: order} }
}

func (p *picker) add(r *reading, value any) bool {
	next := candidate{*r, value}
	isFull := len(p.best) >= p.count
	if isFull && p.order(next, p.best[p.count-1]) >= 0 {
		return false
	}
	// Sorting only now and then keeps a rising counter from costing a sort for each reading.
	p.best = append(p.best, next)
	if len(p.best) == p.count || len(p.best) == 2*p.count {
		p.trim()
	}
	return !isFull
}

func (p *picker) trim() {
	slices.SortFunc(p.best, p.order)
	p.best = p.best[:min(p.count, len(p.best))]
}

func (p *picker) results() (all []result) {
	p.trim()
	slices.SortStableFunc(p.best, compareTimes)
	for _, c := range p.best {
		all = append(all, c.result())
	}
	return all
}

// devicePicker picks among the best reading of each device.
type devicePicker struct {
	picker
	byDevice map[string]candidate
}

func pickingByDevice(count int, order order) func() reducer {
	return func() reducer { return &devicePicker{picker{count: count, order: order}, map[string]candidate{}} }
}

func (p *devicePicker) add(r *reading, value any) bool {
	next := candidate{*r, value}
	best, known := p.byDevice[r.device]
	if !known || p.order(next, best) < 0 {
		p.byDevice[r.device] = next
	}
	return !known
}

func (p *devicePicker) results() []result {
	for _, c := range p.byDevice {
		p.best = append(p.best, c)
	}
	return p.picker.results()
}

// tally counts how often each value occurs.
type tally struct {
	values []any // in the order in which they first came
	counts map[any]int
	finish func(*tally) []result
}

func tallying(finish func(*tally) []result) func() reducer {
	return func() reducer { return &tally{counts: map[any]int{}, finish: finish} }
}

func (t *tally) add(_ *reading, value any) bool {
	t.counts[value]++
	isNew := len(t.counts) > len(t.values)
	if isNew {
		t.values = append(t.values, value)
	}
	return isNew
}

func (t *tally) results() []result { return t.finish(t) }

func eachValue(t *tally) (all []result) {
	for _, value := range t.values {
		all = append(all, result{value: value})
	}
	return all
}

func numberOfValues(t *tally) []result { return only(int64(len(t.values))) }

// mostFrequent breaks a tie as InfluxDB does: for true, for the least value if none repeats, and else for the earliest.
func mostFrequent(t *tally) []result {
	mode := slices.MaxFunc(t.values, func(a, b any) int { return cmp.Compare(t.counts[a], t.counts[b]) })
	switch t.counts[mode] {
	case t.counts[true]:
		mode = true
	case 1:
		mode = slices.MinFunc(t.values, compareValues)
	}
	return only(mode)
}
