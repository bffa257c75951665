package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// commitSeries stores a value every step from start, as events of one reading.
func (r *rig) commitSeries(device, resource, valueType string, start time.Time, step time.Duration, values ...string) {
	r.T.Helper()
	events := make([]*event.Event, len(values))
	for i, value := range values {
		origin := start.Add(time.Duration(i) * step).UnixNano()
		events[i] = &event.Event{ID: fmt.Sprint(resource, i), Device: device, Profile: "p", Source: resource, Origin: origin, Readings: []event.Reading{
			{Origin: origin, Resource: resource, Type: valueType, Units: "u", Value: value},
		}}
	}
	_, err := r.store.Commit(events)
	require.NoError(r.T, err)
}

// member returns one member of an answer, as it was sent.
func (r *rig) member(path, name string) string {
	r.T.Helper()
	var reply map[string]json.RawMessage
	r.Get(path, &reply)
	return string(reply[name])
}

var epochNoon = time.Unix(12*3600, 0)

func TestSeriesDevicesAndLatest(t *testing.T) {
	r := newRig(t)
	for _, path := range [][2]string{{"series/all", "series"}, {"device/all", "devices"}, {"reading/latest", "readings"}, {"aggregate?points=9", "series"}} {
		require.Equal(t, "[]", r.member(path[0], path[1]))
	}
	then := time.Unix(1_700_000_000, 0)
	r.commitSeries("Oven ns=2;s=1", "炉温", "Float64", then, time.Second, "1", "2.50")
	r.commitSeries("Oven ns=2;s=1", "door", "Bool", then, time.Second, "true")
	r.commitSeries("meter", "kW", "Int64", time.Now().Add(-3*time.Minute), time.Minute, "1", "2", "3")

	require.JSONEq(t, `[{"deviceName":"Oven ns=2;s=1","resourceName":"炉温","valueType":"Float64","units":"u","count":2,
		"first":1700000000000000000,"last":1700000001000000000,"sampling":"on-change","interval":0}]`, r.member("series/all?offset=1&limit=1", "series"))
	require.Equal(t, "3", r.member("series/all?limit=1", "totalCount"))
	require.Equal(t, `"2"`, r.member("reading/latest?limit=1&cursor=1", "next"))
	require.Empty(t, r.member("reading/latest?limit=1&cursor=2", "next"))
	require.Equal(t, "1", r.member("series/all?search=oven+DO", "totalCount"))
	require.Equal(t, "1", r.member("series/all?start=-1h", "totalCount"))
	require.JSONEq(t, `[{"name":"Oven ns=2;s=1","lastSeen":1700000001000000000,"online":false,"interval":1000000000,"count":3}]`,
		r.member("device/all?online=false", "devices"))
	require.Contains(t, r.member("device/all?search=MET", "devices"), `"online":true,"interval":60000000000`)
	require.Equal(t, "4", r.member("reading?resource=door&resource=kW", "totalCount"))
	require.Equal(t, "3", r.member("reading?start=-1h", "totalCount"))
	require.Contains(t, r.member("reading?device=Oven+ns=2;s=1&limit=1", "readings"), `"value":"2.50"`)
	latest := "reading/latest?device=Oven+ns=2;s=1&resource=" + url.QueryEscape("炉温")
	require.Contains(t, r.member(latest, "readings"), `"value":"2.50"`)
	require.Contains(t, r.member(latest+"&numeric=true&end=1700000000999999999", "readings"), `"value":1}`)
}

func TestAggregateAnswers(t *testing.T) {
	r := newRig(t)
	r.commitSeries("a", "kW", "Float64", epochNoon, 30*time.Minute, "2", "4", "NaN", "NaN", "6")
	r.commitSeries("b", "kW", "Float64", epochNoon, time.Hour, "1", "1", "1")
	r.commitSeries("a", "n", "Uint64", epochNoon, time.Second, "18446744073709551615", "18446744073709551614")
	r.commitSeries("c", "A", "Float64", time.Unix(1, 0), 0, "100") // from a clock that was never set
	r.commitSeries("c", "A", "Float64", time.Unix(1_700_000_000, 0), time.Hour, "2", "3")
	require.Contains(t, r.member("aggregate?device=c&func=integral", "series"), `"integral":[2]`)
	const kW = `"resourceName":"kW","valueType":"Float64","units":"u","skippedCount":2,`
	const nan = `"gapCount":1,"gaps":[{"start":46800000000000,"end":50400000000000}],`
	for query, want := range map[string]string{
		"device=a&resource=kW&interval=1h&func=avg,MAX&func=avg": `"deviceName":"a",` + kW + `"time":[43200000000000,50400000000000],"avg":[3,6],"max":[4,6]`,
		"device=a&resource=kW&interval=1h&func=min,skipped": `"deviceName":"a",` + kW +
			`"time":[43200000000000,46800000000000,50400000000000],"min":[2,null,6],"skipped":[0,2,0]`,
		"resource=kW&combine=true&func=integral,p50":                                 `"deviceCount":2,` + kW + nan + `"time":[43200000000000],"integral":[5],"p50":[1]`,
		"resource=kW&device=a&func=integral&between=linear&maxGap=1h&per=1m&start=5": `"deviceName":"a",` + kW + nan + `"time":[5],"integral":[210]`,
		"resource=kW&device=a&interval=1mo&timezone=Asia/Tokyo&func=count":           `"deviceName":"a",` + kW + `"time":[-32400000000000],"count":[3]`,
		"resource=kW&device=a&interval=1w&shift=6h&func=count":                       `"deviceName":"a",` + kW + `"time":[-237600000000000],"count":[3]`,
		"resource=n&func=sum,p1": `"deviceName":"a","resourceName":"n","valueType":"Uint64","units":"u","skippedCount":0,` +
			`"time":[43200000000000],"sum":[36893488147419103229],"p1":[18446744073709551614]`,
	} {
		require.Equal(t, "[{"+want+"}]", r.member("aggregate?"+query, "series"), query)
	}
}

