package forward_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// gateway is the built service, with a forwarder named cloud.
type gateway struct{ *e2e.Service }

func startGateway(t *testing.T, to forward.Settings, settings ...string) gateway {
	return gateway{e2e.Start(t, append(settings, "HISTORIAN_FORWARDERS_CLOUD_TYPE="+to.Type, "HISTORIAN_FORWARDERS_CLOUD_URL="+to.URL,
		"HISTORIAN_FORWARDING_GATEWAY=north", "HISTORIAN_FORWARDING_FLUSHINTERVAL=10ms", "HISTORIAN_FORWARDING_MAXRETRYINTERVAL=50ms")...)}
}

func (g gateway) store(events []*event.Event) {
	var lines []byte
	for _, e := range events {
		lines = append(wire.AppendEvent(lines, e, false), '\n')
	}
	g.Call(http.MethodPost, "import?restored=false", string(lines)).Expect(http.StatusOK)
}

func (g gateway) await(what string, done func(forward.Status) bool) forward.Status {
	g.T.Helper()
	var reply struct{ Forwarder forward.Status }
	e2e.Await(g.T, func() error {
		if g.Get("forwarder/name/cloud", &reply); !done(reply.Forwarder) {
			return fmt.Errorf("not %s: %+v", what, reply.Forwarder)
		}
		return nil
	})
	return reply.Forwarder
}

func (g gateway) awaitText(path, want string) {
	g.T.Helper()
	e2e.Await(g.T, func() error {
		if body := string(g.Call(http.MethodGet, path, "").Body); !strings.Contains(body, want) {
			return fmt.Errorf("%s lacks %s: %s", path, want, body)
		}
		return nil
	})
}

func allSent(s forward.Status) bool { return s.Backlog == 0 }

func TestRoutes(t *testing.T) {
	t.Parallel()
	target := newSink(t)
	g := startGateway(t, forward.Settings{Type: target.Type, URL: strings.Replace(target.URL, "//", "//me:hush1@", 1) + "/write?p=hush2"})
	act := func(action string, status int) { g.Call(http.MethodPost, "forwarder/name/"+action, "").Expect(status) }
	act("cloud/pause", http.StatusOK)
	g.store([]*event.Event{eventOf("oven", epoch, float("a", 1), event.Reading{Resource: "b", Type: "Float64", Value: "NaN"})})
	g.awaitText("/metrics", `historian_forwarder_backlog_events{forwarder="cloud"} 1`)
	act("cloud/resume", http.StatusOK)
	g.awaitText("forwarder/name/cloud/setaside", `"resourceName":"b"`)
	act("cloud/rewind?to=-1h", http.StatusOK)
	g.await("sent twice", func(s forward.Status) bool { return s.ReadingsSent == 2 })
	act("cloud/rewind", http.StatusBadRequest)
	act("cloud/rewind?to=soon", http.StatusBadRequest)
	act("other/pause", http.StatusNotFound)
	for _, path := range []string{"forwarder/all", "status", "/metrics", "config"} {
		body := string(g.Call(http.MethodGet, path, "").Expect(http.StatusOK).Body)
		require.Contains(t, body, "cloud")
		require.NotContains(t, body+g.Log(), "hush")
	}
}

func TestAgeWaitsForUnsentData(t *testing.T) {
	t.Parallel()
	v := startInfluxDB(t)
	v.Stop()
	g := startGateway(t, v.settings(), "HISTORIAN_RETENTION_MAXAGE=100ms", "HISTORIAN_RETENTION_INTERVAL=10ms", "HISTORIAN_ALERTS_BUILTIN_FORWARDERBEHIND_FOR=1ms")
	events := plant(0, 100)
	g.store(events)
	for range 2 {
		g.awaitText("status", `"waitingForForwarders":true`)
		g.awaitText("alert/all", "forwarder-behind")
		g.awaitText("/metrics", "connection refused")
		require.NoError(t, g.Restart())
	}
	require.Equal(t, 100, g.Count("event/count"))
	require.NoError(t, v.Start())
	g.awaitText("event/count", `"Count":0`)
	v.requireHolds(t, "north", pointsOf(events))
}

func TestTheQuotaLeavesAGapOnRecord(t *testing.T) {
	t.Parallel()
	v := startInfluxDB(t)
	g := startGateway(t, v.settings(), "HISTORIAN_RETENTION_MAXSIZE=64MiB")
	images, err := simulate.FindWorkload("images")
	require.NoError(t, err)
	var events []*event.Event
	store := func(count int) {
		for range count {
			n := int64(len(events))
			e := images.Event(n)
			e.Readings = append(e.Readings, event.Reading{Resource: "n", Type: "Int64", Value: fmt.Sprint(n), Origin: e.Origin})
			events = append(events, e)
		}
		g.store(events[len(events)-count:])
	}
	store(1)
	g.await("all sent", allSent)
	v.Stop()
	for len(events)*events[0].Size() < 76<<20 {
		store(32)
	}
	g.await("with a gap", func(s forward.Status) bool { return s.GapEvents > 0 })
	g.awaitText("alert/all", "forwarder-gap")
	g.Kill()
	require.NoError(t, g.Start())
	require.NoError(t, v.Start())

	s := g.await("all sent", allSent)
	require.NotEmpty(t, s.Gaps)
	require.EqualValues(t, 1, s.Gaps[0].After)
	require.WithinRange(t, s.Gaps[0].To, s.Gaps[0].From, time.Now())
	// A purge that is still due after the restart may make a second gap.
	stored := len(events)
	for _, gap := range slices.Backward(s.Gaps) {
		events = slices.Delete(events, int(gap.After), int(gap.Through))
	}
	require.EqualValues(t, stored-len(events), s.GapEvents)
	require.Greater(t, len(events), 1)
	// A purge may overtake a request, so the target can have some of the gap too.
	require.Subset(t, v.points(t, "north"), pointsOf(events))
}

func TestAStalledCloudHoldsNothingUp(t *testing.T) {
	t.Parallel()
	v := startVictoriaMetrics(t)
	uplink := testserver.StartUplink(t, v.Server)
	uplink.Stalled.Store(true)
	g := startGateway(t, v.at(uplink.Addr()), "HISTORIAN_FORWARDING_TIMEOUT=1s")
	events := plant(0, 60_000)
	for some := range slices.Chunk(events, 500) {
		g.store(some)
	}
	g.await("timed out", func(s forward.Status) bool { return s.Failures > 0 && s.Cursor == 0 })
	uplink.Stalled.Store(false)
	g.await("all sent", allSent)
	require.Less(t, g.PeakMemory(), int64(96<<20))
	v.requireHolds(t, "north", pointsOf(events))
}
