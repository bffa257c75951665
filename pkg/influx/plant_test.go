package influx_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var ranges = strings.NewReplacer(
	"$hours", "time >= 1635501800000ms and time <= 1635512400000ms",
	"$days", "time >= 1635500000000ms and time <= 1635730000000ms",
)

// plant makes three days of three devices, with outages and counter resets. Part of it comes late.
func plant() (events []*event.Event) {
	r := storetest.NewRandom(7, 0)
	for _, device := range []string{"oven-1", "oven 2", "炉温"} {
		at, energy := time.Date(2021, 10, 29, 6, 0, 0, 0, time.UTC).UnixNano(), 0
		for i := range 1500 {
			if at += 1 + r.Int64N(330e9); i%400 == 399 {
				at += 5 * 3600e9
			}
			if energy += 1 + r.IntN(500); i == 1000 {
				energy = 3
			}
			e := &event.Event{ID: strconv.Itoa(i), Device: device, Source: "all", Origin: at}
			add := func(resource, valueType string, value any) {
				e.Readings = append(e.Readings, event.Reading{Origin: at, Resource: resource, Type: valueType, Value: fmt.Sprint(value)})
			}
			add("temp", "Float64", float64(r.IntN(90_000)-10_000)/1000)
			add("energy", "Int64", energy)
			add("door", "Bool", r.IntN(4) == 0)
			add("state", "String", storetest.Pick(r, "run", "stop", "standby"))
			if device != "oven 2" {
				add("power", "Float32", float64(r.IntN(400))/8)
				add("pm2.5 in/out", "Int16", r.IntN(90))
			}
			events = append(events, e)
		}
	}
	return slices.Concat(events[300:], events[:300], polledFlow(r))
}

// polledFlow makes a series with no fault: it is read every three minutes, give or take a second.
func polledFlow(r *storetest.Random) (events []*event.Event) {
	flow := recording{device: "oven-1", resource: "flow", valueType: "Float64"}
	start := time.Duration(time.Date(2021, 10, 29, 6, 0, 20, 0, time.UTC).UnixNano())
	for i := range 1500 {
		at := start + time.Duration(i)*3*time.Minute + time.Duration(r.Int64N(1e9))
		events = append(events, flow.at(at, float64(r.IntN(400))/8))
	}
	return events
}

// serve returns the API over a store that holds the events.
func serve(t testing.TB, events []*event.Event) (apitest.Client, *store.Store) {
	s := storetest.Open(t)
	_, err := s.Commit(events)
	require.NoError(t, err)
	require.NoError(t, s.Settle())
	return serveEngine(t, query.New(s)), s
}

func serveEngine(t testing.TB, engine *query.Engine) apitest.Client {
	handler := api.New(api.Settings{MaxResultCount: 1024}, api.Services{Query: engine}, logger.NewMockClient())
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return apitest.Client{T: t, URL: server.URL}
}

// ask sends a statement as Grafana does.
func ask(c apitest.Client, statement, epoch string) apitest.Reply {
	c.T.Helper()
	request := c.Request(http.MethodPost, "/query?db=edgex&epoch="+epoch, strings.NewReader(url.Values{"q": {ranges.Replace(statement)}}.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return c.Do(request)
}
