package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

// sampleRows is how many rows at a file's start decide its layout.
const sampleRows = 500

type sampleRow struct {
	line  int
	cells []string
}

// layout is where a table has its header and its times.
type layout struct {
	dialect
	rows []sampleRow
	// header is an index of rows, or -1.
	header int
	// time and clock are columns. clock is -1 unless the time of day stands apart from the date.
	time, clock int
	// timed marks the rows that have a time, and timedRows counts them.
	timed     []bool
	timedRows int
}

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	timeName = lazyPattern(`(?i)time|date|zeit|datum|fecha|hora|heure|epoch|origin|^(ts|t|data)$|時|时|日`)
	unitText = lazyPattern(`^[\[(].*[\])]$|[°%/µ²³]|^(?i:[kmh]?(w|wh|v|a|pa|bar|hz|m|g|l|s)|c|f|k|deg ?[cf]?|ppm|lux|rpm|psi|units?|volts?|rn|avg|smp)$`)
	zoneHint = lazyPattern(`\b(UTC|GMT)([+-]\d\d?(:?\d\d)?)?\b`)
)

// findLayout tries each delimiter. Only the right one leaves the times in cells of their own.
func findLayout(sample []byte, options *Options) (*layout, error) {
	var d dialect
	if !bytes.Contains(sample, []byte("\n")) {
		d.returns = "\n"
	}
	first, _, _ := bytes.Cut(sample, []byte("\n"))
	delimiters := []rune{',', ';', '\t', '|'}
	if options.Delimiter != 0 {
		delimiters = []rune{options.Delimiter}
	}
	var best *layout
	for _, d.delimiter = range delimiters {
		l := &layout{dialect: d, header: -1, clock: -1}
		l.readSample(sample)
		if bytes.HasPrefix(first, []byte(strings.Join(wire.LongHeader[:2], string(d.delimiter)))) && len(l.rows) > 0 && options.TimeColumn == "" && options.HeaderLine <= 1 {
			if l.ours, l.header = true, 0; d.returns == "" && !bytes.HasSuffix(first, []byte("\r")) {
				l.returns = keptReturn
			}
			l.rows = nil
			l.readSample(sample) // again, as names are now exact
			return l, nil
		}
		l.findTimes(options)
		l.findHeader(options)
		if best == nil || l.worth() > best.worth() {
			best = l
		}
	}
	switch {
	case best.timedRows == 0:
		return nil, best.noTimes(options)
	case best.header < 0:
		return nil, fmt.Errorf("no line above the first time, on line %d, names the columns; add one, or give --header LINE", best.rows[slices.Index(best.timed, true)].line)
	}
	return best, nil
}

func (l *layout) readSample(sample []byte) {
	for r := l.read(bytes.NewReader(sample)); len(l.rows) < sampleRows; {
		cells, line, err := r.next()
		if err != nil {
			return
		} else if len(cells) > 0 {
			l.rows = append(l.rows, sampleRow{line, slices.Clone(cells)})
		}
	}
}

func (l *layout) worth() int {
	if l.header >= 0 && l.timedRows > 0 {
		return l.timedRows*2*MaxColumns + MaxColumns + len(l.rows[l.header].cells)
	} else if l.timedRows > 0 || len(l.rows) == 0 {
		return l.timedRows * 2 * MaxColumns
	}
	return min(len(l.rows[0].cells), len(l.rows[len(l.rows)-1].cells))
}

// findTimes takes the leftmost column that is mostly times. Dates, and numbers under a name such as "time", come before other large numbers.
func (l *layout) findTimes(options *Options) {
	type count struct{ dates, epochs, clocks, named int }
	var counts []count
	chosen, _ := strconv.Atoi(options.TimeColumn)
	most := 0
	for _, row := range l.rows {
		for i, cell := range row.cells[:min(len(row.cells), MaxColumns)] {
			if i == len(counts) {
				counts = append(counts, count{})
			}
			c := &counts[i]
			if m, err := parseMoment(cell, options); err == nil && m.orders != 0 && strings.Trim(cell, "0123456789.,") != "" || m.dotted && err == nil {
				c.dates++
			} else if err == nil {
				c.epochs++
			} else if s, ok := parseStamp(cell); ok && s.orders == 0 {
				c.clocks++
			} else if chosen == 0 && options.TimeColumn != "" && strings.EqualFold(cell, options.TimeColumn) {
				chosen = i + 1
			} else if c.dates+c.epochs == 0 && timeName().MatchString(cell) {
				c.named = 1
			}
			most = max(most, c.dates+c.epochs)
		}
	}
	rank := func(c count) int {
		if (c.dates+c.epochs)*2 <= most {
			return 0
		}
		return 1 + min(c.dates/max(c.epochs, 1), 1) + 2*c.named
	}
	for i, c := range counts {
		if rank(c) > rank(counts[l.time]) {
			l.time = i
		}
	}
	if options.TimeColumn != "" {
		l.time = chosen - 1
	}
	if clocks := l.markTimed(options); clocks*2 < l.timedRows {
		l.clock = slices.IndexFunc(counts, func(c count) bool { return c.clocks*2 > l.timedRows })
	}
}

