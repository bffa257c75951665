package influx_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/influx"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// ownStatements are seeds whose answers InfluxDB does not share.
var ownStatements = []string{
	"SELECT twavg(value), increase(value), coverage(value), at(value) FROM /./ WHERE $hours GROUP BY time(10m), device",
	"SELECT resets(value), starts(value), circavg(value) FROM mixed WHERE $days GROUP BY time(1h) ORDER BY time DESC",
	"SELECT difference(last(value)), mode(value) FROM /./ WHERE $hours GROUP BY time(1m), device fill(previous)",
	"SELECT max(value), device FROM mixed WHERE site = 'leeds' OR value::integer > 3",
	"SELECT cumulative_sum(value) FROM mixed GROUP BY site, units LIMIT 5",
	"SELECT top(last, device, 2), * FROM (SELECT last(value) FROM /./ GROUP BY *) WHERE last > 0 SLIMIT 1",
	"SELECT integral(v), derivative(sum(v)) FROM (SELECT value AS v FROM mixed) WHERE $hours GROUP BY time(7m) fill(0)",
	"SELECT mean(*) FROM (SELECT distinct(value) FROM mixed), (SELECT bottom(value, 3) FROM /./) GROUP BY time(52w)",
}

// composed makes a statement of parts that each parse, which a fuzzer of bytes seldom does.
func composed(r *storetest.Random, nests bool) string {
	name, from := "value", storetest.Pick(r, "mixed", "state", "door", "flow", "/^[ms]/")
	if nests {
		name, from = storetest.Pick(r, "x", "x", "*", "device"), "("+composed(r, false)+")"
	}
	name += storetest.Pick(r, "", "", "", "", "::integer", "::float")
	term := func() string {
		aggregate := storetest.Pick(r, "%s", "%s", "mean(%s)", "last(%s)", "max(%s)", "count(%s)", "mode(%s)", "median(%s)",
			"distinct(%s)", "count(distinct(%s))", "top(%s, 2)", "bottom(%s, device, 2)", "percentile(%s, 5)",
			"integral(%s)", "increase(%s)", "at(%s)", "coverage(%s)")
		around := storetest.Pick(r, "%s", "%s", "%s", "%s", "%s * 2", "difference(%s)", "cumulative_sum(%s)")
		return fmt.Sprintf(around, fmt.Sprintf(aggregate, name))
	}
	return "SELECT " + term() + " AS x" + storetest.Pick(r, "", "", "", ", device", ", "+term()) + " FROM " + from +
		" WHERE " + storetest.Pick(r, "$hours", "$hours", "time < '2021-10-30'", "$hours AND device != 'a'") +
		storetest.Pick(r, "", "", "", "", " AND "+strings.Replace(name, "*", "x", 1)+" > 1", " AND site = 'leeds'") +
		storetest.Pick(r, "", " GROUP BY device", " GROUP BY time(17m)", " GROUP BY time(1h), *") +
		storetest.Pick(r, "", " fill(previous)", " fill(linear)", " fill(0)", " fill(none)") +
		storetest.Pick(r, "", "", " ORDER BY time DESC") + storetest.Pick(r, "", "", " LIMIT 3 OFFSET 1")
}

func FuzzAnswer(f *testing.F) {
	r := storetest.NewRandom(1, 0)
	for i := range 600 {
		f.Add(ranges.Replace(composed(r, i%2 == 0)))
	}
	for _, statement := range slices.Concat(statements(f), ownStatements) {
		f.Add(ranges.Replace(statement))
	}
	const start = 1635501000 * time.Second // shortly before $hours
	all := plant()
	_, s := serve(f, slices.Concat(all[:200], all[len(all)-1500:][:150],
		recording{"a", "mixed", "Int32", "kWh", `{"site":"leeds"}`}.every(start, 5*time.Minute, 1, 2, 3, 0, 5, "x", 7),
		recording{"a", "mixed", "String", "", ""}.every(start+time.Hour, time.Minute, "overflow"),
		recording{"b", "mixed", "Float64", "Wh", ""}.every(start, time.Hour, 1000, "NaN", 1e308, -1e308),
		recording{"c", "mixed", "Bool", "°C", ""}.every(start, time.Minute, true, false),
	))
	service := influx.New(query.New(s))
	keep := func(answer []byte) ([]byte, error) { return answer, nil }
	f.Fuzz(func(t *testing.T, statement string) {
		answer, err := service.Answer(t.Context(), influx.Request{Query: statement}, nil, keep)
		if err != nil {
			require.ErrorIs(t, err, influx.ErrBadRequest)
		} else {
			require.True(t, json.Valid(answer), "%.500s", answer)
		}
	})
}
