package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

// table is a file of rows with a time each. A wide one has a column per resource, and a long one a row per reading.
type table struct {
	*file
	*layout
	names []string
	// firstLine is where the data may start.
	firstLine int
	// The columns that have a meaning of their own, or -1. Only a long table has those after device.
	device, resource, value, valueType, units, flags int
	// wide holds a wide table's resources by column, and nil for other columns.
	wide []*column
	// tags are a long table's other columns.
	tags []int

	columns []*column
	byName  map[string]*column
	times   timeline
}

func newTable(f *file, sample []byte) (*table, error) {
	l, err := findLayout(sample, f.options)
	if err != nil {
		return nil, err
	}
	header := l.rows[l.header]
	t := &table{file: f, layout: l, names: slices.Clone(header.cells), firstLine: header.line + 1, byName: map[string]*column{}}
	if err := checkText(header.cells); err != nil {
		return nil, fmt.Errorf("line %d: %w", header.line, err)
	} else if len(t.names) > MaxColumns {
		return nil, fmt.Errorf("line %d: the header has more than the limit of %d columns", header.line, MaxColumns)
	}
	for len(t.names) <= max(t.time, t.clock) { // the last column may be the time, with no name
		t.names = append(t.names, "")
	}
	t.findRoles()
	if t.device < 0 && cmp.Or(f.options.Device, f.name) == "" {
		return nil, errors.New("the table names no device; give --device")
	}
	units := t.findUnits()
	t.times = timeline{options: f.options, clock: localClock{zone: cmp.Or(f.options.Zone, time.UTC)}}
	hint := zoneHint().FindString(cellAt(t.names, t.time) + " " + cellAt(t.names, t.clock) + " " + cellAt(units, t.time))
	if zone, err := ParseZone(hint); hint != "" && err == nil && f.options.Zone == nil {
		t.times.clock.zone = zone
	}
	if t.resource < 0 {
		return t, errors.Join(checkText(units), t.nameColumns(units))
	}
	for i := range t.names {
		if !slices.Contains([]int{t.time, t.clock, t.device, t.resource, t.value, t.valueType, t.units, t.flags}, i) {
			t.tags = append(t.tags, i)
		}
	}
	return t, nil
}

func checkText(cells []string) error {
	for _, cell := range cells {
		if !utf8.ValidString(cell) {
			return fmt.Errorf("%.60q is not UTF-8; give the file's --encoding, which for a Western spreadsheet is windows-1252", cell)
		}
	}
	return nil
}

func (t *table) findRoles() {
	plain := strings.NewReplacer(" ", "", "_", "", "-", "")
	find := func(names ...string) int {
		return slices.IndexFunc(t.names, func(name string) bool { return slices.Contains(names, plain.Replace(strings.ToLower(name))) })
	}
	t.device, t.value = find("device", "devicename", "deviceid"), find("value")
	t.resource = find("resource", "resourcename", "tag", "tagname", "metric", "variable", "parameter")
	t.valueType, t.units, t.flags = find("valuetype"), find("unit", "units"), find("flags")
	if t.value < 0 || t.resource < 0 || t.ours && t.resource != 2 {
		t.resource, t.value, t.valueType, t.units, t.flags = -1, -1, -1, -1, -1
	}
}

// findUnits passes over the rows of words between the header and the data, and returns the first.
func (t *table) findUnits() (units []string) {
	for i := t.header + 1; !t.ours && i < len(t.rows) && !t.timed[i]; i++ {
		row := t.rows[i]
		if start := cellAt(row.cells, t.time); start != "" && isDigit(start[0]) {
			break
		}
		numbers := 0
		for _, cell := range row.cells {
			if _, _, number := plainNumber(strings.Replace(cell, ",", ".", 1), '.'); number && cell != "1" {
				numbers++
			}
		}
		if numbers > 0 {
			break
		}
		if t.firstLine = row.line + 1; units == nil && len(row.cells) > 1 {
			units = row.cells
		}
	}
	return units
}

func (t *table) nameColumns(units []string) error {
	t.wide = make([]*column, len(t.names))
	for i, name := range t.names {
		if i == t.time || i == t.clock || i == t.device {
			continue
		}
		if !t.ours {
			name = strings.Join(strings.Fields(name), " ")
		}
		if name == "" && i == 0 {
			t.options.note("The first column has no name, and is left out as row numbers")
			continue
		}
		name = cmp.Or(name, "column "+strconv.Itoa(i+1))
		if t.byName[name] != nil {
			t.options.note("Column %d repeats the name %q, and is stored as \"%[2]s (%[1]d)\"", i+1, name)
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		var err error
		if t.wide[i], err = t.column(name); err != nil {
			return fmt.Errorf("line %d: %w", t.rows[t.header].line, err)
		}
		unit := cellAt(units, i)
		if last := len(unit) - 1; last > 0 && (unit[0] == '[' && unit[last] == ']' || unit[0] == '(' && unit[last] == ')') {
			unit = unit[1:last]
		}
		if !isPlaceholder(unit) {
			t.wide[i].units = unit
		}
	}
	return nil
}

// maxResources bounds what is kept about the resources of a long table.
const maxResources = 200_000

// column finds or adds a resource.
func (t *table) column(name string) (*column, error) {
	c := t.byName[name]
	switch {
	case c != nil:
	case name == "" || len(name) > wire.MaxName:
		return nil, fmt.Errorf("a resource needs a name of 1 to %d bytes", wire.MaxName)
	case len(t.columns) == maxResources:
		return nil, fmt.Errorf("the table has more than the limit of %d resources", maxResources)
	default:
		c = &column{name: strings.Clone(name)}
		t.byName[c.name], t.columns = c, append(t.columns, c)
	}
	return c, nil
}
