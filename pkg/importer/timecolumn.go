package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// partNames are the names of the columns of a split date, from the year to the second.
var partNames = [...][]string{
	{"year", "yr", "yyyy", "yy", "jahr", "année", "año", "anno", "jaar"},
	{"month", "mo", "mon", "mm", "monat", "mois", "mes", "mese", "maand"},
	{"day", "dy", "dd", "tag", "jour", "día", "dia", "giorno", "dag"},
	{"hour", "hr", "hh", "stunde", "heure", "hora", "ora", "uur"},
	{"minute", "min", "mn", "mi", "mm", "minuto", "minuut"},
	{"second", "sec", "ss", "sekunde", "seconde", "segundo"},
}

// partMarks go before each of those parts in a time's text.
var partMarks = [len(partNames)]string{"", "-", "-", " ", ":", ":"}

const hourPart = 3

func partName(title string) string { return strings.TrimPrefix(plainName(title), "#") }

// partOf returns an index of partNames, or -1.
func partOf(name string) int {
	name = partName(name)
	return slices.IndexFunc(partNames[:], func(names []string) bool { return slices.Contains(names, name) })
}

// timeColumns lists the columns that make up the time.
func (l *layout) timeColumns() []int { return append([]int{l.time, l.clock, l.half}, l.parts...) }

func (l *layout) timeText(cells []string) string {
	text := cellAt(cells, l.time)
	if l.parts != nil && isNumber(text) {
		text = strings.TrimSuffix(text, ".0")
	}
	for i, column := range l.parts {
		part := strings.TrimSuffix(cellAt(cells, column), ".0")
		if l.hasShares {
			part = clockOfShare(part)
		}
		if l.partMarks[i] == " " {
			text = atClock(text, part)
		} else {
			text += l.partMarks[i] + part
		}
	}
	if l.clock >= 0 {
		text = atClock(text, cellAt(cells, l.clock))
	}
	if l.half >= 0 {
		text = strings.TrimSpace(text + " " + cellAt(cells, l.half))
	}
	if l.hasClockSpans {
		text = startOfClockSpan(text)
	}
	return text
}

// findTimes finds the column of times, and those with the rest of a time that is split.
func (l *layout) findTimes(options *Options, given string) {
	l.time = l.columnNamed(given)
	switch {
	case given == "":
		l.time = l.likeliestTime(options)
	case l.time < 0 && strings.Contains(given, "+"):
		l.joinGiven(strings.Split(given, "+"), options)
	}
	withClock := l.markTimed(options)
	if l.timedRows == 0 && given == "" {
		l.findParts(0)
		withClock = l.markTimed(options)
	}
	if withClock*2 < l.timedRows && options.TimeFormat == "" {
		l.findClock()
	}
	if l.timedRows > 0 && l.clock < 0 && withClock == 0 && l.parts == nil && options.TimeFormat == "" {
		l.findParts(hourPart)
	}
	if options.TimeFormat == "" {
		l.findHalf()
	}
	l.findClockSpans()
	l.markTimed(options)
}

// columnNamed finds a column by its number, or by its name in any row.
func (l *layout) columnNamed(name string) int {
	if number, err := strconv.Atoi(name); err == nil && number <= MaxColumns {
		return max(number-1, -1)
	}
	for _, row := range l.rows {
		if at := indexOf(row.cells, name); at >= 0 {
			return at
		}
	}
	return -1
}

// joinGiven takes the columns as year, month, day and so on, unless the first is a date or there is a format.
func (l *layout) joinGiven(names []string, options *Options) {
	l.time = l.columnNamed(names[0])
	marks := partMarks[1:]
	l.markTimed(options)
	if l.timedRows > 0 {
		marks = partMarks[hourPart:]
		l.hasShares = len(names) == 2 && options.TimeFormat == "" && l.holdsShares(l.columnNamed(names[1]))
	}
	for i, name := range names[1:] {
		mark := " "
		if options.TimeFormat == "" && i < len(marks) {
			mark = marks[i]
		}
		l.parts, l.partMarks = append(l.parts, l.columnNamed(name)), append(l.partMarks, mark)
	}
	if slices.Contains(l.parts, -1) {
		l.time, l.parts = -1, nil
	}
}

