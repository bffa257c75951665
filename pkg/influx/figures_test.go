package influx_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/event"
)

// day0 is a midnight after 2000, before which a clock counts as unset. It is 1,600,041,600 seconds.
const day0 = 18519 * day

const day = 24 * time.Hour

// between is a condition on the time since day0.
func between(start, end time.Duration) string {
	return fmt.Sprintf(" WHERE time >= %d AND time < %d ", day0+start, day0+end)
}

func repeated(count int, value any) []any { return slices.Repeat([]any{value}, count) }

// dirtyPlant has series with the faults of real ones, over the six days from day0.
func dirtyPlant() []*event.Event {
	of := func(resource, valueType string) recording {
		return recording{device: "a", resource: resource, valueType: valueType}
	}
	heater, power, pump := of("heater", "Float64"), of("power", "Float64"), of("pump", "Bool")
	return slices.Concat(
		[]*event.Event{heater.at(day0, 0), heater.at(day0+10*time.Hour, 3), heater.at(day0+10*time.Hour+30*time.Minute, 0)},
		[]*event.Event{pump.at(day0, false), pump.at(day0+2*time.Hour, true)},
		power.every(day0, time.Hour, repeated(25, 100)...),
		power.every(day0+5*day, time.Hour, repeated(25, 100)...),
		of("glitching", "Float64").every(day0, time.Hour, 8400, 8400.5, 0, 8401, 8401.5),
		of("replaced", "Int32").every(day0, time.Hour, 9000, 9001, 3000, 3001),
		of("wrapping", "Uint16").every(day0, time.Hour, 65000, 65400, 264, 664),
		of("daily", "Int32").every(day0, day, 100, 110, 135, 140),
		of("wind", "Int32").every(day0, time.Hour, 350, 10, 355, 5),
		of("clean", "Int32").every(day0, time.Hour, 1, 2, 3, 4, 5),
	)
}

// valuesOf gives the second column of an answer's rows, for each of its series.
func valuesOf(c apitest.Client, statement string) string {
	c.T.Helper()
	got := outcomeOf(c, statement)
	require.Empty(c.T, got.err, statement)
	var lines []string
	for line := range strings.Lines(got.rows) {
		start := strings.Index(line, "[[")
		var rows [][2]*float64
		require.NoError(c.T, json.Unmarshal([]byte(line[start:]), &rows))
		var values []string
		for _, row := range rows {
			if row[1] == nil {
				values = append(values, "null")
			} else {
				values = append(values, fmt.Sprint(math.Round(*row[1]*1e6)/1e6+0))
			}
		}
		lines = append(lines, line[:start]+strings.Join(values, " "))
	}
	return strings.Join(lines, "; ")
}

func checkValues(c apitest.Client, valuesByStatement map[string]string) {
	c.T.Helper()
	for statement, want := range valuesByStatement {
		if got := valuesOf(c, statement); got != want {
			c.T.Errorf("%s\nwant %s\ngot  %s", statement, want, got)
		}
	}
}

func TestFiguresOfDirtySeries(t *testing.T) {
	c, _ := serve(t, dirtyPlant())
	firstDay, week := between(0, day), between(0, 6*day)
	checkValues(c, map[string]string{
		"SELECT integral(value, 1h) FROM heater":                                             "1.5",
		"SELECT integral(value, 1h) FROM heater" + firstDay:                                  "1.5",
		"SELECT integral(value, 1h) FROM heater" + between(615*time.Minute, 11*time.Hour):    "0.75",
		"SELECT integral(value, 1h) FROM heater" + between(605*time.Minute, 615*time.Minute): "0.5",
		"SELECT integral(value, 1h) FROM pump" + firstDay:                                    "22",
		"SELECT integral(value, 1h) FROM power":                                              "4800",
		"SELECT integral(value, 1h) FROM power" + between(2*day, 4*day):                      "",
		"SELECT coverage(value) FROM power" + week + "GROUP BY time(1d)":                     "1 0 0 0 0 1",
		// History that was only imported does not hold until now.
		"SELECT integral(value, 1h) FROM pump GROUP BY time(1d)":                                       "0",
		"SELECT twavg(value) * 24 FROM pump" + firstDay:                                                "22",
		"SELECT starts(value) FROM pump" + firstDay:                                                    "1",
		"SELECT at(value) FROM heater" + between(570*time.Minute, 11*time.Hour) + "GROUP BY time(30m)": "0 3 0",
		"SELECT increase(value) FROM glitching":                                                        "1.5",
		"SELECT increase(value) FROM wrapping":                                                         "1200",
		"SELECT increase(value) FROM replaced":                                                         "2",
		"SELECT resets(value) FROM replaced":                                                           "1",
		"SELECT increase(value) FROM daily" + between(0, 3*day) + "GROUP BY time(1d)":                  "10 25 5",
		"SELECT increase(value) FROM daily" + between(0, day) + "GROUP BY time(12h)":                   "5 5",
		"SELECT round(circavg(value)) % 360 FROM wind":                                                 "0",

		"SELECT integral(v, 1h) FROM (SELECT value AS v FROM heater)":                                   "1.5",
		"SELECT integral(v, 1h) FROM (SELECT value / 100 AS v FROM power)" + week + "GROUP BY time(1d)": "24 23",
	})
}