// markTimed notes the rows that have a time, and returns how many of those include the time of day.
func (l *layout) markTimed(options *Options) (clocks int) {
	l.timed = make([]bool, len(l.rows))
	for i, row := range l.rows {
		m, err := parseMoment(cellAt(row.cells, l.time), options)
		if l.timed[i] = err == nil && len(row.cells) > 1; l.timed[i] {
			if l.timedRows++; m.orders == 0 || m.seconds != 0 {
				clocks++
			}
		}
	}
	return clocks
}

// findHeader takes the row that best names the columns, among those above the first two timed rows.
func (l *layout) findHeader(options *Options) {
	if options.HeaderLine != 0 {
		l.header = slices.IndexFunc(l.rows, func(row sampleRow) bool { return row.line == options.HeaderLine })
		return
	}
	end, width := 0, 0
	for i, timed := range l.timed {
		if timed {
			width = max(width, len(l.rows[i].cells))
			if end == 0 || !l.timed[end] || end+1 < len(l.timed) && !l.timed[end+1] {
				end = i
			}
		}
	}
	if len(l.timed) > 1 && l.timed[0] && l.timed[1] {
		return
	}
	best := 0
	for i, row := range l.rows[:end] {
		score := l.naming(row.cells, width)
		if l.header >= 0 && l.rows[l.header].line+1 == row.line && isPlaceholder(cellAt(row.cells, l.time)) {
			score -= 2 // more likely the units of the row above
		}
		if !l.timed[i] && score > 0 && score >= best && (l.header < 0 || !slices.Equal(row.cells, l.rows[l.header].cells)) {
			l.header, best = i, score
		}
	}
}

// naming scores a row as the header of so many columns.
func (l *layout) naming(cells []string, width int) (score int) {
	for i, cell := range cells[:min(width, len(cells))] {
		_, _, number := plainNumber(strings.Replace(cell, ",", ".", 1), '.')
		if _, date := parseStamp(cell); i != l.time && !isPlaceholder(cell) && !number && !date {
			if score += 4; unitText().MatchString(cell) && len(cell) <= 10 {
				score--
			}
		}
	}
	if timeName().MatchString(cellAt(cells, l.time)) && len(cells) > 1 {
		if score += 6; len(cells) >= width {
			score += 4 * width
		}
	}
	return score
}

// noTimes says why no column serves.
func (l *layout) noTimes(options *Options) error {
	column := l.time
	for i, row := range l.rows[:max(len(l.rows)-1, 0)] {
		if options.TimeColumn == "" {
			column = slices.IndexFunc(row.cells, timeName().MatchString)
		}
		if next := l.rows[min(i+2, len(l.rows)-1)]; len(row.cells) > 1 && cellAt(next.cells, column) != "" {
			return fmt.Errorf("line %d: %w", next.line, notATime(next.cells[column]))
		}
	}
	if options.TimeColumn != "" {
		return fmt.Errorf("--time-column %q names no column of dates", options.TimeColumn)
	}
	return errors.New("no rows with a time and a value were found; the file needs a header and a column of dates (see --time-column, --time-unit and --delimiter)")
}

func notATime(text string) error {
	if _, whole, ok := plainNumber(strings.Replace(text, ",", ".", 1), '.'); ok && !whole && strings.ContainsAny(text, "eE") {
		return fmt.Errorf("the time %q has lost digits, as a spreadsheet shortens large numbers; save it in full", text)
	} else if ok {
		return fmt.Errorf("the time %q is a number of no clear unit; give --time-unit s, ms, us or ns since 1970, or excel for a spreadsheet's days", text)
	}
	return fmt.Errorf("%.60q %w, such as 2025-03-01 08:00:00", text, errNoTime)
}
