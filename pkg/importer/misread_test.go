package importer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type readingCase struct{ name, text, asks, last string }

// lines makes a file of rows, in which @ stands for a date.
func lines(rows ...string) string {
	return strings.ReplaceAll(strings.Join(rows, "\n"), "@", "2025-03-14") + "\n"
}

func checkLastReadings(t *testing.T, cases []readingCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			readings := readAnswering(t, c.text, c.asks, Options{})
			require.Equal(t, c.last, readings[len(readings)-1])
		})
	}
}

func TestTheTimeOfDayIsNeitherLostNorMadeUp(t *testing.T) {
	const hours = "date,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24"
	checkLastReadings(t, []readingCase{
		{"no colon", lines("date,time,v", "2025-03-13,0800,1.5", "@,0930,2.5"), "date+time", "09:30 oven v=2.5"},
		{
			"dots", lines("Datum;Zeit;v", "13.03.2025;08.00;1,5", "14.03.2025;09.30;2,5"), "Datum+Zeit",
			"09:30 oven v=2.5",
		},
		{"a plus in its name", lines("date,time GMT+02:00,v", "@,0930,2.5"), "--time-column 1+2", "07:30 oven v=2.5"},
		{
			"a duration", lines("date,runtime,v", "2025-03-13,07:30,1.5", "@,08:15,2.5"), "date+runtime",
			"08:15 oven v=2.5",
		},
		{"any name, if days repeat", lines("date,x,v", "@,07:30,1.5", "@,08:15,2.5"), "", "08:15 oven v=2.5"},
		{"hours with fractions", lines("date,hour,v", "2025-03-13,7.5,1.5", "@,8.25,2.5"), "", "00:00 oven v=2.5"},
		{"PM apart", lines("date,time,half,v", "@,11:00,AM,1.5", "@,01:00,PM,2.5"), "", "13:00 oven v=2.5"},
		{
			"the end comes first", lines("date,end,start,v", "@,08:15,08:00,1.5", "@,08:30,08:15,2.5"), "",
			"08:15 oven v=2.5",
		},
		{
			"columns pass midnight", lines("date,06:00,18:00,00:00,03:00", "2025-03-13,1.5,2,3,4"), "",
			"03:00 oven value=4",
		},
		{"numbered hours", lines(hours, "@"+strings.Repeat(",1.5", 23)+",2.5"), "", "23:00 oven value=2.5"},
		{"milliseconds after a colon", lines("time,v", "@ 08:00:01:120,1.5"), "", "08:00:01.12 oven v=1.5"},
		{"milliseconds run on", lines("time,v", "20250314080001120,1.5"), "", "08:00:01.12 oven v=1.5"},
		{
			"day first, like an epoch", lines("time,v", "1403202508,1.5", "1403202509,2.5"), "%d%m%Y%H",
			"09:00 oven v=2.5",
		},
	})
	daily := lines("date,sunrise,v", "2025-03-13,06:30,1.5", "@,06:28,2.5")
	require.Contains(t, readAnswering(t, daily, "", Options{TimeColumns: []string{"date"}}), "00:00 oven v=2.5")
}

func TestDotsDoNotMoveADayBackByYears(t *testing.T) {
	_, _, err := readAll(lines("time,v", "25.03.14 08:00,1.5"), Options{})
	require.ErrorContains(t, err, "--date-order ymd")
	require.Equal(t, []string{"08:00 oven v=1.5"},
		readAnswering(t, lines("time,v", "14.03.25 08:00,1.5"), "", Options{}))
}