func TestMessagesSayWhatAnAnswerRestsOn(t *testing.T) {
	c, _ := serve(t, dirtyPlant())
	for statement, want := range map[string]string{
		"SELECT integral(value, 1h) FROM power":                            "gap",
		"SELECT twavg(value) FROM power GROUP BY device":                   "power of a",
		"SELECT integral(value, 1h) FROM power" + between(2*day, 4*day):    "gap",
		"SELECT integral(v, 1h) FROM (SELECT value AS v FROM power)":       "gap",
		"SELECT increase(value) FROM glitching":                            "glitch",
		"SELECT increase(value) FROM replaced":                             "reset",
		"SELECT sum(increase) FROM (SELECT increase(value) FROM replaced)": "reset",
	} {
		require.Contains(t, outcomeOf(c, statement).messages, want, statement)
	}
	require.Empty(t, outcomeOf(c, "SELECT increase(value), integral(value), twavg(value) FROM clean").messages)
	require.Empty(t, outcomeOf(c, "SELECT mean(value) FROM power").messages)
}

func TestFiguresAreThoseOfREST(t *testing.T) {
	c, _ := serve(t, dirtyPlant())
	start, end := 90*time.Minute, 6*day
	functions := []string{"twavg", "increase", "coverage", "resets", "starts", "circavg", "at", "integral"}
	compared := 0
	for _, resource := range []string{"heater", "pump", "power", "glitching", "replaced", "wrapping", "daily", "wind"} {
		for _, function := range functions {
			arguments := "value"
			if function == "integral" {
				if resource != "heater" && resource != "pump" {
					continue // REST holds a polled value, where InfluxQL draws a line to the next
				}
				arguments = "value, 1h"
			}
			var rest struct{ Series []map[string]json.RawMessage }
			path := fmt.Sprintf("aggregate?resource=%s&func=%s&interval=9h&start=%d&end=%d",
				resource, function, day0+start, day0+end-1)
			require.NoError(t, json.Unmarshal(c.Call(http.MethodGet, path, "").Expect(http.StatusOK).Body, &rest))
			want := map[int64]float64{}
			for _, series := range rest.Series {
				var times []int64
				var values []*float64
				require.NoError(t, json.Unmarshal(series["time"], &times))
				require.NoError(t, json.Unmarshal(series[function], &values))
				for i, value := range values {
					if value != nil {
						want[times[i]/1e9] = *value
					}
				}
			}

			statement := fmt.Sprintf("SELECT %s(%s) FROM %s%s GROUP BY time(9h) fill(none)",
				function, arguments, resource, between(start, end))
			got := map[int64]float64{}
			if answer := outcomeOf(c, statement); answer.rows != "" {
				var rows [][2]float64
				require.NoError(t, json.Unmarshal([]byte(answer.rows), &rows), statement)
				for _, row := range rows {
					got[int64(row[0])] = row[1]
				}
			}
			require.Equal(t, want, got, statement)
			compared += len(want)
		}
	}
	require.Greater(t, compared, 200)
}

func TestNoAnswerAddsAcrossUnits(t *testing.T) {
	meter := func(device, resource, units string) recording {
		return recording{device: device, resource: resource, valueType: "Int64", units: units}
	}
	c, _ := serve(t, slices.Concat(
		meter("a", "changed", "kWh").every(day0, time.Hour, 120, 121),
		meter("a", "changed", "Wh").every(day0+2*time.Hour, time.Hour, 122_000, 123_000),
		meter("a", "energy", "kWh").every(day0, time.Hour, 10, 12),
		meter("b", "energy", "Wh").every(day0+time.Minute, time.Hour, 50_000, 53_000),
		meter("a", "temp", "°C").every(day0, time.Hour, 20, 22),
		meter("b", "temp", "°F").every(day0, time.Hour, 70, 72),
	))
	checkValues(c, map[string]string{
		"SELECT increase(value) FROM changed":                                            "3",
		"SELECT mean(value) FROM changed" + between(0, 2*time.Hour):                      "120.5",
		"SELECT difference(value) FROM changed":                                          "1 1 1",
		"SELECT top(value, 2) FROM changed":                                              "122 123",
		"SELECT max(value) FROM (SELECT value FROM changed)":                             "123",
		"SELECT value FROM changed":                                                      "120 121 122000 123000",
		"SELECT increase(value) FROM energy":                                             "5",
		"SELECT increase(value) FROM energy GROUP BY device":                             "a 2; b 3000",
		"SELECT sum(increase) FROM (SELECT increase(value) FROM energy GROUP BY device)": "5",
		"SELECT sum(count) FROM (SELECT count(value) FROM energy GROUP BY device)":       "4",
		"SELECT mean(value) FROM temp":                                                   "°C 21; °F 71",
		"SELECT max(value) FROM temp":                                                    "°C 22; °F 72",
		"SELECT mode(value) FROM temp":                                                   "°C 20; °F 70",
		"SELECT difference(value) FROM temp":                                             "°C 2; °F 2",
		"SELECT count(value) FROM temp":                                                  "°C 2; °F 2",
		"SELECT mean(value) FROM temp GROUP BY device":                                   "a 21; b 71",
		"SELECT sum(mean) FROM (SELECT mean(value) FROM temp GROUP BY device)":           "°C 21; °F 71",
		"SELECT sum(last) FROM (SELECT last(value) FROM energy GROUP BY device)":         "65",
		"SELECT sum(last) FROM (SELECT last(value) FROM energy GROUP BY device fill(previous))" +
			between(3*time.Hour, 4*time.Hour) + "GROUP BY time(1h)": "65",
	})
	checkRows(c, map[string]string{"SELECT max(value), device FROM energy": `[[1600045260,53,"b"]]`})
	require.Contains(t, outcomeOf(c, "SELECT increase(value) FROM changed").messages, "in kWh")
	require.Empty(t, outcomeOf(c, "SELECT increase(value) FROM energy GROUP BY device").messages)
}
