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
	// half is a column of AM and PM, or -1.
	half int
	// parts, unless nil, are the columns of a time that is split further, and partMarks what goes before each.
	parts     []int
	partMarks []string
	// hasShares says that the part after the date is a share of the day, as 0.25 is for 06:00.
	hasShares bool
	// hasClockSpans says that times end as 08:00-08:15 does, with the end of a span and not an offset.
	hasClockSpans bool
	// timed marks the rows that have a time, and timedRows counts them.
	timed     []bool
	timedRows int
}

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	timeName = lazyPattern(`(?i)time|date|zeit|datum|fecha|hora|heure|epoch|origin|^(ts|t|data)$|時|时|日`)
	unitText = lazyPattern(`^[\[(].*[\])]$|[°%/µ²³]|` +
		`^(?i:[kmh]?(w|wh|v|a|pa|bar|hz|m|g|l|s)|c|f|k|deg ?[cf]?|ppm|lux|rpm|psi|units?|volts?|rn|avg|smp)$`)
)

var delimiters = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', "pipe": '|'}

// dialectsOf lists the ways in which a file may fall into cells.
func dialectsOf(sample []byte, options *Options) (all []dialect) {
	returns := ""
	if !bytes.Contains(sample, []byte("\n")) {
		returns = "\n"
	}
	for _, delimiter := range [...]rune{',', ';', '\t', '|'} {
		if options.Delimiter == "" || delimiters[options.Delimiter] == delimiter {
			all = append(all, dialect{delimiter: delimiter, returns: returns})
		}
	}
	return all
}

// findLayout tries each delimiter. Only the right one leaves the times in cells of their own.
func findLayout(sample []byte, options *Options, timeColumn string) (*layout, error) {
	first, _, _ := bytes.Cut(sample, []byte("\n"))
	var best *layout
	for _, d := range dialectsOf(sample, options) {
		l := &layout{dialect: d, header: -1, clock: -1, half: -1}
		l.ours = bytes.HasPrefix(first, []byte(strings.Join(wire.LongHeader[:2], string(d.delimiter)))) &&
			timeColumn == "" && (options.Header == "" || options.Header == "1")
		if l.ours && d.returns == "" && !bytes.HasSuffix(first, []byte("\r")) {
			l.returns = keptReturn
		}
		l.readSample(sample)
		if l.ours && len(l.rows) > 0 {
			l.header, l.timed = 0, make([]bool, len(l.rows))
			return l, nil
		}
		l.findTimes(options, timeColumn)
		l.findHeader(options)
		if best == nil || l.worth() > best.worth() {
			best = l
		}
	}
	switch {
	case best.timedRows == 0:
		return nil, best.noTimes(options, timeColumn)
	case best.header < 0 && options.Header != none:
		first := best.rows[slices.Index(best.timed, true)]
		return nil, ask("no line above the first time, on line %d, names the columns", first.line).
			offer("to number them", "header", none).offerOpen("with the line that does", "header", "1")
	}
	return best, nil
}

// rowOnLine returns an index of rows, or -1.
func (l *layout) rowOnLine(line string) int {
	return slices.IndexFunc(l.rows, func(row sampleRow) bool { return strconv.Itoa(row.line) == line })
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

// findHeader takes the row that best names the columns, among those above the first two timed rows.
func (l *layout) findHeader(options *Options) {
	if options.Header != "" {
		l.header = l.rowOnLine(options.Header)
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
		if !l.timed[i] && score > 0 && score >= best && !l.isHeader(row.cells) && !l.beginsSecondTable(i) {
			l.header, best = i, score
		}
	}
}

// beginsSecondTable reports whether a row names the times as the header does, although that has data below it already.
func (l *layout) beginsSecondTable(row int) bool {
	if l.header < 0 || !l.timed[l.header+1] {
		return false
	}
	name := cellAt(l.rows[l.header].cells, l.time)
	return name != "" && name == cellAt(l.rows[row].cells, l.time)
}

func (l *layout) isHeader(cells []string) bool {
	return l.header >= 0 && slices.Equal(cells, l.rows[l.header].cells)
}

// naming scores a row as the header of so many columns. A word that it repeats counts once.
func (l *layout) naming(cells []string, width int) (score int) {
	seen := map[string]bool{}
	for i, cell := range cells[:min(width, len(cells))] {
		s, isStamp := parseStamp(cell)
		if i == l.time || seen[cell] || isPlaceholder(cell) || isNumber(cell) || isStamp && s.orders != 0 {
			continue
		}
		seen[cell] = true
		score += 4
		if isBracketed(cell) {
			score -= 3
		} else if unitText().MatchString(cell) && len(cell) <= 10 {
			score--
		}
	}
	name := cellAt(cells, l.time)
	if (timeName().MatchString(name) || l.parts != nil && partOf(name) == 0) && len(cells) > 1 {
		score += 6
		if len(cells) >= width {
			score += 4 * width
		}
	}
	return score
}

var errNoValues = errors.New("the rows have times, but no values")

// noTimes says why no column serves.
func (l *layout) noTimes(options *Options, timeColumn string) error {
	for i, row := range l.rows[:max(len(l.rows)-1, 0)] {
		if timeColumn == "" && l.parts == nil {
			l.time = slices.IndexFunc(row.cells, timeName().MatchString)
		}
		next := l.rows[min(i+2, len(l.rows)-1)]
		text := l.timeText(next.cells)
		_, err := parseMoment(text, options)
		switch {
		case len(row.cells) < 2 || text == "":
		case err == nil:
			return errNoValues
		case options.TimeFormat != "":
			return fmt.Errorf("line %d: %.60q does not fit --time-format %s", next.line, text,
				shellWord(options.TimeFormat))
		default:
			return fmt.Errorf("line %d: %w", next.line, notATime(text))
		}
	}
	if timeColumn != "" {
		return fmt.Errorf("--time-column %q names no column of dates", timeColumn)
	}
	return ask("no rows with a time and a value were found").
		offerOpen("with the column of times, or its parts joined by +", "time-column", "NAME").
		offerOpen("with their format", "time-format", "%d/%m/%Y %H:%M")
}
