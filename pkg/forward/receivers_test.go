package forward_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// point is a number as a target has it.
type point struct {
	device, resource string
	origin           int64
	value            float64
}

func pointsOf(events []*event.Event) (points []point) {
	for _, e := range events {
		for _, r := range e.Readings {
			if n, ok := r.Number(); ok {
				points = append(points, point{e.Device, r.Resource, r.Origin, n.Float64()})
			}
		}
	}
	return points
}

// receiver is a real target.
type receiver struct {
	*testserver.Server
	kind string
	url  string // with ADDRESS for the host and port
	// points returns what the target holds of one gateway.
	points func(t *testing.T, gateway string) []point
	// keepsResends says that a resend may add copies, and keepsVersions that a changed bucket is there beside the old one.
	keepsResends, keepsVersions bool
}

var receivers = map[string]func(*testing.T) *receiver{
	"VictoriaMetrics": startVictoriaMetrics,
	"InfluxDB":        startInfluxDB,
	"PostgreSQL":      func(t *testing.T) *receiver { return startPostgres(t, nil) },
	"Mosquitto":       func(t *testing.T) *receiver { return startMosquitto(t) },
	"historian":       startHistorian,
}

func (v *receiver) at(address string) forward.Settings {
	return forward.Settings{Type: v.kind, URL: strings.Replace(v.url, "ADDRESS", address, 1)}
}

func (v *receiver) settings() forward.Settings { return v.at(v.Addr()) }

// requireHolds waits until the target has these points of the gateway, and no other.
func (v *receiver) requireHolds(t *testing.T, gateway string, want []point) {
	t.Helper()
	order := func(a, b point) int {
		return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.resource, b.resource), cmp.Compare(a.origin, b.origin), cmp.Compare(a.value, b.value))
	}
	want = slices.SortedFunc(slices.Values(want), order)
	e2e.Await(t, func() error {
		got := v.points(t, gateway)
		if slices.SortFunc(got, order); v.keepsResends {
			got = slices.Compact(got)
		}
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				return fmt.Errorf("the target has %d points of %d, and %#v in place of %#v", len(got), len(want), got[i], want[i])
			}
		}
		if len(got) != len(want) {
			return fmt.Errorf("the target has %d points, and should have %d", len(got), len(want))
		}
		return nil
	})
}

func startVictoriaMetrics(t *testing.T) *receiver {
	s := testserver.Start(t, testserver.VictoriaMetrics("", "-search.disableCache"))
	points := func(t *testing.T, gateway string) (points []point) {
		require.NoError(t, s.CallJSON(http.MethodGet, "/internal/force_flush", "", nil, nil))
		response, err := http.Get("http://" + s.Addr() + "/api/v1/export?match[]=" + url.QueryEscape(fmt.Sprintf("{gateway=%q}", gateway)))
		require.NoError(t, err)
		defer response.Body.Close()
		for decoder := json.NewDecoder(response.Body); ; {
			var series struct {
				Metric     map[string]string
				Values     []float64
				Timestamps []int64
			}
			err := decoder.Decode(&series)
			if err == io.EOF {
				return points
			}
			require.NoError(t, err)
			if resource, ok := strings.CutSuffix(series.Metric["__name__"], "_value"); ok {
				for i, value := range series.Values {
					points = append(points, point{series.Metric["device"], resource, series.Timestamps[i] * 1e6, value})
				}
			}
		}
	}
	return &receiver{Server: s, kind: forward.Influx, url: "http://ADDRESS", points: points, keepsResends: true, keepsVersions: true}
}

type influxSeries struct {
	Name   string
	Tags   map[string]string
	Values [][]json.RawMessage
}

func askInflux(t *testing.T, s *testserver.Server, q string) []influxSeries {
	var reply struct {
		Results []struct {
			Series []influxSeries
			Error  string
		}
	}
	require.NoError(t, s.CallJSON(http.MethodPost, "/query?db=edgex&epoch=ns&q="+url.QueryEscape(q), "", nil, &reply))
	require.Empty(t, reply.Results[0].Error)
	return reply.Results[0].Series
}