// findParts looks for a row that names the parts of a time, from the year on or from the hour on.
func (l *layout) findParts(first int) {
	for _, row := range l.rows {
		var columns []int
		for _, names := range partNames[first:] {
			at := -1
			for i, cell := range row.cells {
				if at < 0 && !slices.Contains(columns, i) && slices.Contains(names, partName(cell)) {
					at = i
				}
			}
			// "min" is as often a minimum, so it must follow the hour.
			if at < 0 || plainName(row.cells[at]) == "min" && at != columns[len(columns)-1]+1 {
				break
			}
			columns = append(columns, at)
		}
		if first == 0 && len(columns) >= hourPart {
			l.time, l.parts, l.partMarks = columns[0], columns[1:], partMarks[1:]
			return
		}
		if first == hourPart && len(columns) > 0 && !slices.ContainsFunc(l.timedCells(columns[0]), hasFraction) {
			l.parts, l.partMarks = columns, partMarks[hourPart:]
			return
		}
	}
}

func hasFraction(cell string) bool { return isFraction(strings.TrimSuffix(cell, ".0")) }

// likeliestTime takes the leftmost column that is mostly times.
// One that ends a span comes last, and one with a name such as "time" first.
// Then dates come before large numbers, and times that vary before those that do not.
func (l *layout) likeliestTime(options *Options) (best int) {
	type count struct {
		dates, epochs, named, varies, isEnd int
		previous                            string
	}
	var counts []count
	most := 0
	for _, row := range l.rows {
		for i, cell := range row.cells[:min(len(row.cells), MaxColumns)] {
			if i == len(counts) {
				counts = append(counts, count{})
			}
			c := &counts[i]
			m, err := parseMoment(startOfClockSpan(cell), options)
			switch {
			case err == nil && isDate(cell, &m):
				c.dates++
			case err == nil:
				c.epochs++
			case c.dates+c.epochs > 0:
			case endName().MatchString(cell):
				c.isEnd = 1
			case timeName().MatchString(cell):
				c.named = 1
			}
			if err == nil && cell != cmp.Or(c.previous, cell) {
				c.varies = 1
			}
			if err == nil {
				c.previous = cell
			}
			most = max(most, c.dates+c.epochs)
		}
	}
	rank := func(c count) int {
		if (c.dates+c.epochs)*2 <= most {
			return 0
		}
		isDates := min(c.dates/max(c.epochs, 1), 1)
		return 16 - 5*c.isEnd*isDates + 8*c.named + 6*isDates + c.varies
	}
	for i, c := range counts {
		if rank(c) > rank(counts[best]) {
			best = i
		}
	}
	return best
}

// markTimed notes the rows that have a time, and returns how many of those include the time of day.
func (l *layout) markTimed(options *Options) (withClock int) {
	l.timed, l.timedRows = make([]bool, len(l.rows)), 0
	for i, row := range l.rows {
		m, err := parseMoment(startOfClockSpan(l.timeText(row.cells)), options)
		if err != nil && options.TimeFormat != "" {
			m, err = parseMoment(l.timeText(row.cells), options)
		}
		if err != nil || len(row.cells) < 2 || l.clock >= 0 && !m.hasClock {
			continue
		}
		l.timed[i] = true
		l.timedRows++
		if m.orders == 0 || m.seconds != 0 {
			withClock++
		}
	}
	return withClock
}

// findClockSpans tells 08:00-09:00 from a time with an offset: the ends vary, and are the starts of other rows.
func (l *layout) findClockSpans() {
	var previous []string
	for _, row := range l.rows {
		this := clockSpan().FindStringSubmatch(l.timeText(row.cells))
		if this != nil && previous != nil && this[2] != previous[2] &&
			(strings.HasSuffix(this[1], " "+previous[2]) || strings.HasSuffix(previous[1], " "+this[2])) {
			l.hasClockSpans = true
		}
		// A column of its own has no offset unless it has seconds.
		if this != nil && l.clock >= 0 && strings.Count(cellAt(row.cells, l.clock), ":") == 2 {
			l.hasClockSpans = true
		}
		previous = this
	}
}
