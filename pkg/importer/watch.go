package importer

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	// mostLabels bounds the columns that are watched for telling series apart, and mostLabelValues what
	// is kept of each.
	mostLabels, mostLabelValues = 32, 256
	// mostWatched bounds the series whose rows are compared.
	mostWatched = 10_000
)

var (
	identityName = lazyPattern(`^(id|ean.*|mpan|mprn|serial.*|tags|addr(ess)?|zählpunkt|` +
		`(meter|station|site|sensor|entity|logger|source|host|room|location|machine|` +
		`asset|plant|inverter|turbine|channel|register|zähler)(id|no|nr|number|nummer|name|code|key)?)$`)
	idSuffix = lazyPattern(`[ _.-](?i:id)$|[a-z]I[Dd]$`)
)

// watcher looks, in the first pass over a table's rows, for columns that speak against the way it is read.
type watcher struct {
	labels []*label
	others []*otherTime
	// previous has the last row of each series, and steps counts the rows that go back, stay and go on in time.
	previous map[series]*watched
	steps    [3]int
}

type watched struct {
	origin int64
	labels []uint64
}

// label is a column with no fractions, which may name what a row is about.
type label struct {
	index int
	// changes counts, like watcher.steps, the rows where it differs from the series' row before.
	changes [3]int
	values  map[uint64]bool
	isText  bool
}

// isIdentity goes by a column's name, since ids may be written as 111.0.
func (t *table) isIdentity(column int) bool {
	name := plainName(t.names[column])
	return identityName().MatchString(name) || seriesName().MatchString(name) || idSuffix().MatchString(t.names[column])
}

// findLabels is called once the columns' types are known.
func (t *table) findLabels() {
	candidates := slices.Clone(t.tags)
	for _, f := range t.fields {
		if f.column == nil || f.clock != "" || len(t.fields) == 1 {
			continue
		}
		if f.booleans == 0 && (!f.fractions || t.isIdentity(f.index)) {
			candidates = append(candidates, f.index)
		}
	}
	for _, i := range candidates {
		cells := t.sampled(i)
		if len(t.labels) < mostLabels && (!slices.ContainsFunc(cells, isFraction) || t.isIdentity(i)) {
			isText := countOf(cells, isNumber)*2 < len(cells)
			t.labels = append(t.labels, &label{index: i, values: map[uint64]bool{}, isText: isText})
		}
	}
	t.previous = map[series]*watched{}
}

func (t *table) watch(r *row, origin int64) {
	for _, other := range t.others {
		t.watchTime(other, r, origin)
	}
	if len(t.labels) == 0 || r.isPart {
		return
	}
	last, known := t.previous[r.series]
	if !known && len(t.previous) == mostWatched {
		return
	}
	if !known {
		last = &watched{labels: make([]uint64, len(t.labels))}
		t.previous[r.clone()] = last
	}
	step := 1 + cmp.Compare(origin, last.origin)
	if known {
		t.steps[step]++
	}
	last.origin = origin
	for i, l := range t.labels {
		value := xxhash.Sum64String(cellAt(r.cells, l.index))
		if known && value != last.labels[i] {
			l.changes[step]++
		}
		if len(l.values) < mostLabelValues {
			l.values[value] = true
		}
		last.labels[i] = value
	}
}

// stalls counts, of rows counted by their step, those that do not carry time on in the file's direction.
func (w *watcher) stalls(counts [3]int) int {
	if w.steps[0] > w.steps[2] {
		return counts[1] + counts[2]
	}
	return counts[1] + counts[0]
}

// explainsStalls reports whether the label changes nearly wherever time does not go on.
func (w *watcher) explainsStalls(l *label) bool {
	return w.stalls(w.steps) > 0 && w.stalls(l.changes)*10 >= w.stalls(w.steps)*9
}

func sum(counts [3]int) int { return counts[0] + counts[1] + counts[2] }

// tellsSeriesApart goes by the column's name, by time starting anew when it changes, and by values that take turns.
func (t *table) tellsSeriesApart(l *label) bool {
	changes, steps := sum(l.changes), sum(t.steps)
	repeats := len(l.values) < mostLabelValues && len(l.values) <= steps
	switch {
	case changes == 0:
		return false
	case t.isIdentity(l.index):
		return repeats && len(l.values)*2 <= steps+2 || t.explainsStalls(l)
	case t.explainsStalls(l):
		return l.isText && repeats || changes == t.stalls(l.changes) && changes*2 <= steps
	}
	hasLoneValue := !t.isLong() && t.find(valueName().MatchString) >= 0
	takesTurns := steps >= 3 && changes*2 > steps && len(l.values)*2 <= steps+1
	return l.isText && repeats && (takesTurns || hasLoneValue)
}

func (t *table) doubt() error {
	if err := t.askAboutZone(); err != nil {
		return err
	}
	for _, other := range t.others {
		if other.varies && other.differs.line != 0 {
			return t.askWhichTime(other, other.differs)
		}
	}
	for _, other := range t.others {
		reason := "repeats the rows' times"
		if other.isEnd {
			reason = "ends a span, which counts at its start"
		} else if other.differs.line != 0 {
			reason = "has only one time"
		}
		t.options.note("The column %q is left out: it %s (see --time-column)", t.names[other.index], reason)
	}
	var q *QuestionError
	for _, l := range t.labels {
		if slices.Contains(t.options.SeriesColumns, none) || !t.tellsSeriesApart(l) {
			continue
		}
		if q == nil {
			q = ask("the column %q seems to tell several series apart", t.names[l.index])
		}
		q = t.offerLabel(q, l)
	}
	if q != nil && len(t.options.SeriesColumns) > 0 {
		q.Cause += " as well, so keep the --series-column that you gave"
	}
	if q != nil {
		return q.offer("if it does not", "series-column", none)
	}
	if w := t.times.repeated; w.line != 0 {
		t.options.note("The clocks showed %q (line %d) twice; the order of the rows tells which is meant", w.text,
			w.line)
	}
	return nil
}

func (t *table) offerLabel(q *QuestionError, l *label) *QuestionError {
	return q.offer("for a series for each of its values", "series-column", t.flagValue(l.index))
}

func (t *table) explain(q *QuestionError, origin int64) *QuestionError {
	at := time.Unix(0, origin).UTC()
	if t.times.local && t.options.Zone == nil && at.Weekday() == time.Sunday && at.Hour() >= 1 && at.Hour() <= 3 {
		q = q.offerOpen("with your own zone, if the clocks were put back then", "timezone", "Europe/Berlin")
	}
	for _, l := range t.labels {
		isLikely := len(l.values) <= mostNamed || t.stalls(t.steps)*10 >= sum(t.steps)
		if t.explainsStalls(l) && isLikely && len(q.Choices) < 4 {
			q = t.offerLabel(q, l)
		}
	}
	if len(q.Choices) == 0 {
		q = q.offerOpen("if a column tells them apart", "series-column", "NAME")
	}
	return q
}
