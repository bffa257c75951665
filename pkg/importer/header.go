package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The words that give a column its role, as plainName spells them.
var (
	deviceName   = lazyPattern(`^device(name|id)?$`)
	resourceName = lazyPattern(`^(resource(name)?|tag(name)?|metric|variable|parameter)$`)
	// A column with one of these names is a long table's resource only if the table has one column of values.
	seriesName = lazyPattern(`^((entity|sensor|point|datapoint|item|channel|signal|field|var|` +
		`variable|metric|tag|node)(id|name|path)?|name|path|topic)$`)
	valueName = lazyPattern(`^((var|tag|sensor|point)?value|val|wert|valeur|valor|reading)$`)
)

var isUnitsName = oneOf("unit", "units", "unitofmeasurement")

var nameMarks = strings.NewReplacer(" ", "", "_", "", "-", "", ".", "")

func plainName(name string) string { return nameMarks.Replace(strings.ToLower(name)) }

// table is a file of rows with a time each. A wide one has a column per resource, and a long one a row per reading.
type table struct {
	*file
	*layout
	names []string
	// firstLine is where the data may start.
	firstLine int
	titles    []title
	// taken marks the columns that have a role. The others are a wide table's fields, or a long table's tags.
	taken []bool
	// The columns with a role of their own, or -1. Only a long table has those after device.
	device, value, valueType, units, flags int
	// keys tell series apart. They name a long table's resources, and a wide table's devices.
	keys      []int
	fields    []field
	tags      []int
	qualities []*quality
	// dayPerRow says that the fields are times of day.
	dayPerRow bool
	// hasStatedZone says that the header gives an offset, and zoneHint is any other zone that is named above the data.
	hasStatedZone bool
	zoneHint      string

	columns []*column
	byName  map[string]*column
	times   timeline
	watcher
}