func parsePoint(t *testing.T, device, resource, origin, value string) point {
	at, err := strconv.ParseInt(origin, 10, 64)
	require.NoError(t, err)
	number, err := strconv.ParseFloat(value, 64)
	require.NoError(t, err)
	return point{device, resource, at, number}
}

func startInfluxDB(t *testing.T) *receiver {
	s := testserver.Start(t, testserver.InfluxDB(""))
	askInflux(t, s, "CREATE DATABASE edgex")
	return &receiver{Server: s, kind: forward.Influx, url: "http://ADDRESS/write?db=edgex", points: func(t *testing.T, gateway string) (points []point) {
		for _, series := range askInflux(t, s, "SELECT value FROM /.*/ WHERE gateway = '"+gateway+"' GROUP BY device") {
			for _, row := range series.Values {
				points = append(points, parsePoint(t, series.Tags["device"], series.Name, string(row[0]), string(row[1])))
			}
		}
		return points
	}}
}

func sql(t *testing.T, s *testserver.Server, statements string) [][]string {
	t.Helper()
	rows, err := s.SQL(statements)
	require.NoError(t, err)
	return rows
}

func startPostgres(t *testing.T, cert *testserver.Certificate) *receiver {
	s := testserver.Start(t, testserver.Postgres(cert))
	points := func(t *testing.T, gateway string) (points []point) {
		for _, row := range sql(t, s, "SELECT device, resource, origin, value FROM readings WHERE value IS NOT NULL AND gateway = '"+gateway+"'") {
			points = append(points, parsePoint(t, row[0], row[1], row[2], row[3]))
		}
		return points
	}
	return &receiver{Server: s, kind: forward.Postgres, url: "postgres://postgres:" + testserver.PostgresPassword + "@ADDRESS/postgres", points: points}
}

// taggedWith picks the events of a gateway.
func taggedWith(t *testing.T, gateway string, texts []string) (events []*event.Event) {
	for _, text := range texts {
		if strings.Contains(text, `"historianGateway":"`+gateway+`"`) {
			e, err := wire.Decode([]byte(text))
			require.NoError(t, err)
			events = append(events, e)
		}
	}
	return events
}

// startMosquitto also starts a subscriber whose session outlasts the broker's restarts.
func startMosquitto(t *testing.T, lines ...string) *receiver {
	s := testserver.Start(t, testserver.Mosquitto(append(lines, testserver.MosquittoDurable...)...))
	client, err := bus.New(bus.Settings{Type: bus.MQTT, Host: testserver.Host, Port: s.Port, Optional: map[string]string{"ClientId": "cloud"}}, nil, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(client.Close)
	var mu sync.Mutex
	var payloads []string
	// A name that became several levels would not match.
	require.NoError(t, client.Start([]string{"edgex/events/historian/+/+/+/+"}, func(m bus.Message) {
		mu.Lock()
		defer mu.Unlock()
		payloads = append(payloads, string(m.Payload))
		client.Ack(m.Receipt)
	}))
	require.NoError(t, client.WaitConnected(t.Context()))
	return &receiver{Server: s, kind: forward.MQTT, url: "mqtt://ADDRESS", keepsResends: true, keepsVersions: true, points: func(t *testing.T, gateway string) []point {
		mu.Lock()
		heard := slices.Clone(payloads)
		mu.Unlock()
		return pointsOf(taggedWith(t, gateway, heard))
	}}
}

func startHistorian(t *testing.T) *receiver {
	s := e2e.Start(t)
	return &receiver{Server: s.Server, kind: forward.EdgeX, url: "http://ADDRESS", keepsVersions: true, points: func(t *testing.T, gateway string) []point {
		s.T = t
		return pointsOf(taggedWith(t, gateway, s.Events()))
	}}
}
