package influx_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestWhatIsRefusedIsNamed(t *testing.T) {
	c, _ := serve(t, plant())
	for statement, want := range map[string]string{
		"DROP MEASUREMENT temp":                                                             "read-only InfluxQL: DROP MEASUREMENT temp",
		"CREATE USER u WITH PASSWORD 'secret'":                                              "WITH PASSWORD [REDACTED]",
		"SHOW SHARDS":                                                                       "SHOW SHARDS",
		"SELECT value INTO copy FROM temp":                                                  "SELECT INTO",
		"SELECT holt_winters(mean(value), 1, 2) FROM temp":                                  "holt_winters",
		"SELECT distinct(value), max(value) FROM temp":                                      "distinct cannot be combined",
		"SELECT top(value, 2), max(value) FROM temp":                                        "top cannot be combined",
		"SELECT sum(distinct(value)) FROM temp":                                             "sum of another function",
		"SELECT top(value, 0) FROM temp":                                                    "a number from 1 to 10000",
		"SELECT top(value, site, 3) FROM temp":                                              "only by device",
		"SELECT top(value, 2) FROM state":                                                   "state holds text",
		"SELECT x FROM (SELECT value FROM temp)":                                            "the subquery has no column x",
		"SELECT * FROM (SELECT * FROM (SELECT * FROM temp))":                                "a subquery within a subquery",
		"SELECT * FROM temp, (SELECT * FROM temp)":                                          "a subquery beside a measurement",
		"SELECT * FROM (SELECT * FROM temp)" + strings.Repeat(", (SELECT * FROM temp)", 32): "more than 32 subqueries",
		"SELECT twavg(value) FROM (SELECT value FROM temp)":                                 "put it in the subquery",
		"SELECT mean FROM (SELECT mean(value) FROM temp) WHERE device = 'a'":                "the subquery has no column device",
		"SELECT value FROM temp WHERE celsius > 5":                                          "celsius would be an event tag",
		"SHOW SERIES WHERE site = 'leeds'":                                                  "the event tag site in SHOW",
		"SELECT celsius FROM temp":                                                          "there is no field celsius",
		"SELECT mean(value), value FROM temp":                                               "mixing aggregate and non-aggregate",
		"SELECT value FROM temp GROUP BY time(1m)":                                          "requires at least one aggregate",
		"SELECT mean(value) FROM temp GROUP BY time(0s)":                                    "a duration above 0",
		"SELECT derivative(mean(value)) FROM temp":                                          "requires a GROUP BY interval",
		"SELECT mean(value) FROM state":                                                     "state holds text",
		"SELECT value FROM other.autogen.temp":                                              "database not found: other",
		"SELECT value FROM weekly.temp":                                                     "retention policy not found: weekly",
		"SELECT value FROM temp WHERE time < 5 OR time > 9":                                 "OR between times",
		"SELECT mean(value) FROM temp WHERE $days GROUP BY time(1s)":                        "the limit is 100000",
		"SELECT mean(value) FROM temp GROUP BY time(1m)":                                    "the limit is 100000",
		"SELECT value" + strings.Repeat(", value", 32) + " FROM temp":                       "more than 32 terms",
		"SELECT value FROM":                                                                 "error parsing query: found EOF",
		"":                                                                                  `missing required parameter \"q\"`,
		"SELECT " + strings.Repeat("(", 3000) + "value FROM temp":                           "more than 2000 parentheses",
		"SELECT " + strings.Repeat("1+", 6000) + "value FROM temp":                          "more than 10000 terms",
		"SELECT " + strings.Repeat(" ", 300_000) + "value FROM temp":                        "over the limit",
		strings.Repeat("SHOW DATABASES;", 101):                                              "100 statements",
	} {
		require.Contains(t, string(ask(c, statement, "ms").Body), want)
	}
	require.Contains(t, string(ask(c, "SHOW DATABASES", "days").Expect(http.StatusBadRequest).Body), "epoch must be")
	require.Contains(t, string(c.Call(http.MethodGet, "/query?db=x&q=SHOW+SERIES", "").Body), "database not found: x")
}

func TestBeyondWhatInfluxDBHolds(t *testing.T) {
	var events []*event.Event
	for i, value := range []string{"18446744073709551615", "oops", "5", "7"} {
		at := int64(i+1) * 1e9
		events = append(events, &event.Event{ID: "e", Device: `a"b`, Origin: at, Readings: []event.Reading{
			{Origin: at, Resource: "n", Type: "Uint64", Value: value},
			{Origin: at, Resource: "on", Type: "Bool", Value: fmt.Sprint(i == 0)},
			{Origin: at, Resource: "text", Type: "String", Value: value},
		}})
	}
	events[3].Readings[0].Flag("doubt")
	c, _ := serve(t, events)
	for statement, want := range map[string]string{
		`SELECT value FROM n`:                           `[[1,18446744073709551615],[3,5]]`,
		`SELECT last(value), device FROM n`:             `[[3,5,"a\"b"]]`,
		`SELECT increase(value) FROM n`:                 `[[0,6]]`, // a wrap
		`SELECT mean(value), twavg(value) FROM "on"`:    `[[0,0.25,0.3333333333333333]]`,
		`SELECT last(value) FROM /./ WHERE time < 2s`:   `[[1,true]]},{"name":"text","columns":["time","last"],"values":[[1,"18446744073709551615"]]`,
		`SELECT count(value) FROM n WHERE device = $my`: `[[0,2]]`,
	} {
		values := url.Values{"q": {statement}, "epoch": {"s"}, "params": {`{"my":"a\"b"}`}}
		require.Contains(t, string(c.Call(http.MethodGet, "/query?"+values.Encode(), "").Body), `"values":`+want+"}]", statement)
	}
}