func newTable(f *file, sample []byte, timeColumn string) (*table, error) {
	l, err := findLayout(sample, f.options, timeColumn)
	if err != nil {
		return nil, err
	}
	t := &table{file: f, layout: l, byName: map[string]*column{}}
	if err := t.readNames(); err != nil {
		return nil, err
	}
	units, err := t.findUnits()
	if err != nil {
		return nil, err
	}
	t.findTitles()
	t.times = timeline{options: f.options, clock: localClock{zone: cmp.Or(f.options.Zone, t.findZone(units))}}
	if !t.ours {
		t.nameNumberedPeriods()
		t.findOtherTimes(timeColumn != "")
		if err := t.askAboutClock(); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(t.findRoles(), t.findQualities()); err != nil {
		return nil, err
	}
	if t.device < 0 && (t.isLong() || len(t.keys) == 0) && cmp.Or(f.options.Device, f.name) == "" {
		return nil, ask("the table names no device").offerOpen("", "device", "NAME")
	}
	if !t.isLong() {
		return t, t.nameFields(units)
	}
	t.fields = []field{{index: t.value, quality: t.qualityOf(t.value)}}
	t.tags = t.freeColumns()
	return t, nil
}

func (t *table) isLong() bool { return t.value >= 0 }

func (t *table) readNames() error {
	if t.header >= 0 {
		t.names, t.firstLine = slices.Clone(t.rows[t.header].cells), t.rows[t.header].line+1
	} else {
		first := t.rows[slices.Index(t.timed, true)]
		t.names, t.firstLine = make([]string, len(first.cells)), first.line
	}
	if len(t.names) > MaxColumns {
		return fmt.Errorf("line %d: the header has more than the limit of %d columns", t.firstLine-1, MaxColumns)
	}
	own := t.timeColumns()
	for len(t.names) <= slices.Max(own) { // the last column may be the time, with no name
		t.names = append(t.names, "")
	}
	t.taken = make([]bool, len(t.names))
	for _, i := range own {
		t.take(i)
	}
	return checkText(t.names)
}

func checkText(cells []string) error {
	for _, cell := range cells {
		if !utf8.ValidString(cell) {
			return ask("%.60q is not UTF-8", cell).
				offerOpen("if that is the file's encoding, as it is in the West", "encoding", "windows-1252")
		}
	}
	return nil
}

// indexOf finds a column or a sheet by its name, or by its number from 1. It returns -1 if there is none.
func indexOf(names []string, given string) int {
	at := slices.IndexFunc(names, func(name string) bool { return name != "" && strings.EqualFold(name, given) })
	if at >= 0 {
		return at
	}
	if number, err := strconv.Atoi(given); err == nil && number >= 1 && number <= len(names) {
		return number - 1
	}
	return -1
}

// flagValue is how a flag names a column.
func (t *table) flagValue(column int) string {
	if indexOf(t.names, t.names[column]) == column && t.names[column] != none {
		return t.names[column]
	}
	return strconv.Itoa(column + 1)
}

// given finds the column that a flag names.
func (t *table) given(flag, name string) (int, error) {
	at := indexOf(t.names, name)
	if at < 0 {
		return 0, fmt.Errorf("--%s %q names none of the columns %.60q", flag, name,
			t.names[:min(len(t.names), mostNamed)])
	}
	return t.take(at), nil
}

func (t *table) take(column int) int {
	if column >= 0 {
		t.taken[column] = true
	}
	return column
}

func (t *table) freeColumns() (free []int) {
	for i, taken := range t.taken {
		if !taken {
			free = append(free, i)
		}
	}
	return free
}

// find returns the first column with no role yet whose name fits, or -1.
func (t *table) find(fits func(name string) bool) int {
	for _, i := range t.freeColumns() {
		if fits(plainName(t.names[i])) {
			return i
		}
	}
	return -1
}

func oneOf(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

// sampled returns the cells that a column has in the first rows of data.
func (t *table) sampled(column int) (cells []string) {
	for i, row := range t.rows {
		if cell := cellAt(row.cells, column); i > t.header && i < len(t.timed) && t.timed[i] && !isMissing(cell) {
			cells = append(cells, cell)
		}
	}
	return cells
}

func (t *table) findRoles() error {
	t.value, t.valueType, t.units, t.flags = -1, -1, -1, -1
	t.device = t.take(t.find(deviceName().MatchString))
	for _, name := range t.options.SeriesColumns {
		if name == none {
			continue
		}
		key, err := t.given("series-column", name)
		if err != nil {
			return err
		}
		if key != t.device {
			t.keys = append(t.keys, key)
		}
	}
	value, resource := t.find(oneOf("value")), t.find(resourceName().MatchString)
	if t.ours && resource != 2 || len(t.options.TimeColumns) > 1 {
		return nil
	}
	if value < 0 || resource < 0 {
		value, resource = t.findLoneValue()
	}
	if value < 0 || resource < 0 && len(t.keys) == 0 {
		return nil
	}
	if resource >= 0 {
		t.keys = append(t.keys, t.take(resource))
	}
	t.value = t.take(value)
	t.valueType = t.take(t.find(oneOf("valuetype")))
	t.units = t.take(t.find(isUnitsName))
	t.flags = t.take(t.find(oneOf("flags")))
	return nil
}

// findLoneValue finds a long table's value and resource under looser names, unless another column measures something.
func (t *table) findLoneValue() (value, resource int) {
	value = t.find(valueName().MatchString)
	if value < 0 {
		value = t.find(oneOf("state"))
	}
	resource = t.find(seriesName().MatchString)
	for _, i := range t.freeColumns() {
		name := plainName(t.names[i])
		isMeasure := slices.ContainsFunc(t.sampled(i), isNumber) && !timeName().MatchString(name) &&
			!qualityName().MatchString(name)
		if i != value && i != resource && isMeasure && !identityName().MatchString(name) {
			return -1, -1
		}
	}
	return value, resource
}
