package importer

import (
	"slices"
)

var endName = lazyPattern(`(?i)(^|[^a-z])(end|ende|stop|to|until|till|bis|tot|fin|eind)` +
	`(time|date|datum|zeit)?($|[^a-z])`)

// otherTime is a column of times beside the one that is used.
type otherTime struct {
	index    int
	isEnd    bool
	previous string
	varies   bool
	// differs is the first of its times that is not the row's.
	differs witness
}

// findOtherTimes sets further columns of times aside. Once the user has chosen, only the end of a span is.
func (t *table) findOtherTimes(chosen bool) {
	for _, i := range t.freeColumns() {
		cells := t.sampled(i)
		isTime := func(cell string) bool {
			m, err := parseMoment(cell, t.options)
			return err == nil && (isDate(cell, &m) || timeName().MatchString(t.names[i]))
		}
		hasDates := countOf(cells, isTime)*2 > len(cells)
		if len(cells) == 0 {
			hasDates = timeName().MatchString(t.names[i]) && t.hasDates(i)
		}
		if !hasDates && countOf(cells, isClock)*2 <= len(cells) {
			continue
		}
		isEnd := endName().MatchString(t.names[i]) || i == slices.Max(t.timeColumns())+1 && t.leadsOn(cells)
		if isEnd || hasDates && !chosen {
			t.others = append(t.others, &otherTime{index: t.take(i), isEnd: isEnd})
		}
	}
}

// hasDates looks at all the sample's rows, also those that lack the table's own time.
func (t *table) hasDates(column int) bool {
	return slices.ContainsFunc(t.rows[t.header+1:], func(row sampleRow) bool {
		_, err := parseMoment(cellAt(row.cells, column), t.options)
		return err == nil
	})
}

// leadsOn reports whether most of the cells are the time of the next row, as the ends of spans are.
func (t *table) leadsOn(cells []string) bool {
	starts := t.sampled(t.time)
	if t.clock >= 0 {
		starts = t.sampled(t.clock)
	}
	count := 0
	for i := 1; i < min(len(starts), len(cells)); i++ {
		if cells[i-1] == starts[i] && starts[i] != starts[i-1] {
			count++
		}
	}
	return count*2 > len(cells)
}

func (t *table) watchTime(other *otherTime, r *row, origin int64) {
	cell := cellAt(r.cells, other.index)
	if other.isEnd || cell == "" || other.varies && other.differs.line != 0 {
		return
	}
	other.varies = other.varies || other.previous != "" && cell != other.previous
	other.previous = cell
	m, err := parseMoment(cell, t.options)
	if err != nil {
		return
	}
	isItsDay := !m.hasClock && m.orders != 0 && m.date == r.date && t.clock < 0
	early, late, err := t.times.instants(cell, &m)
	if !isItsDay && (err != nil || early/1e9 != origin/1e9 && late/1e9 != origin/1e9) {
		other.differs.keepFirst(r.line, cell)
	}
}

func (t *table) askWhichTime(other *otherTime, cell witness) error {
	all := []int{t.time}
	for _, o := range t.others {
		if !o.isEnd {
			all = append(all, o.index)
		}
	}
	slices.Sort(all)
	q := ask("line %d: the column %q has a time of its own, %q", cell.line, t.names[other.index], cell.text)
	names := make([]string, len(all))
	takeTurns := !t.isLong() && len(t.fields) >= len(all)
	for i, column := range all {
		names[i] = t.flagValue(column)
		isBetween := func(f field) bool { return f.index > all[i-1] && f.index < column }
		takeTurns = takeTurns && (i == 0 || slices.ContainsFunc(t.fields, isBetween))
	}
	if takeTurns {
		q = q.offer("if each has the times of the columns beside it", "time-column", names...)
	}
	for _, name := range names[:min(len(names), 4)] {
		q = q.offer("for the whole row", "time-column", name)
	}
	return q
}
