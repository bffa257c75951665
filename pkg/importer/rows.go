package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

// row is a line of data.
type row struct {
	line   int
	cells  []string
	device string
	// time is the text of moment.
	time string
	moment
}

// eachRow visits the rows of data, and passes over remarks, repeated headers and a footer.
// A lineError of visit spoils only that row.
func (t *table) eachRow(ctx context.Context, checking bool, bad *skips, visit func(*row) error) error {
	text, err := t.text()
	if err != nil {
		return err
	}
	reader, devices := t.read(text), renamer{to: t.options.Device}
	var r row
	var footer []lineError // rows of words, which are bad if data follows
	for count := 1; ; count++ {
		last := r.line
		if r.cells, r.line, err = reader.next(); errors.Is(err, io.EOF) {
			for _, words := range footer {
				bad.tell(lineError{words.line, errors.New("a footer")})
			}
			return nil
		} else if err != nil {
			return fmt.Errorf("after line %d: %w", last, err)
		}
		if err := t.tick(ctx, count, checking); err != nil {
			return err
		}
		if r.line < t.firstLine || len(r.cells) == 0 {
			continue
		}
		if err = t.parseRow(&r); errors.Is(err, errNoTime) {
			if t.isPreamble(r.cells) {
				continue
			} else if isRemark(r.cells) {
				bad.tell(lineError{r.line, errors.New("a remark")})
				continue
			} else if start := cmp.Or(r.time, r.cells[0]); start != "" && !isDigit(start[0]) && !isMissing(start) && len(footer) < sampleRows {
				footer = append(footer, lineError{r.line, err})
				continue
			}
		}
		for ; len(footer) > 0; footer = footer[1:] {
			if err := bad.pass(footer[0]); err != nil {
				return err
			}
		}
		if err != nil {
			err = lineError{r.line, err}
		} else if r.device, err = devices.device(cellAt(r.cells, t.device)); err == nil {
			if t.device < 0 {
				r.device = cmp.Or(r.device, t.name)
			}
			if strings.TrimSpace(r.device) == "" || len(r.device) > wire.MaxName {
				err = lineError{r.line, fmt.Errorf("a device needs a name of 1 to %d bytes", wire.MaxName)}
			} else {
				err = visit(&r)
			}
		}
		if err != nil {
			if err := bad.pass(err); err != nil {
				return err
			}
		}
	}
}

func (t *table) parseRow(r *row) (err error) {
	text := cellAt(r.cells, t.time)
	if t.clock >= 0 {
		// A spreadsheet may add midnight to the date.
		date, _, _ := strings.Cut(strings.Replace(text, " 00:00", " 0:00", 1), " 0:00")
		text = strings.TrimSpace(date + " " + cellAt(r.cells, t.clock))
	}
	if text != r.time || text == "" || r.orders == 0 {
		if r.time = text; text == "" {
			return fmt.Errorf("the empty cell of the time %w", errNoTime)
		} else if r.moment, err = parseMoment(text, t.options); err != nil {
			r.orders = 0
			return notATime(text)
		}
	}
	if t.clock >= 0 && !r.hasClock {
		return fmt.Errorf("the date %q has no time of day", text)
	}
	if len(r.cells) > len(t.names) {
		return fmt.Errorf("it has %d cells, but the header on line %d has %d", len(r.cells), t.rows[t.header].line, len(t.names))
	}
	for _, cell := range r.cells {
		if _, below, ok := strings.Cut(cell, "\n"); ok && !t.ours {
			if _, err := parseMoment(cellAt(strings.SplitN(below, string(t.delimiter), t.time+2), t.time), t.options); err == nil {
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

func isRemark(cells []string) bool {
	first := cells[0]
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "//") || len(cells) == 1 && !isDigit(first[0]) && !strings.Contains(first, "\n")
}

// isMissing reports whether a cell holds no value. In an export of ours only an empty one does.
func (t *table) isMissing(cell string) bool {
	return cell == "" || !t.ours && isMissing(cell) || slices.Contains(t.options.Missing, cell)
}
