package importer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// clockWord is in the name of a column of times of day, and clockName is all of such a name, but for a zone.
	clockWord = lazyPattern(`(?i)(^|[^a-z])(time|zeit|uhrzeit|hora|heure|ora|tijd|hour|start|from|von)|時|时`)
	clockName = lazyPattern(`(?i)^(time|zeit|uhrzeit|hora|heure|ora|tijd|hhmm(ss)?)\W*(hh.*|(utc|gmt).*)?$`)
	halfOfDay = lazyPattern(`(?i)^[ap]\.?m\.?$`)
)

// titleOf joins what stands in a column above the first time.
func (l *layout) titleOf(column int) string {
	var cells []string
	for _, row := range l.rows[:max(slices.Index(l.timed, true), 0)] {
		cells = append(cells, cellAt(row.cells, column))
	}
	return strings.TrimSpace(strings.Join(cells, " "))
}

// timedCells returns the cells that a column has in the rows with a time.
func (l *layout) timedCells(column int) (cells []string) {
	for i, row := range l.rows {
		if cell := cellAt(row.cells, column); l.timed[i] && cell != "" {
			cells = append(cells, cell)
		}
	}
	return cells
}

// findClock takes the first column after the date that is mostly times of day, or else the first before it.
// One that ends a span comes last. With a row for each day it goes by the name, for a sunrise looks the same.
func (l *layout) findClock() {
	var counts []int
	days := map[string]bool{}
	for i, row := range l.rows {
		if l.timed[i] {
			days[l.timeText(row.cells)] = true
		}
		for column, cell := range row.cells {
			if column == len(counts) {
				counts = append(counts, 0)
			}
			if l.timed[i] && isClock(cell) {
				counts[column]++
			}
		}
	}
	for i := range counts {
		column := (l.time + i) % len(counts)
		if counts[column]*2 < l.timedRows {
			continue
		}
		title := l.titleOf(column)
		isClear := len(days) < l.timedRows || title == "" || clockWord().MatchString(title)
		if isClear && !endName().MatchString(title) {
			l.clock = column
			return
		}
		if isClear && l.clock < 0 {
			l.clock = column
		}
	}
}

// findHalf finds a column of AM and PM right after the time.
func (l *layout) findHalf() {
	column := slices.Max(l.timeColumns()) + 1
	cells := l.timedCells(column)
	if len(cells) > 0 && countOf(cells, halfOfDay().MatchString) == len(cells) {
		l.half = column
	}
}

// hasOnlyDates reports whether the first rows are all at midnight.
func (t *table) hasOnlyDates() bool {
	for i, row := range t.rows {
		m, err := parseMoment(t.timeText(row.cells), t.options)
		if t.timed[i] && err == nil && (m.orders == 0 || m.seconds != 0) {
			return false
		}
	}
	return t.clock < 0
}

// askAboutClock returns a question if the dates have no time of day, and a column may be it.
func (t *table) askAboutClock() error {
	if len(t.options.TimeColumns) > 0 || !t.hasOnlyDates() {
		return nil
	}
	for _, i := range t.freeColumns() {
		cells := t.sampled(i)
		if len(cells) == 0 || !isDigit(cells[0][0]) {
			continue
		}
		if clockName().MatchString(t.names[i]) || countOf(cells, isClock)*2 > len(cells) {
			date := append([]int{t.time}, t.parts...)
			return ask("the dates have no time of day, and the column %q has %.40q", t.names[i], cells[0]).
				offer("if that is the time of day", "time-column", t.joinedFlagValue(append(date, i))).
				offer("if the rows count at midnight", "time-column", t.joinedFlagValue(date))
		}
	}
	return nil
}

// joinedFlagValue is how --time-column names the parts of a time.
func (t *table) joinedFlagValue(columns []int) string {
	var names, numbers []string
	for _, column := range columns {
		names, numbers = append(names, t.flagValue(column)), append(numbers, strconv.Itoa(column+1))
	}
	if strings.Contains(strings.Join(names, ""), "+") {
		names = numbers
	}
	return strings.Join(names, "+")
}

// nameNumberedPeriods names columns by their time of day, if they number a day's hours, halves or quarters of an hour.
func (t *table) nameNumberedPeriods() {
	first := slices.IndexFunc(t.names, oneOf("0", "1"))
	if first < 0 || len(t.options.TimeColumns) > 0 {
		return
	}
	count := 1
	for cellAt(t.names, first+count) == strconv.Itoa(atoi(t.names[first])+count) {
		count++
	}
	if !slices.Contains([]int{24, 48, 96}, count) || !t.hasOnlyDates() {
		return
	}
	minutes := 24 * 60 / count
	t.options.note("The numbered columns are read as the day's periods of %d minutes (see --time-column)", minutes)
	for i := range count {
		t.names[first+i] = fmt.Sprintf("%02d:%02d", i*minutes/60, i*minutes%60)
	}
}

// markNextDay marks the columns that come after midnight, in a row for a day that ends at or after it.
func (t *table) markNextDay() {
	latest, isNextDay := 0, false
	for i, f := range t.fields {
		if clock, ok := parseStamp(f.clock); ok {
			isNextDay = isNextDay || latest-clock.seconds >= int(12*time.Hour/time.Second)
			latest, t.fields[i].isNextDay = clock.seconds, isNextDay
		}
	}
}

// shareOfDay is how a spreadsheet keeps a time of day.
var shareOfDay = lazyPattern(`^(0([.,]\d+)?|1)$`)

// holdsShares reports whether a column has only shares of a day, some of them fractions.
func (l *layout) holdsShares(column int) bool {
	cells := l.timedCells(column)
	return countOf(cells, shareOfDay().MatchString) == len(cells) && slices.ContainsFunc(cells, hasFraction)
}

// clockOfShare writes 0.25 as 06:00:00. Other text stays as it is.
func clockOfShare(text string) string {
	share, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		return text
	}
	seconds := int(math.Round(share * secondsPerDay))
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}