func TestChartKeepsSpikesAndGaps(t *testing.T) {
	r := newRig(t)
	values := make([]string, 20_000)
	for i := range values {
		values[i] = strconv.Itoa(i % 7)
	}
	values[777], values[12_345] = "900", "oops"
	r.commitSeries("a", "t", "Int32", epochNoon, time.Second, values...)
	r.commitSeries("a", "t", "Int32", epochNoon.Add(30_000*time.Second), time.Second, "-5", "1")
	var reply struct {
		Series []struct {
			Time, Min, Max, Skipped []int64
			Gaps                    []event.Span
		}
	}
	r.Get("aggregate?points=100", &reply)
	chart := reply.Series[0]
	require.InDelta(t, 67, len(chart.Time), 2)
	require.Contains(t, chart.Max, int64(900))
	require.Contains(t, chart.Min, int64(-5))
	require.Contains(t, chart.Skipped, int64(1))
	require.Equal(t, []event.Span{{Start: epochNoon.UnixNano() + 19_999e9, End: epochNoon.UnixNano() + 30_000e9}}, chart.Gaps)

	r.Get(fmt.Sprintf("aggregate?points=100&start=%d&end=%d", epochNoon.UnixNano()+776e9, epochNoon.UnixNano()+778e9), &reply)
	require.Equal(t, []int64{6, 900, 1}, reply.Series[0].Max)
	require.Equal(t, epochNoon.UnixNano()+777e9, reply.Series[0].Time[1])
	require.Empty(t, reply.Series[0].Gaps)

	r.Get("aggregate?interval=1s&func=min,max,avg,sum,p5", &reply) // leaves in pieces
	require.Len(t, reply.Series[0].Max, 20_001)
}

func TestAggregateNamesWhatItRefuses(t *testing.T) {
	r := newRig(t)
	r.commitSeries("a", "t", "Int32", epochNoon, 48*time.Hour, "1", "2")
	for query, want := range map[string]string{
		"func=mean":                 `"mean" is not a function`,
		"func=p101":                 `"p101" is not a function`,
		"interval=5":                "interval must be a length of time",
		"interval=-1m":              "interval must be a length of time",
		"interval=1M":               "mo for months",
		"interval=0mo":              "1mo to 120mo",
		"interval=1d&timezone=Mars": "is not a time zone",
		"interval=1m&points=10":     "not both",
		"interval=1s&func=twavg":    "the limit is 100000",
	} {
		require.Contains(t, r.Call(http.MethodGet, "aggregate?"+query, "").Expect(http.StatusBadRequest).Message(), want)
	}
}

func TestOurOwnRoutesRefuseAnUnknownParameterAndCoreDatasDoNot(t *testing.T) {
	c := newRig(t)
	for _, path := range []string{"export", "series/all", "device/all", "reading/latest", "reading/states", "deadletter/all"} {
		require.Contains(t, c.Call(http.MethodGet, path+"?devcie=a", "").Expect(http.StatusBadRequest).Message(), `"devcie" is not a parameter`)
	}
	c.Call(http.MethodDelete, "deadletter/all?id=1", "").Expect(http.StatusBadRequest)
	c.Call(http.MethodGet, "reading/all?devcie=a", "").Expect(http.StatusOK)
}

func TestAggregateRefusesAMistypedParameterAndTakesAnOffset(t *testing.T) {
	r := newRig(t)
	r.importText("time,a\n2025-03-14T23:30:00Z,1\n")
	require.Contains(t, r.Call(http.MethodGet, "aggregate?combine=true&deviceName=oven", "").Expect(http.StatusBadRequest).Message(), `"deviceName" is not a parameter`)
	var answer struct{ Series []struct{ Time []int64 } }
	r.Get("aggregate?interval=1d&timezone=+01:00", &answer)
	require.Equal(t, []int64{1741993200e9}, answer.Series[0].Time, "23:00 UTC")
	require.Contains(t, r.download("timezone=-07:00"), "2025-03-14T16:30:00-07:00")
}
