package importer

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTablesUnderDifferentTitlesAreNotJoined(t *testing.T) {
	const header, early, late = "time,v", "@ 08:00,1.5", "@ 09:00,80.5"
	for name, c := range map[string]struct{ text, first, second string }{
		"lone titles":  {lines("Kitchen", header, early, "", "Garage", header, late), "Kitchen", "Garage"},
		"remarks":      {lines("# Meter 1", header, early, "# Meter 2", header, late), "Meter 1", "Meter 2"},
		"one header":   {lines("Meter 1", header, early, "Meter 2", late), "Meter 1", "Meter 2"},
		"below header": {lines(header, "Kitchen", early, "Garage", late), "Kitchen", "Garage"},
		"with months":  {lines("Oven 1 March", header, early, "Oven 2 March", header, late), "Oven 1", "Oven 2"},
		"one of several": {
			lines("Report", "Serial,111", header, early, "End of data", "Report", "Serial,222", header, late),
			"Serial 111", "Serial 222",
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{"08:00 " + c.first + " v=1.5", "09:00 " + c.second + " v=80.5"}
			require.Equal(t, want, readAnswering(t, c.text, "--titles split", Options{}))
			require.Equal(t, want, readAnswering(t, c.text, "--titles split", Options{SkipBad: true}))

			var joined Options
			answer(t, &joined, Choice{Flag: "titles", Values: []string{"join"}})
			require.Equal(t, []string{"08:00 oven v=1.5", "09:00 oven v=80.5"}, readAnswering(t, c.text, "", joined))
		})
	}
	_, _, err := readAll(lines("time,gas", early, "@ 08:30,2.5", "time,water", late), Options{SkipBad: true})
	require.ErrorContains(t, err, "line 4 begins a table with other columns")
	_, _, err = readAll(lines("time,gas", early, "time,water", late, "@ 09:30,81.5"), Options{})
	require.ErrorContains(t, err, "line 3 begins a table with other columns")
}

func TestPastedExportsOfOneMeterNeedNoAnswer(t *testing.T) {
	for _, titles := range [][2]string{
		{"Meter 1", "Meter 1"},
		{"Meter 1", "End of data\nMeter 1"},
		{"Meter 1", ""},
		{"", "End of data"},
		{"Meter 1 December 2024", "Meter 1 January 2025"},
		{"Meter 1\nExported on 1 Mar 2025 9:00 AM", "Meter 1\nExported on 15 Apr 2025 1:30 PM"},
		{"Meter 1\nDate:,2025-04-01", "Meter 1\nDate:,2025-05-01"},
		{"Meter 1 (01.03.2025 - 13.03.2025) page 1 of 2", "Meter 1 (14.03.2025 - 31.03.2025) page 2 of 2"},
	} {
		text := lines(titles[0], "time,v", "@ 08:00,1.5", "# power cut", "@ 08:30,2.0", titles[1], "time,v",
			"@ 09:00,2.5")
		want := []string{"08:00 oven v=1.5", "08:30 oven v=2.0", "09:00 oven v=2.5"}
		require.Equal(t, want, readAnswering(t, text, "", Options{}), titles)
	}
}

func TestATwelveHourClockWithNoHalfOfDayIsNotReadAs24Hours(t *testing.T) {
	at := func(hours ...int) string {
		rows := []string{"time,v"}
		for i, hour := range hours {
			rows = append(rows, fmt.Sprintf("@ %02d:00,%d.5", hour, i))
		}
		return lines(rows...)
	}
	for _, hours := range [][]int{
		{12, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 1}, {12, 1, 2}, {10, 11, 12, 1}, {2, 1, 12, 11}, {7, 10, 1, 4},
	} {
		_, _, err := readAll(at(hours...), Options{SameTime: "keep"})
		require.ErrorContains(t, err, "12-hour clock with no AM or PM", hours)
	}
	require.Len(t, readAnswering(t, at(11, 12, 1), "--clock 24", Options{}), 3)
	for _, hours := range [][]int{{1, 2, 11, 12}, {12, 11, 2, 1}, {1, 12}, {11, 12, 1, 13}, {11, 12, 0, 1}} {
		require.Len(t, readAnswering(t, at(hours...), "", Options{}), len(hours))
	}
	stated := lines("time,v", "@ 11:00 AM,1.5", "@ 12:00 PM,2.5", "@ 1:00 AM,3.5")
	require.Len(t, readAnswering(t, stated, "", Options{}), 3)
}
