package importer

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

// answer gives the flags of a choice, as the command would.
func answer(t *testing.T, options *Options, choice Choice) {
	flags := options.Flags()
	at := slices.IndexFunc(flags, func(f Flag) bool { return f.Name == choice.Flag })
	for _, value := range choice.Values {
		require.NoError(t, flags[at].Set(value))
	}
}

// readAnswering expects a question with these words unless they are "", and takes its first choice.
func readAnswering(t *testing.T, text, asks string, options Options) []string {
	readings, _, err := readAll(text, options)
	if asks != "" {
		require.ErrorContains(t, err, asks)
		q, ok := errors.AsType[*QuestionError](err)
		require.True(t, ok)
		answer(t, &options, q.Choices[0])
		readings, _, err = readAll(text, options)
	}
	require.NoError(t, err)
	for i := range readings {
		readings[i] = strings.NewReplacer("2025-03-14 ", "", ":00 ", " ", " Float64", "").Replace(readings[i])
	}
	return readings
}

var (
	bakery = []string{"08:00 oven-1 temp=180.5", "09:00 oven-1 temp=182.5", "08:00 oven-1 power=3.2",
		"09:00 oven-1 power=3.4"}
	kinds = []struct {
		file, zone, asks string
		want             []string
	}{
		{"two-meters.csv", "", "--series-column meter", []string{
			"08:00 111 amount=0.5", "08:00 111 kind=power String", "09:00 111 amount=0.25",
			"09:00 111 kind=power String",
			"08:00 222 amount=0.5", "08:00 222 kind=gas String", "09:00 222 amount=2.0", "09:00 222 kind=gas String",
		}},
		{"home-assistant.csv", "", "", []string{
			"08:00 oven sensor.hall_temperature=20.5", "08:30 oven sensor.hall_temperature=unavailable type-mismatch",
			"09:00 oven sensor.hall_temperature=21.5", "08:00 oven sensor.mains_energy=4000.5",
			"09:00 oven sensor.mains_energy=4001.5",
		}},
		{"wincc.csv", "", "", []string{
			"08:00 oven Tank_Level=61.5", "08:00 oven Pump_Speed=1450 Int64", "08:01 oven Tank_Level=62.5",
			"08:01 oven Pump_Speed=1452 Int64", "08:01:30 oven $RT_OFF$=0 Int64 bad-quality",
		}},
		{"path-value-quality.csv", "", "", []string{
			"08:00:00.123 oven line1/temp=80.5", "08:00:00.123 oven line1/speed=1450 Int64",
			"08:01:00.123 oven line1/temp=0 bad-quality",
		}},
		{"influx-annotated.csv", "", "", bakery},
		{"influx-plain.csv", "", "", bakery},
		{"line-protocol.lp", "", "", bakery},
		{"two-digit-year-first.csv", "", "", []string{
			"22:00 oven temp=8.0", "23:00 oven temp=8.1", "2025-03-15 00:00 oven temp=8.2",
			"2025-03-15 01:00 oven temp=8.3",
		}},
		{"yyyymmddhh.csv", "", "--time-format %Y%m%d%H", []string{
			"22:00 oven station=7 Int64", "23:00 oven station=7 Int64", "2025-03-15 00:00 oven station=7 Int64",
			"2025-03-15 01:00 oven station=7 Int64",
			"22:00 oven temp=4.5", "23:00 oven temp=4.1", "2025-03-15 00:00 oven temp=3.8",
			"2025-03-15 01:00 oven temp=3.6",
		}},
		{"repeated-hour-paired.csv", "Europe/Berlin", "", []string{
			"2025-10-25 23:30 oven energy=1.5", "2025-10-26 00:00 oven energy=2.5", "2025-10-26 00:30 oven energy=3.5",
			"2025-10-26 01:00 oven energy=4.5", "2025-10-26 01:30 oven energy=3.5", "2025-10-26 02:00 oven energy=6.5",
		}},
		{"time-per-column.csv", "", "--time-column 'Level Time' --time-column 'Flow Time'", []string{
			"08:00 oven Level ValueY=61.5", "08:01 oven Level ValueY=62.5", "06:00 oven Flow ValueY=4.5",
			"07:00 oven Flow ValueY=4.25",
		}},
		{"day-per-row.csv", "", "", []string{
			"2025-03-13 00:00 oven value=1.5", "2025-03-13 06:00 oven value=2.5", "2025-03-13 12:00 oven value=3.5",
			"2025-03-13 18:00 oven value=2.25",
			"00:00 oven value=1.25", "06:00 oven value=2.75", "12:00 oven value=3.25", "18:00 oven value=2.5",
		}},
		{"inverter-header.csv", "", "", []string{
			"08:00 oven Yield.Total=1000 Int64 Wh", "08:00 oven Grid.Power=250 Int64 W",
			"08:05 oven Yield.Total=1021 Int64 Wh", "08:05 oven Grid.Power=260 Int64 W",
		}},
		{"grafana-formatted.csv", "", "", []string{
			"08:00 oven power=950 W", "08:01 oven power=980 W", "08:02 oven power=1200 W", "08:03 oven power=1350 W",
			"08:04 oven power=990 W",
		}},
		{"mostly-bad-quality.csv", "", "", []string{
			"08:00 oven TI101.PV=80.5", "08:01 oven TI101.PV=I/O Timeout type-mismatch", "08:02 oven TI101.PV=81.5",
			"08:00 oven FI200.PV=Bad Input type-mismatch", "08:01 oven FI200.PV=Bad Input type-mismatch",
			"08:02 oven FI200.PV=12.5",
		}},
		{"split-date.csv", "", "", []string{"08:00 oven temp=4.5", "08:30 oven temp=4.75"}},
		{"interval-times.csv", "", "", []string{"08:00 oven kWh=1.5", "09:00 oven kWh=1.25"}},
	}
)

