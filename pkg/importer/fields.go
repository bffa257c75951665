package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// field is a column of values.
type field struct {
	index int
	// column is nil in a long table, whose rows name their resources.
	*column
	quality *quality
	// clock is the time of day that heads the column, in a table with a row for each day.
	clock     string
	isNextDay bool
	// hasUnitsBeside says that the next column has each row's unit.
	hasUnitsBeside bool
}

// findUnits passes over the rows of words between the header and the data, and returns the one that is most like units.
func (t *table) findUnits() (units []string, err error) {
	best := -1
	for i := t.header + 1; !t.ours && t.header >= 0 && i < len(t.rows) && !t.timed[i]; i++ {
		row := t.rows[i]
		start := cellAt(row.cells, t.time)
		isValue := func(cell string) bool { return isNumber(cell) && cell != "1" }
		if start != "" && isDigit(start[0]) || slices.ContainsFunc(row.cells, isValue) {
			break
		}
		t.firstLine = row.line + 1
		score := countOf(row.cells, unitText().MatchString)
		isClearer := units == nil || countOf(units, isBracketed) < countOf(row.cells, isBracketed)
		if len(row.cells) > 1 && score > best && isClearer {
			units, best = row.cells, score
		}
	}
	switch given := t.options.UnitsRow; given {
	case "":
	case none:
		units = nil
	default:
		at := t.rowOnLine(given)
		if at < 0 || t.timed[at] {
			return nil, fmt.Errorf("--units-row %s is not a line above the data", given)
		}
		units, t.firstLine = t.rows[at].cells, max(t.firstLine, t.rows[at].line+1)
	}
	return units, checkText(units)
}

func countOf(cells []string, fits func(string) bool) (count int) {
	for _, cell := range cells {
		if fits(cell) {
			count++
		}
	}
	return count
}

func isBracketed(text string) bool {
	last := len(text) - 1
	return last > 0 && (text[0] == '[' && text[last] == ']' || text[0] == '(' && text[last] == ')')
}

func (t *table) nameFields(units []string) (err error) {
	free := t.freeColumns()
	t.dayPerRow = !t.ours && t.clock < 0 && countOf(t.names, isClock) >= 2 && countOf(t.names, isClock)*2 > len(free)
	for _, i := range free {
		f, name := field{index: i, quality: t.qualityOf(i)}, t.names[i]
		if last := len(t.fields) - 1; last >= 0 && t.fields[last].index == i-1 && t.hasPrefixedUnits(i) {
			t.fields[last].hasUnitsBeside = true
			continue
		}
		if !t.ours {
			name = strings.Join(strings.Fields(name), " ")
		}
		switch {
		case t.dayPerRow && isClock(name):
			f.clock, name = startOfClockSpan(name), "value"
		case name == "" && i == 0 && t.header >= 0 && !slices.ContainsFunc(t.sampled(i), isNoInteger):
			t.options.note("The first column has no name, and is left out as row numbers")
			continue
		case name == "":
			name = "column " + strconv.Itoa(i+1)
		case t.byName[name] != nil:
			t.options.note("Column %d repeats the name %q, and is stored as \"%[2]s (%[1]d)\"", i+1, name)
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		f.column, err = t.column(name)
		if err != nil {
			return fmt.Errorf("the header: %w", err)
		}
		unit := cellAt(units, i)
		if isBracketed(unit) {
			unit = unit[1 : len(unit)-1]
		}
		if !isPlaceholder(unit) {
			f.units = unit
		}
		t.fields = append(t.fields, f)
	}
	t.markNextDay()
	return nil
}

// hasPrefixedUnits reports whether a column has units such as W and kW, which differ only in their prefix.
func (t *table) hasPrefixedUnits(column int) bool {
	if t.ours || !isUnitsName(plainName(t.names[column])) {
		return false
	}
	bases, powers := map[string]bool{}, map[int]bool{}
	for _, cell := range t.sampled(column) {
		unit := meaning.ParseUnit(cell)
		bases[unit.Base], powers[unit.Power] = true, true
	}
	return len(bases) == 1 && len(powers) > 1
}

var errResourceName = fmt.Errorf("a resource needs a name of 1 to %d bytes", wire.MaxName)

// column finds or adds a resource.
func (t *table) column(name string) (*column, error) {
	c := t.byName[name]
	switch {
	case c != nil:
	case name == "" || len(name) > wire.MaxName:
		return nil, errResourceName
	case len(t.columns) == maxSeries:
		return nil, fmt.Errorf("the table has more than the limit of %d resources", maxSeries)
	default:
		c = &column{name: strings.Clone(name)}
		t.byName[c.name], t.columns = c, append(t.columns, c)
	}
	return c, nil
}
