package api_test

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	clients "github.com/edgexfoundry/go-mod-core-contracts/v3/clients/http"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// sample is an event of the device "pump" with a reading of "r" for each value.
func sample(origin int64, valueType string, values ...string) *event.Event {
	e := &event.Event{ID: uuid.NewString(), Device: "pump", Profile: "p", Source: "s", Origin: origin}
	for _, value := range values {
		e.Readings = append(e.Readings, event.Reading{Origin: origin, Resource: "r", Type: valueType, Value: value})
	}
	return e
}

func TestStatusCodes(t *testing.T) {
	r := newRig(t)
	for origin := range int64(3) {
		r.post(sample(origin+1, "Int32", "1")).Expect(http.StatusCreated)
	}
	const named = "GET reading/device/name/pump/start/1/end/3 "
	for request, status := range map[string]int{
		"GET event/all?limit=&unknown=1":                    200,
		"GET event/all?limit=1024":                          200,
		"GET event/all?limit=1025":                          400,
		"GET event/all?limit=-2":                            400,
		"GET event/all?limit=many":                          400,
		"GET event/all?offset=3":                            200,
		"GET event/all?offset=4":                            416,
		"GET event/all?offset=9223372036854775807":          416,
		"GET event/all?offset=-2":                           400,
		"GET event/all?offset=x":                            400,
		"GET event/all?order=ASC":                           200,
		"GET event/all?order=up":                            400,
		"GET event/all?cursor=nonsense":                     400,
		"GET event/all?numeric=maybe":                       400,
		"GET event/start/2/end/2":                           200,
		"GET event/start/-5/end/2":                          200,
		"GET event/start/3/end/2":                           400,
		"GET event/start/x/end/2":                           400,
		"GET event/start/1/end/2025-01-01T00:00:00Z":        400,
		"GET event/start/1/end/9223372036854775808":         400,
		"GET event/device/name/unknown":                     200,
		"GET event/device/name/unknown?offset=1":            416,
		"GET event/id/7":                                    400,
		"GET event/id/" + uuid.NewString():                  404,
		"DELETE event/id/7":                                 400,
		"DELETE event/id/" + uuid.NewString():               404,
		"DELETE event/device/name/unknown":                  202,
		"DELETE event/age/9223372036854775807":              202,
		"DELETE event/age/old":                              400,
		"DELETE event/all":                                  405,
		"GET event/all/":                                    404,
		"GET reading/all?aggregateFunc=min":                 200,
		"GET reading/all?aggregateFunc=MIN&offset=5":        200,
		"GET reading/all?aggregateFunc=MEDIAN":              400,
		named + `{"resourceNames":[]}`:                      200,
		named + `null`:                                      200,
		named + `{"resourceNames":"r"}`:                     400,
		named + `{"resourceNames":`:                         400,
		named + `"` + strings.Repeat("x", 1<<20) + `"`:      413,
		"POST event/test/p/pump/s " + `{"event":{"id":"1",`: 400,
		"POST event/test/p/pump/s":                          400,
	} {
		parts := strings.SplitN(request+" ", " ", 3)
		require.Equal(t, status, r.Call(parts[0], parts[1], parts[2]).Status, "%.100s", request)
	}
	require.Equal(t, 3, r.count("event/count"))
}

func TestAnswersAsCoreDataWritesThem(t *testing.T) {
	r := newRig(t)
	e := sample(1700000000123456789, "int32", "21")
	r.post(e).Expect(http.StatusCreated)
	const reading = `{"origin":1700000000123456789,"deviceName":"pump","resourceName":"r","profileName":"p","valueType":"Int32","value":"21"}`
	whole := `{"apiVersion":"v3","id":"` + e.ID + `","deviceName":"pump","profileName":"p","sourceName":"s","origin":1700000000123456789,"readings":[` + reading + `]}`
	for path, members := range map[string]string{
		"event/count":              `"Count":1`,
		"event/id/" + e.ID:         `"event":` + whole,
		"event/all":                `"totalCount":1,"events":[` + whole + `]`,
		"reading/all?offset=-1":    `"totalCount":0,"readings":[` + reading + `]`,
		"reading/all?limit=0":      `"totalCount":1,"readings":[]`,
		"reading/all?numeric=true": `"totalCount":1,"readings":[` + strings.Replace(reading, `"21"`, `21`, 1) + `]`,
		"reading/device/name/Pump": `"totalCount":0,"readings":[]`,
	} {
		request := r.Request(http.MethodGet, path, nil)
		request.Header.Set("X-Correlation-ID", "trace-1")
		reply := r.Do(request)
		require.Equal(t, `{"apiVersion":"v3","statusCode":200,`+members+`}`, string(reply.Body))
		require.Equal(t, "trace-1", reply.Header.Get("X-Correlation-ID"))
	}
}