func TestEachKindOfExportAsTextAndAsAWorkbook(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind.file, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join("testdata", kind.file))
			require.NoError(t, err)
			var options Options
			if kind.zone != "" {
				answer(t, &options, Choice{Flag: "timezone", Values: []string{kind.zone}})
			}
			require.ElementsMatch(t, kind.want, readAnswering(t, string(text), kind.asks, options))
			if filepath.Ext(kind.file) == ".csv" {
				require.ElementsMatch(t, kind.want, readAnswering(t, asWorkbook(t, string(text)), kind.asks, options))
			}
		})
	}
}

// asWorkbook saves a table as a spreadsheet would: its dates as days, and its numbers shown with fewer
// digits than they have.
func asWorkbook(t *testing.T, text string, otherSheets ...string) string {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	if strings.Contains(text, ";") {
		reader.Comma = ';'
	}
	rows, err := reader.ReadAll()
	require.NoError(t, err)
	book := excelize.NewFile()
	rounded, err := book.NewStyle(&excelize.Style{NumFmt: 3})
	require.NoError(t, err)
	for y, row := range rows {
		for x, cell := range row {
			name, _ := excelize.CoordinatesToCellName(x+1, y+1)
			var value any = cell
			number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
			if err == nil && !strings.HasSuffix(cell, ".0") {
				value = number
				require.NoError(t, book.SetCellStyle("Sheet1", name, name, rounded))
			}
			for _, layout := range []string{time.DateTime, "02.01.2006 15:04:05", "02.01.2006 15:04", "02.01.2006"} {
				if at, err := time.Parse(layout, cell); err == nil {
					value = at
				}
			}
			require.NoError(t, book.SetCellValue("Sheet1", name, value))
		}
	}
	for _, sheet := range otherSheets {
		_, err := book.NewSheet(sheet)
		require.NoError(t, errors.Join(err, book.SetCellValue(sheet, "A1", "remarks")))
	}
	saved, err := book.WriteToBuffer()
	require.NoError(t, err)
	return saved.String()
}

