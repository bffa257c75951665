package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// mostColumnsNamed bounds the note that lists a table's resources.
const mostColumnsNamed = 20

// survey reads the whole table, to choose types, the order of dates and the decimal mark, and to find any fault.
func (t *table) survey(ctx context.Context) error {
	bad, rows, unusual := skips{options: t.options}, 0, false
	err := t.eachRow(ctx, true, &bad, func(r *row) error {
		if err := t.observe(r); err != nil {
			return lineError{r.line, err}
		}
		rows, unusual = rows+1, unusual || r.zoneName != "" || r.orders == 0 && r.origin == 0 || !isUsualYear(&r.stamp)
		return nil
	})
	if bad.sumUp(); err != nil {
		return err
	} else if rows == 0 && !t.ours {
		return errors.New("the table has no rows of data")
	}
	if err := cmp.Or(t.times.settle(), t.settleColumns()); err != nil {
		return err
	}
	t.describe()
	if !unusual && (!t.times.local || t.times.clock.zone == time.UTC) {
		return nil
	}
	// Whether each time exists in the zone shows only once the order of dates is known.
	err = t.events(ctx, true, func(*event.Event, bool) error { return nil })
	if w := t.times.repeated; w.line != 0 && err == nil {
		t.options.note("The clocks showed %q (line %d) twice; the order of the rows tells which is meant", w.text, w.line)
	}
	return err
}

// isUsualYear reports whether a stamp surely gives an origin other than 0, or is none.
func isUsualYear(s *stamp) bool {
	year := max(s.date[0], s.date[2])
	return s.orders == 0 || year > 1970 && year < 2262 || year < 69
}

func (t *table) observe(r *row) error {
	if t.resource >= 0 {
		c, err := t.column(cellAt(r.cells, t.resource))
		if err != nil {
			return err
		}
		class, _ := event.ClassOf(cellAt(r.cells, t.valueType))
		// An export's flagged text is no sign of the file's decimal mark.
		if cell := cellAt(r.cells, t.value); !t.isMissing(cell) && (t.valueType < 0 || class != event.Other && cellAt(r.cells, t.flags) == "") {
			c.observe(r.line, cell)
		}
	}
	if err := t.times.observe(r.line, r.time, &r.stamp); err != nil {
		return err
	}
	for i, c := range t.wide[:min(len(t.wide), len(r.cells))] {
		if c != nil && !t.isMissing(r.cells[i]) {
			c.observe(r.line, r.cells[i])
		}
	}
	return nil
}

func (t *table) settleColumns() error {
	given := map[string]byte{"point": '.', "comma": ','}[t.options.Decimal]
	if t.ours && t.delimiter == ',' {
		given = cmp.Or(given, '.')
	}
	var points, commas bool
	for _, c := range t.columns {
		points, commas = points || c.isNumeric() && c.point.line != 0, commas || c.isNumeric() && c.comma.line != 0
	}
	var usual byte
	if points && !commas {
		usual = '.'
	} else if commas && !points {
		usual = ','
	}
	for _, c := range t.columns {
		if err := c.settle(given, usual, t.delimiter == ','); err != nil {
			return err
		}
	}
	return nil
}

// describe tells the choices that were made.
func (t *table) describe() {
	if t.device < 0 {
		t.options.note("Device: %q, with the header on line %d", cmp.Or(t.options.Device, t.name), t.rows[t.header].line)
	}
	if t.times.local && t.options.Zone == nil {
		t.options.note("Times with no zone are read as %s; see --timezone", t.times.clock.zone)
	}
	if t.valueType >= 0 {
		return
	}
	var types []string
	for i, c := range t.columns {
		if i < mostColumnsNamed {
			types = append(types, fmt.Sprintf("%q %s", c.name, strings.TrimSpace(c.valueType+" "+c.units)))
		} else if i == mostColumnsNamed {
			types = append(types, fmt.Sprintf("and %d more", len(t.columns)-i))
		}
		if c.valueType != common.ValueTypeString && c.firstText.line != 0 {
			t.options.note("%q has %d cells of text, such as %.40q on line %d; they are kept, flagged, and stay out of aggregates (see --missing)",
				c.name, c.texts, c.firstText.text, c.firstText.line)
		}
	}
	t.options.note("Resources: %s", strings.Join(types, ", "))
}
