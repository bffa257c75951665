package forward_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// Every kind of target passes the same cases. Each case is a gateway of its own.
func TestEveryTarget(t *testing.T) {
	t.Parallel()
	for name, start := range receivers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := start(t)
			t.Run("resend", v.testResend)
			t.Run("two gateways", v.testTwoGateways)
			t.Run("names", v.testNames)
			t.Run("buckets", v.testBuckets)
			t.Run("cap", v.testCap)
			t.Run("stall", v.testStall)
			t.Run("all goes wrong", v.testAllGoesWrong)
		})
	}
}

func (v *receiver) testResend(t *testing.T) {
	r := newRig(t)
	events := r.commit(plant(0, 200)...)
	r.forward(v.settings())
	require.EqualValues(t, 600, r.awaitSent().ReadingsSent)
	r.rewind()
	s := r.await("sent twice", func(s forward.Status) bool { return s.ReadingsSent == 1200 })
	require.Zero(t, s.Failures+s.SetAside, s.LastError)
	v.requireHolds(t, r.shared.Gateway, pointsOf(events))
}

func (v *receiver) testTwoGateways(t *testing.T) {
	held := map[string][]point{}
	for value := range 2 {
		r := newRig(t)
		r.shared.Gateway = "" // as by default
		events := r.commit(eventOf("oven", epoch, float("temp", float64(value))))
		r.forward(v.settings())
		gateway := r.awaitSent().Gateway
		r.restart()
		require.Equal(t, gateway, r.status().Gateway)
		held[gateway] = pointsOf(events)
	}
	require.Len(t, held, 2)
	for gateway, points := range held {
		v.requireHolds(t, gateway, points)
	}
}