func TestQuestionsAndTheFlagsThatSettleThem(t *testing.T) {
	const at, later = "2025-03-14 08:00", "2025-03-14 09:00"
	soon := time.Now().AddDate(0, 0, 3).Format(time.DateOnly)
	for _, c := range []struct{ name, text, asks, last string }{
		{
			"sheets", asWorkbook(t, "time,v\n"+at+",0.123456789012345\n", "Notes"), "--sheet Sheet1, or --sheet Notes",
			"08:00 oven v=0.123456789012345",
		},
		{
			"future", "time,v\n" + at + ",1.5\n" + soon + " 08:00,2.5\n", "in the future; give --end now",
			"08:00 oven v=1.5",
		},
		{"no header", at + ",1.5\n" + later + ",2.5\n", "--header none", "09:00 oven column 2=2.5"},
		{
			"year or day first", "time,v\n14/03/25 08:00,1.5\n",
			"--date-order dmy for day, month, year, or --date-order ymd", "08:00 oven v=1.5",
		},
		{
			"days or years apart", "time,v\n14.03.23,1.5\n14.03.24,1.5\n14.03.25,1.5\n", "--date-order dmy",
			"00:00 oven v=1.5",
		},
		{"one reading is past", "time,v\n25/03/14,1.5\n25/03/99,1.5\n", "", "1999-03-25 00:00 oven v=1.5"},
		{
			"two times", "sampled,received,v\n" + at + ",2025-03-15 01:00,1.5\n" + later + ",2025-03-15 02:00,2.5\n",
			"--time-column sampled", "09:00 oven v=2.5",
		},
		{"start and end", "from,until,v\n" + at + "," + later + ",1.5\n", "", "08:00 oven v=1.5"},
		{"span or offset", "time,v\n" + at + "-09:00,1.5\n" + later + "-10:00,2.5\n", "", "09:00 oven v=2.5"},
		{"offset or span", "time,v\n" + at + "-09:00,1.5\n" + later + "-09:00,2.5\n", "", "18:00 oven v=2.5"},
		{
			"dates in a title",
			"from,2025-03-01\nto,2025-03-31\nid,date,time,v\n7,2025-03-14,08:00,1.5\n7,2025-03-14,09:00,2.5\n", "",
			"09:00 oven v=2.5",
		},
		{"a column of zones", "time,zone,v\n" + at + ",UTC+01:00,1.5\n", "--timezone UTC+01:00", "07:00 oven v=1.5"},
		{
			"times after their values",
			"a,a time,b,b time\n1.5," + at + ",2.5," + later + "\n3.5," + later + ",4.5," + at + "\n",
			"--time-column 'a time' --time-column", "08:00 oven b=4.5",
		},
		{
			"influx saved again", "Title\n;table;_time;_value;_field;device\n;0;" + at + ";1,5;v;a\n", "",
			"08:00 a v=1.5",
		},
		{"parts in any order", "v,minute,hour,day,month,year\n1.5,30,8,14,3,2025.0\n", "", "08:30 oven v=1.5"},
		{
			"ids with points", "time,meter,v\n" + at + ",1.0,1.5\n" + later + ",2.0,2.5\n2025-03-14 10:00,1.0,3.5\n",
			"--series-column meter", "10:00 1.0 v=3.5",
		},
		{"wide letters", "time,v,quality\n" + at + ",1.5,Good\n" + later + ",2.5,Ｇｏｏｄ\n", "", "09:00 oven v=2.5"},
		{"money", "time,v\n" + at + ",$1.50\n", "", "08:00 oven v=1.50 $"},
		{"date and hour", "date,hour,v\n2025-03-14,8,1.5\n2025-03-14,9,2.5\n", "", "09:00 oven v=2.5"},
		{
			"rooms at other times", "time,room,v\n" + at + ",a,1.5\n" + later + ",b,2.5\n2025-03-14 10:00,a,3.5\n",
			"--series-column room", "10:00 a v=3.5",
		},
		{
			"a tag parts a long table", "time,x,tag,value\n" + at + ",a,v,1.5\n" + at + ",b,v,1.5\n",
			"--series-column x", "08:00 oven b.v=1.5",
		},
		{
			"quality codes", "time,v,quality\n" + at + ",1.5,0\n" + later + ",2.5,3\n", "--good 0",
			"09:00 oven v=2.5 bad-quality",
		},
		{"quality of one column", "time,u,u quality,v\n" + at + ",1.5,Bad,2.5\n", "", "08:00 oven v=2.5"},
		{"foreign units", "time,v\n" + at + ",1 W\n" + later + ",2 V\n", "--text-column v", "09:00 oven v=2 V String"},
		{"exact prefixes", "time,v\n" + at + ",1.5W\n" + later + ",1.005kW\n", "", "09:00 oven v=1005 W"},
		{
			"influx tags", "m,device=a,site=x v=1.5 1741939200\nm,device=a,site=y v=2.5 1741942800\n",
			"--series-column site", "09:00 a y.v=2.5",
		},
		{"influx with no device", "m,site=x v=2i 1741939200000\n", "", "08:00 m.x v=2 Int64"},
	} {
		t.Run(c.name, func(t *testing.T) {
			readings := readAnswering(t, c.text, c.asks, Options{})
			require.Equal(t, c.last, readings[len(readings)-1])
		})
	}
}

