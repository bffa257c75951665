package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// row is a line of data, or the part of it that has one time.
type row struct {
	line  int
	cells []string
	// series has a resource only in a long table.
	series
	fields []field
	isPart bool
	// time is the text of moment.
	time string
	moment
}

// eachRow visits the rows of data, and passes over remarks, repeated headers and a footer.
// A lineError of visit spoils only that row.
func (t *table) eachRow(ctx context.Context, bad *skips, visit func(*row) error) error {
	text, err := t.text()
	if err != nil {
		return err
	}
	reader, devices := t.read(text), renamer{to: t.options.Device}
	stacked := t.newStack()
	var r row
	var footer []lineError // rows of words, which are bad if data follows
	for {
		last := r.line
		r.cells, r.line, err = reader.next()
		if errors.Is(err, io.EOF) {
			for _, words := range footer {
				bad.tell(lineError{words.line, errors.New("a footer")})
			}
			return nil
		} else if err != nil {
			return fmt.Errorf("after line %d: %w", last, err)
		}
		if err := t.tick(ctx); err != nil {
			return err
		}
		if r.line < t.firstLine || len(r.cells) == 0 || t.hasEnded(r.cells) {
			continue
		}
		err = t.parseRow(&r)
		if err != nil {
			stacked.addToGap(&r)
		} else if titles, err := stacked.closeGap(); err != nil {
			return err
		} else if titles != nil {
			isTitle := func(words lineError) bool { return slices.Contains(titles, words.line) }
			footer = slices.DeleteFunc(footer, isTitle)
		}
		if errors.Is(err, errNoTime) {
			start := cmp.Or(r.time, r.cells[0])
			switch {
			case t.isPreamble(r.cells):
				continue
			case isRemark(r.cells):
				bad.tell(lineError{r.line, errors.New("a remark")})
				continue
			case isFooter(start, r.cells) && len(footer) < sampleRows:
				footer = append(footer, lineError{r.line, err})
				continue
			}
			if q := t.askAboutEmptyTime(&r); q != nil {
				return q
			}
		}
		for ; len(footer) > 0; footer = footer[1:] {
			if err := bad.pass(footer[0]); err != nil {
				return err
			}
		}
		if err != nil {
			err = lineError{r.line, err}
		} else if err = t.nameRow(&r, &devices, stacked.deviceTitle()); err == nil {
			err = t.visitParts(&r, visit)
		}
		if err := bad.pass(err); err != nil {
			return err
		}
	}
}

// hasEnded reports whether a row is only there for the columns of another column of times.
func (t *table) hasEnded(cells []string) bool {
	hasValue := func(f field) bool { return !t.isMissing(cellAt(cells, f.index)) }
	return len(t.options.TimeColumns) > 1 && !slices.ContainsFunc(t.fields, hasValue)
}

// askAboutEmptyTime returns a question if the row has its time in another column.
func (t *table) askAboutEmptyTime(r *row) error {
	for _, other := range t.others {
		if cell := cellAt(r.cells, other.index); r.time == "" && cell != "" && !other.isEnd {
			return t.askWhichTime(other, witness{r.line, cell})
		}
	}
	return nil
}

func (t *table) nameRow(r *row, devices *renamer, title string) (err error) {
	key := ""
	for _, i := range t.keys {
		key = joinNames(key, cellAt(r.cells, i))
	}
	r.device, err = devices.device(cellAt(r.cells, t.device))
	if t.isLong() {
		r.resource = key
	} else {
		r.device = joinNames(r.device, key)
	}
	r.device = joinNames(r.device, title)
	if t.device < 0 {
		r.device = cmp.Or(r.device, t.name)
	}
	return err
}

// visitParts visits a row whole, or cell by cell if its columns are times of day.
func (t *table) visitParts(r *row, visit func(*row) error) (err error) {
	r.fields = t.fields
	if !t.dayPerRow {
		return visit(r)
	}
	for i, f := range t.fields {
		if t.isMissing(cellAt(r.cells, f.index)) {
			continue
		}
		part := *r
		part.fields, part.isPart, part.time = t.fields[i:i+1], i > 0, atClock(r.time, f.clock)
		part.moment, err = parseMoment(part.time, t.options)
		if err != nil {
			return lineError{r.line, notATime(part.time)}
		}
		if f.isNextDay {
			part.seconds += secondsPerDay
		}
		if err := visit(&part); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) parseRow(r *row) (err error) {
	text := t.timeText(r.cells)
	if text != r.time || text == "" || r.orders == 0 {
		r.time = text
		if text == "" {
			return fmt.Errorf("the empty cell of the time %w", errNoTime)
		}
		r.moment, err = parseMoment(text, t.options)
		if err != nil {
			r.orders = 0
			return notATime(text)
		}
	}
	if t.clock >= 0 && !r.hasClock {
		return fmt.Errorf("the date %q has no time of day", text)
	}
	if len(r.cells) > len(t.names) {
		return fmt.Errorf("it has %d cells, but the header has %d", len(r.cells), len(t.names))
	}
	for _, cell := range r.cells {
		if _, below, ok := strings.Cut(cell, "\n"); ok && !t.ours {
			if _, err := parseMoment(t.timeText(strings.Split(below, string(t.delimiter))), t.options); err == nil {
				return errors.New("a quote is left open, and takes in the rows below")
			}
		}
	}
	return checkText(r.cells)
}

// isPreamble knows the titles, header and units that come again where files were joined.
func (t *table) isPreamble(cells []string) bool {
	for _, row := range t.rows {
		if row.line >= t.firstLine {
			break
		} else if slices.Equal(row.cells, cells) {
			return true
		}
	}
	return false
}

var twoNumbers = lazyPattern(`\d\D+\d`)

// isFooter tells words such as "Total" in the column of times from a date that begins with a word.
func isFooter(start string, cells []string) bool {
	isData := twoNumbers().MatchString(start) && slices.ContainsFunc(cells, isNumber)
	return !isMissing(start) && !isDigit(start[0]) && !isData
}

func isRemark(cells []string) bool {
	first := cells[0]
	isLoneText := len(cells) == 1 && !isDigit(first[0]) && !strings.Contains(first, "\n")
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "//") || isLoneText
}

// isMissing reports whether a cell holds no value. In an export of ours only an empty one does.
func (t *table) isMissing(cell string) bool {
	return cell == "" || !t.ours && isMissing(cell) || slices.Contains(t.options.Missing, cell)
}
