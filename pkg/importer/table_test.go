package importer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// readAll returns a line per reading, and the events' ids.
func readAll(text string, options Options) (readings, ids []string, err error) {
	source, err := Open(context.Background(), strings.NewReader(text), int64(len(text)), "oven", options)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	err = source.read(context.Background(), func(e *event.Event, _ bool) error {
		ids = append(ids, strings.Clone(e.ID))
		for _, r := range e.Readings {
			at := time.Unix(0, r.Origin).UTC().Format("2006-01-02 15:04:05.999999999")
			line := fmt.Sprintln(at, e.Device, r.Resource+"="+r.Value, r.Type, r.Units, r.Flags)
			readings = append(readings, strings.Join(strings.Fields(line), " "))
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("after the check: %w", err)
	}
	return readings, ids, nil
}

const clean = "time,temp,n\n2025-03-14 08:00:00,-1.5,7\n2025-03-14 20:30:00,1200.25,\n"

func variants() map[string]string {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, _ := encoder.String(strings.ReplaceAll(clean, ",", "\t"))
	timed := func(a, b string) string {
		return strings.NewReplacer("2025-03-14 08:00:00", a, "2025-03-14 20:30:00", b).Replace(clean)
	}
	return map[string]string{
		"bom and crlf":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"returns":         strings.ReplaceAll(clean, "\n", "\r"),
		"utf-16 and tabs": utf16,
		"german":          "sep=;\nDatum;Zeit;temp;n\n14.03.2025;08:00;-1,5;7\n14.03.2025;20:30;1.200,25;-\n",
		"titles":          "Oven report,,\nDate:,2025-04-01\n,,\n\n" + clean + ",,\nTotal,1198.75,7\nEnd of data\n",
		"spaces": "time, \"temp\", n \n 2025-03-14 08:00:00 , −1.5, 7\n" +
			"2025-03-14 20:30:00, \"1,200.25\", NA\n",
		"joined":     strings.Replace(clean, "7\n", "7\ntime,temp,n\n", 1),
		"reordered":  ",n,temp,when\n0,7,-1.5,2025-03-14T08:00:00Z\n1,null,1200.25,2025-03-14T21:30:00+01:00",
		"time last":  "temp,n,\n-1.5,7,2025-03-14 08:00\n1200.25,,2025-03-14 20:30\n",
		"no units":   strings.Replace(clean, "time,temp,n\n", ",temp,n\n-,-,-\n", 1),
		"brackets":   strings.Replace(clean, "-1.5", "(1.5)", 1),
		"minus last": strings.Replace(clean, "-1.5", "1.5-", 1),
		"full width": strings.Replace(clean, "-1.5", "－１．５", 1),
		"long": "time,tag,value\n2025-03-14 08:00,temp,-1.5\n2025-03-14 08:00,n,7\n" +
			"2025-03-14 20:30,temp,1200.25\n",
		"zone in header": strings.Replace(timed("2025-03-14 01:00", "2025-03-14 13:30"), "time",
			`"Date Time, GMT-07:00"`, 1),
		"american":    timed("3/14/25 8:00 AM", "3/14/25 8:30:00\u202fp.m."),
		"month names": timed("14-Mar-2025 08:00", `"Friday, March 14th, 2025 8:30 PM"`),
		"unix date":   timed("Fri Mar 14 08:00:00 UTC 2025", "14/Mar/2025:13:30:00 -0700"),
		"compact":     timed("20250314080000", "20250314T203000Z"),
		"epochs":      timed("1741939200.0", "1741984200000"),
		"nanoseconds": timed("1741939200000000", "1741984200000000000"),
	}
}

func TestVariantsReadAsTheCleanFile(t *testing.T) {
	want, wantIDs, err := readAll(clean, Options{})
	require.NoError(t, err)
	require.Equal(t, []string{
		"2025-03-14 08:00:00 oven temp=-1.5 Float64", "2025-03-14 08:00:00 oven n=7 Int64",
		"2025-03-14 20:30:00 oven temp=1200.25 Float64",
	}, want)
	for name, text := range variants() {
		t.Run(name, func(t *testing.T) {
			got, ids, err := readAll(text, Options{})
			require.NoError(t, err)
			require.ElementsMatch(t, want, got)
			require.Equal(t, wantIDs, ids)
		})
	}
}

func TestTables(t *testing.T) {
	berlin, err := ParseZone("Europe/Berlin")
	require.NoError(t, err)
	rows := func(times ...string) string { return "time,v\n" + strings.Join(times, ",1\n") + ",1\n" }
	const day, fall = "2025-03-14", "2025-10-26 "
	for _, c := range []struct {
		name, text string
		options    Options
		want       string // the last reading, or a part of the error
	}{
		{
			"day or month", rows("01/02/2025", "01/03/2025"), Options{},
			`line 2: the date "01/02/2025" is ambiguous, and no other line tells which is the day and ` +
				`which the month; give --date-order dmy for`,
		},
		{"order given", rows("01/02/2025", "01/03/2025"), Options{DateOrder: "dmy"}, "2025-03-01 00:00:00"},
		{"a late line tells", rows("01/02/2025", "01/13/2025", "01/03/2025"), Options{}, "2025-01-03 00:00:00"},
		{
			"midnight tells",
			rows("1/2/2025 23:50", "1/2/2025 23:55", "2/2/2025 0:00", "2/2/2025 0:05", "3/2/2025 0:05"), Options{},
			"2025-02-03 00:05:00",
		},
		{"two orders", rows("13/02/2025", "02/13/2025"), Options{}, "line 3 has"},
		{"no such day", rows(day, day, "2025-02-30"), Options{}, "line 4: "},
		{"far year", rows(day, "9999-01-01"), Options{}, "line 3: "},
		{"spreadsheet days", rows("45730.3333333", "45730.354166667"), Options{}, "--time-unit"},
		{"spreadsheet days given", rows("45730.3333333"), Options{TimeUnit: "excel"}, day + " 08:00:00 "},
		{"shortened epoch", rows("1.74E+12", "1.74E+12"), Options{}, "lost digits"},
		{"first pass", rows(fall+"01:30", fall+"02:00", fall+"02:30"), Options{Zone: berlin}, fall + "00:30"},
		{
			"second pass", rows(fall+"02:00", fall+"02:30", fall+"02:00", fall+"02:30"), Options{Zone: berlin},
			fall + "01:30",
		},
		{"hourly repeat", rows(fall+"01:00", fall+"02:00", fall+"02:00"), Options{Zone: berlin}, fall + "01:00"},
		{
			"newest first", rows(fall+"03:00", fall+"02:30", fall+"02:00", fall+"02:30"), Options{Zone: berlin},
			fall + "00:30",
		},
		{"named repeat", rows(fall + "02:30 CET"), Options{Zone: berlin}, fall + "01:30"},
		{"name with no zone", rows(fall + "02:30 CET"), Options{}, "give --timezone"},
		{"skipped hour", rows("2025-03-30 02:30"), Options{Zone: berlin}, "--timezone +01:00"},
		{
			"thousand or one", "time;v\n" + day + ";1.234\n", Options{},
			`line 2: the number "1.234" of "v" is ambiguous; ` +
				`give --decimal point for 1.234, or --decimal comma for 1234`,
		},
		{"mark given", "time;v\n" + day + ";1.234\n", Options{Decimal: "comma"}, "v=1234 Int64"},
		{"another column tells", "time;u;v\n" + day + ";0,5;1,234\n", Options{}, "v=1.234 Float64"},
		{"two marks", "time;v\n" + day + ";1.5\n" + day + ";1,5\n", Options{}, "two decimal marks"},
		{"units row", "time,v\n,[°C]\n" + day + ",1.50\n", Options{}, "v=1.50 Float64 °C"},
		{"unknown units", "when,v\n,kWp\n" + day + ",1\n", Options{}, "v=1 Int64 kWp"},
		{
			"logger preamble", "TOA5,site,CR1000,7\nTIMESTAMP,RECORD,v\nTS,RN,Volts\n,,Avg\n" + day + ",1,2e3\n",
			Options{}, "v=2e3 Float64 Volts",
		},
		{"unit in cells", "time,v\n" + day + ",45%\n", Options{}, "v=45 Int64 %"},
		{"every digit", "time,v\n" + day + ",18446744073709551615\n", Options{}, "v=18446744073709551615 Uint64"},
		{"booleans", "time,v\n" + day + ",TRUE\n", Options{}, "v=true Bool"},
		{"text among numbers", rows(day, day) + day + ",ERR\n", Options{SameTime: "keep"}, "v=ERR Int64"},
		{"own missing", rows(day) + day + ",-9999\n", Options{Missing: []string{"-9999"}}, "v=1 "},
		{"latin-1", "time,\xb0C\n" + day + ",1\n", Options{}, "--encoding"},
		{"latin-1 given", "time,\xb0C\n" + day + ",1\n", Options{Encoding: "windows-1252"}, "°C=1"},
		{"no header", day + ",on\n" + day + ",off\n", Options{}, "names the columns"},
		{"long row", rows(day) + day + ",1,5\n", Options{}, "line 3: it has 3 cells"},
		{"no values", "time,v\n" + day + ",NA\n", Options{}, "no values"},
		{"bad row", rows(day, day, "oops", day), Options{}, "line 4: "},
		{"bad row skipped", rows(day, day, "oops", "2025-03-15"), Options{SkipBad: true}, "2025-03-15"},
		{"open quote", rows(day) + day + ",\"1\n" + day + ",2\n", Options{}, "line 3: a quote is left open"},
		{
			"devices merged", "time,device,v\n" + day + ",a,1\n" + day + ",b,1\n", Options{Device: "c"},
			"several devices",
		},
		{
			"cut line", `{"deviceName":"a","origin":1,"readings":[{"resourceName":"v"}]}` + "\n{\"devi", Options{},
			"line 2: ",
		},
		{"workbook", "PK\x03\x04", Options{}, "the workbook is damaged"},
	} {
		t.Run(c.name, func(t *testing.T) {
			readings, _, err := readAll(c.text, c.options)
			if err != nil {
				require.NotContains(t, err.Error(), "after the check")
				readings = []string{err.Error()}
			}
			require.Contains(t, readings[len(readings)-1], c.want)
		})
	}
}

func FuzzFile(f *testing.F) {
	for _, text := range variants() {
		f.Add(text, false)
	}
	for _, kind := range kinds {
		text, err := os.ReadFile(filepath.Join("testdata", kind.file))
		require.NoError(f, err)
		f.Add(string(text), true)
	}
	f.Add(strings.Join(wire.LongHeader, ",")+"\n2025-03-14T08:00:00Z,a,'=b,\"x\r\ny\",String,,\n", true)
	berlin, _ := ParseZone("Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string, lenient bool) {
		options := Options{}
		if lenient {
			options = Options{SkipBad: true, Zone: berlin}
		}
		if _, _, err := readAll(text, options); err != nil {
			require.NotContains(t, err.Error(), "after the check")
		}
	})
}
