package forward_test

import (
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
)

func TestAggregatesDoNotFeedOnThemselves(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	g := gateway{e2e.StartOn(t, broker, "HISTORIAN_FORWARDERS_CLOUD_TYPE=mqtt", "HISTORIAN_FORWARDERS_CLOUD_URL=mqtt://"+broker.Addr(),
		"HISTORIAN_FORWARDERS_CLOUD_INTERVAL=1m", "HISTORIAN_FORWARDING_BUCKETDELAY=10ms", "HISTORIAN_FORWARDING_FLUSHINTERVAL=10ms")}
	g.store([]*event.Event{eventOf("oven", epoch, float("temp", 1))})
	s := g.await("past its own aggregates", func(s forward.Status) bool { return s.Cursor >= 2 })
	require.EqualValues(t, 4, s.ReadingsSent)
	require.Equal(t, 5, g.Count("reading/count"))
}

// Two historians that send each other aggregates would otherwise go on for ever.
func TestAnotherGatewaysAggregatesAreAggregatedOnce(t *testing.T) {
	r, target := newRig(t), newSink(t)
	target.Interval, target.Functions = time.Hour, []string{"max"}
	for _, source := range []string{"temp_1m", "temp_1h_p99.5_1m30s"} {
		e := eventOf("oven", epoch, float(source+"_max", 1))
		e.Profile, e.Source, e.Tags = "aggregate", source, `{"historianGateway":"north"}`
		r.commit(e)
	}
	r.forward(target.Settings)
	r.awaitSent()
	require.Equal(t, []string{"temp_1m_max_1h_max"}, target.take())
}

func TestARewindAddsNothingToAHubsRollups(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{forward.EdgeX, forward.MQTT} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			broker := e2e.StartBroker(t, bus.MQTT)
			hub := e2e.StartOn(t, broker, "HISTORIAN_RETENTION_MAXAGE=100ms", "HISTORIAN_RETENTION_INTERVAL=10ms",
				"HISTORIAN_RETENTION_ROLLUPS_ENABLED=true")
			settings := forward.Settings{Type: kind, URL: "http://" + hub.Addr()}
			if kind == forward.MQTT {
				settings.URL = "mqtt://" + broker.Addr()
			}
			r := newRig(t)
			// requireSum waits until the hub has had so many events in all, and has rolled them up.
			requireSum := func(received int, sum string) {
				t.Helper()
				r.awaitSent()
				gateway{hub}.awaitText("status", fmt.Sprintf(`"stored":%d,`, received))
				gateway{hub}.awaitText("event/count", `"Count":0`)
				reply := hub.Call(http.MethodGet, "aggregate?device=meter&resource=kWh&func=sum&interval=1h", "")
				require.Regexp(t, `"sum":\[`+sum+`(\.0)?\]`, string(reply.Expect(http.StatusOK).Body))
			}
			use := func(second int64, kWh float64) { r.commit(eventOf("meter", epoch+second*1e9, float("kWh", kWh))) }

			use(0, 1)
			use(50, 9)
			r.forward(settings)
			requireSum(2, "10")

			// Of two late readings in the same minute, one is skipped, and one waits behind the rewind.
			require.NoError(t, r.SetPaused("cloud", true))
			use(10, 2)
			require.NoError(t, r.Rewind("cloud", math.MaxInt64))
			use(20, 4)
			r.rewind()
			r.restart()
			require.NoError(t, r.SetPaused("cloud", false))
			requireSum(6, "16")

			r.rewind()
			requireSum(10, "16")
		})
	}
}
