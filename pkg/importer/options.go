package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// none is the answer that no line or column has the role that a flag names.
const none = "none"

// Options settle what a source leaves open. All may be left out. Flags describes each.
type Options struct {
	Device        string
	Zone          *time.Location
	Start, End    string
	Sheet         string
	Encoding      string
	Delimiter     string
	Header        string
	UnitsRow      string
	TimeColumns   []string
	TimeFormat    string
	TimeUnit      string
	DateOrder     string
	Clock         string
	SeriesColumns []string
	Titles        string
	SameTime      string
	QualityColumn string
	Good          []string
	Decimal       string
	NumberColumns []string
	TextColumns   []string
	Missing       []string
	TreatAs       string
	SkipBad       bool

	// SpareDir takes temporary files, if the temporary folder cannot.
	SpareDir string
	// LoadKey, unless nil, is called for an encrypted archive.
	LoadKey func() (*crypt.Key, error)
	// Note is told how the source is being read.
	Note func(text string)
	// Progress is told the share of a step that is done, and the readings so far.
	Progress func(step string, share float64, readings int64)

	// suspectsPerPass lets a test use less than mostSuspects.
	suspectsPerPass int
}

// A Flag is an option as the command and the API name it.
type Flag struct {
	Name, Usage string
	// Into is the option: a *string, a *[]string if the flag may repeat, a *bool or a **time.Location.
	Into    any
	choices []string
}

// Flags lists the options.
func (o *Options) Flags() []Flag {
	return []Flag{
		{
			"device", "store under the device `NAME`, not the file's own; from core-data, take only that device",
			&o.Device, nil,
		},
		{
			"timezone", "the `ZONE` of times that state none, such as Europe/Berlin or +01:00 (default: UTC)", &o.Zone,
			nil,
		},
		{"start", "leave out what is before this `TIME`, such as 2025-03-01", &o.Start, nil},
		{"end", "leave out what is at or after this `TIME`, or now", &o.End, nil},
		{"sheet", "the `NAME` or number of a workbook's sheet", &o.Sheet, nil},
		{"encoding", "the `NAME` of the file's encoding, such as windows-1252 (default: UTF-8)", &o.Encoding, nil},
		{
			"delimiter", "the `NAME` of what parts the cells", &o.Delimiter,
			[]string{"comma", "semicolon", "tab", "pipe"},
		},
		{"header", "the `LINE` that names the columns, or none", &o.Header, nil},
		{"units-row", "the `LINE` that gives their units, or none", &o.UnitsRow, nil},
		{"time-column", "the `NAME` or number of the column of times, or several joined by +; " +
			"if repeated, each serves the columns beside it", &o.TimeColumns, nil},
		{"time-format", "the `FORMAT` of the times, such as %Y%m%d%H or 'DD.MM.YYYY hh:mm'", &o.TimeFormat, nil},
		{"time-unit", "the `UNIT` of times that are numbers", &o.TimeUnit, []string{"s", "ms", "us", "ns", "excel"}},
		{"date-order", "the `ORDER` of dates such as 01/02/2025", &o.DateOrder, orderNames[:]},
		{"clock", "the `HOURS` of a clock that seems to have 12, with no AM or PM", &o.Clock, []string{"24"}},
		{"series-column", "the `NAME` or number of a column that tells series apart, or none", &o.SeriesColumns, nil},
		{"titles", "`WHAT` to do with tables under different titles", &o.Titles, []string{"split", "join"}},
		{"same-time", "`WHAT` to do with different rows of one series and time", &o.SameTime, []string{"ask", "keep"}},
		{"quality-column", "the `NAME` or number of the column that marks bad rows, or none", &o.QualityColumn, nil},
		{"good", "a `CODE` that marks good rows in the quality column", &o.Good, nil},
		{"decimal", "the decimal `MARK`", &o.Decimal, []string{"point", "comma"}},
		{"number-column", "the `NAME` of a column of numbers, however much text it has", &o.NumberColumns, nil},
		{"text-column", "the `NAME` of a column to store as text", &o.TextColumns, nil},
		{"missing", "a further `TEXT` that stands for no value, such as -9999", &o.Missing, nil},
		{"treat-as", "the `KIND` of data: new or repeated data goes through rules, and repeated or restored data, " +
			"which this store once held, is taken out of rollups", &o.TreatAs,
			[]string{"new", "repeated", "restored", "foreign"}},
		{"skip-bad", "leave out lines that cannot be read, and name them", &o.SkipBad, nil},
	}
}

// Help is the usage with the values that the flag takes.
func (f Flag) Help() string {
	if f.choices == nil {
		return f.Usage
	}
	return f.Usage + ": " + strings.Join(f.choices, ", ")
}

// Set takes one value of the flag.
func (f Flag) Set(value string) (err error) {
	if f.choices != nil && !slices.Contains(f.choices, value) {
		return fmt.Errorf("--%s must be one of %s", f.Name, strings.Join(f.choices, ", "))
	}
	switch into := f.Into.(type) {
	case *string:
		*into = value
		if strings.TrimSpace(value) == "" {
			err = errors.New("it is empty")
		}
	case *[]string:
		*into = append(*into, value)
	case *bool:
		*into, err = strconv.ParseBool(value)
	case **time.Location:
		*into, err = ParseZone(value)
	}
	if err != nil {
		return fmt.Errorf("--%s: %w", f.Name, err)
	}
	return nil
}

func (o *Options) note(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}

// instant reads --start or --end.
func (o *Options) instant(flag, text string, absent int64) (int64, error) {
	switch text {
	case "":
		return absent, nil
	case "now":
		return time.Now().UnixNano(), nil
	}
	if origin, err := parseInstant(text, cmp.Or(o.Zone, time.UTC)); err == nil {
		return origin, nil
	}
	return 0, fmt.Errorf("--%s %q is not a time, such as 2025-03-01, 2025-03-01T08:00:00Z or now", flag, text)
}
