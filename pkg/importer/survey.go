package importer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// mostNamed bounds the columns or codes that a message lists.
const mostNamed = 20

// tables reads a file once for each column of times. Most files have one.
type tables []*table

func openTables(ctx context.Context, f *file, sample []byte) (all tables, err error) {
	timeColumns := f.options.TimeColumns
	if len(timeColumns) == 0 {
		timeColumns = []string{""}
	}
	for _, name := range timeColumns {
		t, err := newTable(f, sample, name)
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	slices.SortFunc(all, func(a, b *table) int { return cmp.Compare(a.time, b.time) })
	last := all[len(all)-1]
	timesFollow := !slices.ContainsFunc(last.fields, func(f field) bool { return f.index > last.time })
	for i, t := range all {
		t.fields = slices.DeleteFunc(t.fields, func(f field) bool {
			if timesFollow {
				return f.index > t.time || i > 0 && f.index <= all[i-1].time
			}
			return i > 0 && f.index < t.time || i+1 < len(all) && f.index >= all[i+1].time
		})
		if err := t.survey(ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (all tables) each(ctx context.Context, visit visitor) error {
	for _, t := range all {
		if err := t.each(ctx, visit); err != nil {
			return err
		}
	}
	return nil
}

func (all tables) doubt() (err error) {
	for _, t := range all {
		err = cmp.Or(err, t.doubt())
	}
	return err
}

func (all tables) explain(q *QuestionError, origin int64) *QuestionError {
	return all[0].explain(q, origin)
}

// zone is that of the times that state none, or "" if all do.
func (all tables) zone() string {
	for _, t := range all {
		if t.times.local {
			return t.times.clock.zone.String()
		}
	}
	return ""
}

// survey reads the whole table, to choose types, the order of dates and the decimal mark.
func (t *table) survey(ctx context.Context) error {
	bad := t.skips()
	rows := 0
	err := t.eachRow(ctx, &bad, func(r *row) error {
		if err := t.observe(r); err != nil {
			return lineError{r.line, err}
		}
		rows++
		return nil
	})
	bad.sumUp()
	if err != nil {
		return err
	} else if rows == 0 && !t.ours {
		return errors.New("the table has no rows of data")
	}
	if t.header >= 0 && t.rows[t.header].line > 1 {
		t.options.note("The header is on line %d (see --header)", t.rows[t.header].line)
	}
	if err := t.times.settle(); err != nil {
		return err
	}
	if err := t.settleColumns(); err != nil {
		return err
	}
	for _, q := range t.qualities {
		if err := q.settle(t.names[q.index], t.options); err != nil {
			return err
		}
	}
	for _, i := range t.tags {
		if slices.ContainsFunc(t.sampled(i), isNumber) && t.names[i] != "" {
			t.options.note("The column %q has numbers, but is kept as a tag of each reading", t.names[i])
		}
	}
	if !t.ours {
		t.findLabels()
	}
	return nil
}

func (t *table) observe(r *row) (err error) {
	if err := t.times.observe(r.line, r.time, &r.moment); err != nil {
		return err
	}
	for _, q := range t.qualities {
		q.observe(cellAt(r.cells, q.index))
	}
	for _, f := range r.fields {
		if t.isLong() {
			f.column, err = t.column(r.resource)
			if err != nil {
				return err
			}
		}
		// An export's flagged text is no sign of the file's decimal mark.
		class, _ := event.ClassOf(cellAt(r.cells, t.valueType))
		isSign := t.valueType < 0 || class != event.Other && cellAt(r.cells, t.flags) == ""
		if cell := cellAt(r.cells, f.index); isSign && !t.isMissing(cell) {
			f.observe(r.line, cell)
		}
	}
	return nil
}

var markNames = map[string]byte{"point": '.', "comma": ','}

func (t *table) settleColumns() error {
	marks := decimalMarks{given: markNames[t.options.Decimal], commaSeparated: t.delimiter == ','}
	if t.ours && t.delimiter == ',' {
		marks.given = cmp.Or(marks.given, '.')
	}
	var points, commas bool
	for _, c := range t.columns {
		c.compareBare()
		c.chooseKind(t.options, t.isLong() && !t.ours)
		points = points || c.isNumeric && c.point.line != 0
		commas = commas || c.isNumeric && c.comma.line != 0
	}
	if points && !commas {
		marks.usual = '.'
	} else if commas && !points && !t.isWorkbook { // whose numbers have points, whatever its text has
		marks.usual = ','
	}
	for _, c := range t.columns {
		if err := c.settle(marks); err != nil {
			return err
		}
		if t.valueType < 0 {
			c.describe(t.options)
		}
	}
	return nil
}