func (v *receiver) testNames(t *testing.T) {
	r := newRig(t)
	var events []*event.Event
	for _, name := range []string{
		"a b", " a", "a,b=c", `"quoted"`, `it's; DROP TABLE readings; --`, "ns=2;s=Line/1", "a/+/#", "炉温 °C", `DB1\temp`, `\N`, "50%", "$SYS", "a%2Fb",
		"#1", `end\`, `a\,b`, "two\nlines", "tab\tbed", "a%0Ab",
	} {
		events = append(events, eventOf(name, epoch, float(name, 1), text("note", "\"\\\n"+name+",gateway="+r.shared.Gateway+" value=2\n\\")))
	}
	r.commit(events...)
	r.forward(v.settings())
	require.Zero(t, r.awaitSent().SetAside)
	want := pointsOf(events)
	if v.kind == forward.Influx {
		encoded := map[string]string{`end\`: "end%5C", `a\,b`: "a%5C,b", "two\nlines": "two%0Alines", "tab\tbed": "tab%09bed", "a%0Ab": "a%250Ab", "a%2Fb": "a%252Fb"}
		for i, p := range want {
			if name, ok := encoded[p.device]; ok {
				want[i].device, want[i].resource = name, name
			} else if p.device == "#1" {
				want[i].resource = "%231"
			}
		}
	}
	v.requireHolds(t, r.shared.Gateway, want)
}

func (v *receiver) testBuckets(t *testing.T) {
	const minute = int64(time.Minute)
	r := newRig(t)
	r.commit(eventOf("oven", epoch, float("temp", 1), text("state", "on")), eventOf("oven", epoch+minute-1, float("temp", 2)), eventOf("oven", epoch+minute, float("temp", 7)))
	settings := v.settings()
	settings.Interval, settings.Functions = time.Minute, []string{"avg", "count"}
	r.forward(settings)
	r.awaitSent()
	bucket := func(start int64, avg, count float64) []point {
		return []point{{"oven", "temp_1m_avg", start, avg}, {"oven", "temp_1m_count", start, count}}
	}
	v.requireHolds(t, r.shared.Gateway, slices.Concat(bucket(epoch, 1.5, 2), bucket(epoch+minute, 7, 1)))

	r.commit(eventOf("oven", epoch+5, float("temp", 9)))
	require.EqualValues(t, 6, r.awaitSent().ReadingsSent, "only the changed bucket goes again")
	want := slices.Concat(bucket(epoch, 4, 3), bucket(epoch+minute, 7, 1))
	if v.keepsVersions {
		want = append(want, bucket(epoch, 1.5, 2)...)
	}
	r.rewind()
	r.await("sent again", func(s forward.Status) bool { return s.ReadingsSent == 10 })
	v.requireHolds(t, r.shared.Gateway, want)
}

// A slow machine only makes the cap easier to keep.
func (v *receiver) testCap(t *testing.T) {
	r, uplink := newRig(t), testserver.StartUplink(t, v.Server)
	events := r.commit(plant(0, 60)...)
	settings := v.at(uplink.Addr())
	settings.MaxRate, settings.Compression = 30_000, "none"
	began := time.Now()
	r.forward(settings)
	// An answer can come before the write that it answers has been counted.
	s := r.await("sent and counted", func(s forward.Status) bool { return s.Backlog == 0 && s.BytesSent == uplink.Sent.Load() })
	require.Greater(t, s.BytesSent, settings.MaxRate/4)
	require.LessOrEqual(t, float64(s.BytesSent), float64(settings.MaxRate)*(time.Since(began).Seconds()+0.125))
	v.requireHolds(t, r.shared.Gateway, pointsOf(events))
}

func (v *receiver) testStall(t *testing.T) {
	r, uplink := newRig(t), testserver.StartUplink(t, v.Server)
	r.shared.Timeout = 300 * time.Millisecond
	events := r.commit(plant(0, 10)...)
	r.forward(v.at(uplink.Addr()))
	r.awaitSent()
	uplink.Stalled.Store(true)
	events = append(events, r.commit(plant(10, 20)...)...)
	s := r.awaitOutage("no answer")
	require.EqualValues(t, 10, s.Backlog)
	require.Greater(t, s.LagSeconds, 0.3)
	uplink.Stalled.Store(false)
	require.Equal(t, forward.Running, r.awaitSent().State)
	v.requireHolds(t, r.shared.Gateway, pointsOf(events))
}

// The built service forwards while the target stops, connections are cut, late data arrives, blocks merge and it is killed.
func (v *receiver) testAllGoesWrong(t *testing.T) {
	broker, uplink := e2e.StartBroker(t, bus.MQTT, testserver.MosquittoDurable...), testserver.StartUplink(t, v.Server)
	settings := v.at(uplink.Addr())
	service := e2e.StartOn(t, broker, "HISTORIAN_INGEST_FLUSHINTERVAL=20ms", "HISTORIAN_STORE_SEGMENTSIZE=64KiB",
		"HISTORIAN_FORWARDERS_CLOUD_TYPE="+settings.Type, "HISTORIAN_FORWARDERS_CLOUD_URL="+settings.URL, "HISTORIAN_FORWARDING_GATEWAY=chaos",
		"HISTORIAN_FORWARDING_FLUSHINTERVAL=10ms", "HISTORIAN_FORWARDING_MAXRETRYINTERVAL=50ms", "HISTORIAN_FORWARDING_SAVEINTERVAL=100ms")
	var status struct {
		Forwarders []forward.Status
		Store      struct{ Segments int }
	}
	await := func(what string, done func(forward.Status) bool) {
		t.Helper()
		e2e.Await(t, func() error {
			if service.Get("status", &status); !done(status.Forwarders[0]) {
				return fmt.Errorf("not %s: %+v", what, status)
			}
			return nil
		})
	}
	var sent []*event.Event
	send := func() {
		events := plant(len(sent), len(sent)+400)
		broker.Send(events...)
		sent = append(sent, events...)
	}
	drain := func() {
		t.Helper()
		await("all sent", func(s forward.Status) bool { return s.Cursor == uint64(len(sent)) })
	}
	crash := func() {
		service.Kill()
		require.NoError(t, service.Start())
	}
	random := rand.New(rand.NewPCG(1, 1))
	for round := range int64(2) {
		send()
		drain()
		for i, cut := range []func(){func() { uplink.CutAfter(100 + random.Int64N(1000)) }, uplink.CutAtAnswer} {
			cut()
			send()
			drain()
			require.Equal(t, 2*round+int64(i)+1, uplink.Cuts.Load())
		}
		send()
		v.Stop()
		send()
		await("retrying", func(s forward.Status) bool { return s.State == forward.Retrying })
		crash()
		send()
		require.NoError(t, v.Start())
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		crash()
	}
	drain()
	await("merged", func(forward.Status) bool { return status.Store.Segments > 2 })
	require.Zero(t, status.Forwarders[0].SetAside+status.Forwarders[0].GapEvents)
	v.requireHolds(t, "chaos", pointsOf(sent))
}
