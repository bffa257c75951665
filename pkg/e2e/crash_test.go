package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// durableLines make a broker keep what it has confirmed, across its own restart too.
var durableLines = map[string][]string{bus.MQTT: testserver.MosquittoDurable, bus.RedisStreams: {"appendonly yes"}}

func TestKillLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	for busType, kills := range map[string]int{bus.MQTT: 20, bus.RedisStreams: 5, bus.NATSJetStream: 5} {
		t.Run(busType, func(t *testing.T) {
			t.Parallel()
			broker := e2e.StartBroker(t, busType, durableLines[busType]...)
			// Short flushes and small segments put commits and merges under the kills.
			service := e2e.StartOn(t, broker, "HISTORIAN_INGEST_FLUSHINTERVAL=20ms", "HISTORIAN_STORE_SEGMENTSIZE=1MiB")
			stop := broker.Stream(workload(t, "A").Events(0, endless), 2000)
			random := rand.New(rand.NewPCG(1, 1))
			for i := range kills {
				if i%4 != 3 { // the others may fall in the start-up
					service.AwaitBus(true)
				}
				time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
				service.Kill()
				require.NoError(t, service.Start())
			}
			sent := stop()
			require.NotEmpty(t, sent)
			service.RequireExactly(sent)
			requireSoundStore(t, service)
		})
	}
}

func requireSoundStore(t *testing.T, service *e2e.Service) {
	service.Stop()
	s, err := store.Open(storetest.Settings(service.StoreDir()), quiet)
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.Check(t.Context()))
}

func TestPostOutlivesKill(t *testing.T) {
	t.Parallel()
	service := e2e.Start(t)
	events := someEvents(t, 3)
	for _, e := range events {
		service.Post(e).Expect(http.StatusCreated)
		service.Kill()
		require.NoError(t, service.Start())
		service.Post(e).Expect(http.StatusConflict)
	}
	service.RequireExactly(events)
}

// Stock Mosquitto lets a subscriber fall 1,000 messages behind, and then drops.
func TestStockMosquittoAt5000ASecond(t *testing.T) {
	const perSecond, seconds = 5000, 4
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker)
	events := someEvents(t, perSecond*seconds)
	began := time.Now()
	stop := broker.Stream(slices.Values(events), perSecond)
	counters := service.AwaitReceived(len(events))
	t.Logf("%d events were stored in %v", len(stop()), time.Since(began))
	require.Equal(t, e2e.Counters{Received: len(events), Stored: len(events)}, counters)
	service.RequireExactly(events)
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, "HISTORIAN_INGEST_FLUSHINTERVAL=1m")
	events := someEvents(t, 201)
	// The broker will not send the first hundred again, and must not send the second.
	require.NoError(t, broker.Connect("lossy", 0).Publish(t.Context(), e2e.Envelopes(events[:100]...)...))
	broker.Send(events[100:200]...)
	e2e.Await(t, func() error { return expect(e2e.Counters{Received: 200, Pending: 200}, service.Status().Counters) })

	service.Stop()
	require.Zero(t, service.ExitCode())

	service.Settings = broker.Settings()
	require.NoError(t, service.Start())
	require.Equal(t, 200, service.Count("event/count"))
	broker.Send(events[200])
	service.RequireExactly(events)
	require.Equal(t, e2e.Counters{Received: 1, Stored: 1}, service.AwaitReceived(1))
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	service := e2e.Start(t)
	port, err := testserver.FreePort()
	require.NoError(t, err)
	second := e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + service.StoreDir(), fmt.Sprint("SERVICE_PORT=", port)})
	require.NotZero(t, second.ExitCode)
	require.Contains(t, second.Stdout+second.Stderr, store.ErrLocked.Error())
	require.Contains(t, second.Stdout+second.Stderr, service.StoreDir())
	service.Post(someEvents(t, 1)[0]).Expect(http.StatusCreated)
}