func TestLimitBoundsRowsAndNotTheirReadings(t *testing.T) {
	r := newRig(t)
	r.post(sample(1, "Int8", slices.Repeat([]string{"1"}, 1100)...)).Expect(http.StatusCreated)
	var page struct {
		Readings []any
		Events   []struct{ Readings []any }
	}
	r.Get("reading/all", &page)
	require.Len(t, page.Readings, 20)
	r.Get("reading/all?limit=-1", &page)
	require.Len(t, page.Readings, 1024)
	r.Get("event/all", &page)
	require.Len(t, page.Events[0].Readings, 1100)
}

func TestAggregateValuesAndTypes(t *testing.T) {
	const most = "18446744073709551615"
	for _, c := range []struct{ valueType, values, function, want string }{
		{"Int32", "1 2", "AVG", `"Float64","value":1.5`},
		{"Int32", "-1 2", "MIN", `"Int64","value":-1`},
		{"Int32", "1 2", "COUNT", `"Uint64","value":2`},
		{"Uint8", "1 2", "SUM", `"Uint64","value":3`},
		{"Uint64", most + " 2", "MAX", `"Uint64","value":` + most},
		{"Uint64", most + " 2", "SUM", `"Float64","value":18446744073709551617`},
		{"Float32", "1.5 NaN", "MAX", `"Float64","value":1.5`},
		{"Float64", "1e308 1e308", "SUM", `"Float64","value":null`},
		{"Bool", "true false", "AVG", `"Float64","value":0.5`},
		{"String", "1", "MAX", `"String","value":null`},
	} {
		r := newRig(t)
		r.post(sample(1, c.valueType, strings.Fields(c.values)...)).Expect(http.StatusCreated)
		require.Equal(t,
			`{"apiVersion":"v3","statusCode":200,"aggregateFunc":"`+c.function+`","readings":[{"deviceName":"pump","resourceName":"r","profileName":"p","valueType":`+c.want+`}]}`,
			string(r.Call(http.MethodGet, "reading/all?aggregateFunc="+c.function, "").Body))
	}
}

func TestDeleteByAge(t *testing.T) {
	r := newRig(t)
	for _, shift := range []time.Duration{-2 * time.Hour, -time.Minute, time.Hour} {
		r.post(sample(time.Now().Add(shift).UnixNano(), "Int8", "1")).Expect(http.StatusCreated)
	}
	for _, c := range []struct{ age, left int64 }{{math.MaxInt64, 3}, {int64(time.Hour), 2}, {-1, 1}} {
		r.Call(http.MethodDelete, fmt.Sprint("event/age/", c.age), "").Expect(http.StatusAccepted)
		require.EqualValues(t, c.left, r.count("reading/count"))
	}
}

func TestDeleteByAgeReadsOriginsInTheirOwnUnit(t *testing.T) {
	r := newRig(t)
	for _, at := range []time.Time{time.Now().Add(-2 * time.Hour), time.Now().Add(-time.Minute)} {
		for _, origin := range []int64{at.Unix(), at.UnixMilli(), at.UnixMicro(), at.UnixNano()} {
			r.post(sample(origin, "Int8", "1")).Expect(http.StatusCreated)
		}
	}
	for _, c := range []struct {
		age  time.Duration
		left int
	}{{3 * time.Hour, 8}, {time.Hour, 4}, {0, 0}} {
		r.Call(http.MethodDelete, fmt.Sprint("event/age/", int64(c.age)), "").Expect(http.StatusAccepted)
		require.Equal(t, c.left, r.count("event/count"))
	}
}

func TestLastNameMayHoldPlainSlashes(t *testing.T) {
	r := newRig(t)
	e := sample(1, "Int8", "1")
	e.Device, e.Readings[0].Resource = "hall/pump", "Line/1"
	r.post(e).Expect(http.StatusCreated)
	for _, path := range []string{"device/name/hall/pump", "resourceName/Line/1", "device/name/hall%2Fpump/resourceName/Line/1"} {
		var page struct{ TotalCount int }
		r.Get("reading/"+path, &page)
		require.Equal(t, 1, page.TotalCount, path)
	}
	_, err := clients.NewEventClient(r.URL, nil, true).DeleteByDeviceName(t.Context(), e.Device)
	require.NoError(t, err)
	require.Zero(t, r.count("event/count"))
}