func TestFlagsThatNoQuestionAsksFor(t *testing.T) {
	const text = "time,v\n2025-03-14 08:00,1.5\n2025-03-14 09:00,2.5\n2025-03-14 10:00,3.5\n"
	require.Equal(t, []string{"09:00 oven v=2.5"},
		readAnswering(t, text, "", Options{Start: "2025-03-14 09:00", End: "2025-03-14T10:00:00Z"}))
	require.Equal(t, []string{"08:00 oven a=1.5 y"},
		readAnswering(t, "time,a\nx,x\ny,y\ntime,b\n2025-03-14 08:00,1.5\n", "", Options{Header: "1", UnitsRow: "3"}))
	for _, format := range []string{"%Y %j %H", "2006 002 15"} {
		options := Options{TimeColumns: []string{"y+doy+h"}, TimeFormat: format}
		require.Equal(t, []string{"08:00 oven v=1.5"}, readAnswering(t, "y,doy,h,v\n2025,073,8,1.5\n", "", options))
	}
	require.Equal(t, []string{"00:05 oven v=1.5"},
		readAnswering(t, "y,doy,hm,v\n2025,73,5,1.5\n", "",
			Options{TimeColumns: []string{"1+2+3"}, TimeFormat: "%Y %j %H%M"}))
	require.Equal(t, []string{"08:05 oven v=1.5"},
		readAnswering(t, "t,v\n1403250805,1.5\n", "", Options{TimeFormat: "ddMMyyHHmm"}))
}

func TestTwoMetersWithEqualRowsAreNotJoined(t *testing.T) {
	text := []byte("time,x,amount\n")
	for i := range 4000 {
		text = fmt.Appendf(text, "%d,%d,0.5\n", 1741939200+i%2000*900, 111*(1+i/2000))
	}
	require.Len(t, readAnswering(t, string(text), "--series-column x", Options{}), 4000)
}

func TestRowsOfOneTimeAreFoundInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		rows := 2 + random.IntN(12)
		seconds := random.Perm(rows)
		repeats := round%2 == 0
		if repeats {
			seconds[rows-1] = seconds[rows-2-random.IntN(rows-1)]
		}
		text := []byte("time,v\n")
		for i, second := range seconds {
			text = fmt.Appendf(text, "%d,%d.5\n", 1741939200+second, i)
		}
		_, err := Open(t.Context(), bytes.NewReader(text), int64(len(text)), "oven",
			Options{suspectsPerPass: 1 + round%5})
		if repeats {
			require.ErrorContains(t, err, fmt.Sprintf("and %d differ", rows+1))
		} else {
			require.NoError(t, err)
		}
	}
}

func TestSummary(t *testing.T) {
	source, err := OpenFile(t.Context(), "testdata/mostly-bad-quality.csv", Options{})
	require.NoError(t, err)
	defer source.Close()
	require.Equal(t, "UTC", source.Zone)
	require.Len(t, source.Series(), 2)
	s := source.Series()[1]
	require.Equal(t, "mostly-bad-quality FI200.PV 3 2 2025-03-14T08:00:00Z 2025-03-14T08:02:00Z",
		fmt.Sprint(s.Device, " ", s.Resource, " ", s.Count, s.Flagged, " ", showTime(s.First), " ", showTime(s.Last)))
}

// The parts have no bytes at all, so the refusal cannot have come from unpacking them.
func TestAWorkbookIsRefusedByTheSizesThatItStates(t *testing.T) {
	sizes := map[string]uint64{"xl/worksheets/sheet1.xml": MaxWorkbookBytes + 1, "xl/styles.xml": maxWorkbookMemory + 1}
	for part, size := range sizes {
		var book bytes.Buffer
		archive := zip.NewWriter(&book)
		_, err := archive.Create("xl/workbook.xml")
		require.NoError(t, err)
		_, err = archive.CreateRaw(&zip.FileHeader{Name: part, Method: zip.Deflate, UncompressedSize64: size})
		require.NoError(t, errors.Join(err, archive.Close()))
		_, _, err = readAll(book.String(), Options{})
		require.ErrorContains(t, err, "over the limit of")
	}
}