func TestAZoneThatTheFileNamesIsNotPassedOver(t *testing.T) {
	const row = "@ 08:00,1.5"
	checkLastReadings(t, []readingCase{
		{"over the clock", lines("date,MST,v", "@,08:00,1.5", "@,09:00,2.5"), "--timezone MST", "16:00 oven v=2.5"},
		{"by its place", lines("Date/Time (Asia/Tokyo),v", "@ 18:00,1.5"), "--timezone Asia/Tokyo", "09:00 oven v=1.5"},
		{"in a title", lines("Time zone: UTC+02:00", "time,v", row), "--timezone UTC+02:00", "06:00 oven v=1.5"},
		{"below a title", lines("Site,Time Zone", "a,-7", "time,v", row), "--timezone -7", "15:00 oven v=1.5"},
		{"in a column", lines("time,offset,v", "@ 08:00,+01:00,1.5"), "--timezone +01:00", "07:00 oven v=1.5"},
		{
			"no zone at all", lines("Time zone,UTC+00:00", "Date/Time,offset,v", "@ 08:00,-3,1.5"), "",
			"08:00 oven v=1.5",
		},
		{"the header's wins", lines("Time zone: Asia/Tokyo", "time (UTC),v", row), "", "08:00 oven v=1.5"},
	})
}

func TestRowsWithUnreadDatesAreNoFooter(t *testing.T) {
	_, _, err := readAll(lines("time,v", "Feb 28 2025 09:00,2.5", "Mär 01 2025 10:00,3.5"), Options{})
	require.ErrorContains(t, err, "line 3")
}

func TestValuesKeepTheirUnitAndQuality(t *testing.T) {
	checkLastReadings(t, []readingCase{
		{"a status", lines("tag,time,value,status", "v,@ 08:00,0.5,Bad"), "", "08:00 oven v=0.5 bad-quality"},
		{"a machine's status", lines("tag,time,value,status", "v,@ 08:00,0.5,Idle"), "", "08:00 oven v=0.5"},
		{"a column of units", lines("time,v,unit", "@ 08:00,950,W", "@ 09:00,1.2,kW"), "", "09:00 oven v=1.2 kW"},
		{"the header's unit", lines("time,v", ",kW", "@ 08:00,950 W", "@ 09:00,1.2"), "", "09:00 oven v=1200 W"},
		{"thousands", lines("time,v", "@ 08:00,950", "@ 09:00,1.2 K"), "--text-column v", "09:00 oven v=1.2 K String"},
		{"kelvins", lines("time,v", "@ 08:00,290.5 K"), "", "08:00 oven v=290.5 K"},
	})
}

func TestEveryColumnThatPartsSeriesIsAskedAbout(t *testing.T) {
	turns := func(name, a, b string) string {
		return lines("time,site,"+name+",v", "@ 08:01,s,"+a+",1.5", "@ 08:02,s,"+b+",80.5", "@ 08:03,s,"+a+",2.5")
	}
	checkLastReadings(t, []readingCase{
		{"an address", turns("addr", "1", "2"), "--series-column addr", "08:03 1 v=2.5"},
		{"any id", turns("Probe ID", "1", "2"), "--series-column 'Probe ID'", "08:03 1 v=2.5"},
		{"no id", turns("humid", "1", "2"), "", "08:03 oven v=2.5"},
	})
	text := turns("meter", "x", "y")
	require.Contains(t, readAnswering(t, text, "meter", Options{SeriesColumns: []string{"site"}}), "08:02 s.y v=80.5")
	require.Contains(t, readAnswering(t, text, "", Options{SeriesColumns: []string{"site", none}}), "08:02 s v=80.5")
}

// A spreadsheet keeps a time of day as a share of the day, which shows where its format is that of a duration.
func TestSharesOfADayAreNoHoursAndMinutes(t *testing.T) {
	readings := readAnswering(t, lines("date,time,v", "@,0.25,1.5", "@,0.5104166667,2.5", "@,1,3.5"), "date+time",
		Options{})
	require.Equal(t, []string{"06:00 oven v=1.5", "12:15 oven v=2.5", "2025-03-15 00:00 oven v=3.5"}, readings)

	joined := Options{TimeColumns: []string{"date+time"}}
	require.Equal(t, []string{"00:25 oven v=1.5"}, readAnswering(t, lines("date,time,v", "@,00.25,1.5"), "", joined))
	_, _, err := readAll(lines("date,time,v", "@,7.25,1.5", "@,7.5,2.5"), joined)
	require.ErrorContains(t, err, "line 3")
}
