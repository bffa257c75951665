package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/catchup"
	"github.com/edgehistorian/app-historian/pkg/coredata/coredatatest"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// coreDataOn starts a stand-in for core-data that listens to the bus at QoS 0.
func coreDataOn(t *testing.T, broker *e2e.Broker, version coredatatest.Version) *coredatatest.Server {
	coreData := coredatatest.Start(t, version)
	client, err := bus.New(bus.Settings{
		Type: broker.Type, Host: testserver.Host, Port: broker.Port,
		Optional: map[string]string{"ClientId": "core-data", "Qos": "0"},
	}, nil, quiet)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	require.NoError(t, client.Start([]string{"edgex/events/device/#"}, func(m bus.Message) {
		if e, err := wire.Decode(m.Payload); err == nil {
			coreData.Hear(e)
		}
	}))
	require.NoError(t, client.WaitConnected(t.Context()))
	return coreData
}

func temperature(device string, ahead time.Duration, value int) *event.Event {
	origin := time.Now().Add(ahead).UnixNano()
	reading := event.Reading{ID: uuid.NewString(), Origin: origin, Resource: "temp", Type: "Float64"}
	reading.Value = fmt.Sprintf("%e", float64(value))
	return &event.Event{
		ID: uuid.NewString(), Device: device, Profile: "p", Source: "temp",
		Origin: origin, Readings: []event.Reading{reading},
	}
}

// pollAtQoS0 publishes for three devices with different clocks, some events twice,
// until the function that it returns is called.
func pollAtQoS0(t *testing.T, broker *e2e.Broker) (stop func()) {
	publisher, done := broker.Connect("devices", 0), make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
			events := []*event.Event{temperature(fmt.Sprint("oven-", i%3), time.Duration(i%3-1)*time.Hour, i)}
			if i%50 == 0 {
				events = append(events, events[0])
			}
			_ = publisher.Publish(t.Context(), e2e.Envelopes(events...)...) // it is lost while the broker is down
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		polling.Wait()
	})
	t.Cleanup(stop)
	return stop
}

func catchupOf(service *e2e.Service) catchup.Status {
	var status struct{ Catchup catchup.Status }
	service.Get("status", &status)
	return status.Catchup
}

func TestKillsOnAStockBusLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	stockBuses := map[coredatatest.Version]string{coredatatest.V3: bus.Redis, coredatatest.V4: bus.MQTT}
	for version, busType := range stockBuses {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			broker := e2e.StartBroker(t, busType)
			coreData := coreDataOn(t, broker, version)
			stopPolling := pollAtQoS0(t, broker)
			service := e2e.StartOn(t, broker, "HISTORIAN_CATCHUP_URL="+coreData.URL)
			random := rand.New(rand.NewPCG(1, 1))
			for i := range 20 {
				if i%4 != 3 { // the others may fall in the start-up
					service.AwaitBus(true)
				}
				if i == 10 {
					require.NoError(t, broker.Restart())
				}
				time.Sleep(time.Duration(random.IntN(700)) * time.Millisecond)
				if random.IntN(3) == 0 {
					service.Stop()
				} else {
					service.Kill()
				}
				require.NoError(t, service.Start())
			}
			service.AwaitBus(true)
			stopPolling()

			e2e.Await(t, func() error { return expect(0, catchupOf(service).Pending) })
			e2e.Await(t, func() error {
				copies := map[string]int{}
				for _, text := range service.Events() {
					var e struct {
						ID       string
						Readings []json.RawMessage
					}
					require.NoError(t, json.Unmarshal([]byte(text), &e))
					copies[e.ID]++
					require.Equal(t, 1, copies[e.ID], text)
					require.Len(t, e.Readings, 1, text)
				}
				held := coreData.Events()
				require.NotEmpty(t, held)
				return expect(0, len(slices.DeleteFunc(held, func(e *event.Event) bool { return copies[e.ID] == 1 })))
			})
			requireSoundStore(t, service)
		})
	}
}

func TestAStopIsOnRecordWithoutACoreData(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker)
	service.Stop()
	down := time.Now().UnixNano()
	require.NoError(t, service.Start())
	service.AwaitBus(true)
	require.NoError(t, broker.Restart())
	e2e.Await(t, func() error { return expect(3, len(catchupOf(service).Outages)) })
	status := catchupOf(service)
	require.False(t, status.Enabled)
	require.Positive(t, status.UnfilledSeconds)
	stop := status.Outages[1]
	require.Equal(t, catchup.Stop, stop.Cause)
	require.True(t, stop.Start < down && down < stop.End, "%+v", stop)
	require.Equal(t, catchup.BusDown, status.Outages[2].Cause)
}

func TestFetchedEventsAreForwardedAndSetOffNoAlert(t *testing.T) {
	t.Parallel()
	broker, hub := e2e.StartBroker(t, bus.MQTT), e2e.Start(t)
	coreData := coredatatest.Start(t, coredatatest.V4)
	service := e2e.StartOn(t, broker, "HISTORIAN_CATCHUP_URL="+coreData.URL,
		"HISTORIAN_FORWARDERS_HUB_TYPE=edgex", "HISTORIAN_FORWARDERS_HUB_URL="+hub.URL)
	service.Call(http.MethodPost, "alertrule", `{"name": "hot", "when": "value > 250"}`).Expect(http.StatusCreated)
	service.Stop()
	coreData.Hear(temperature("oven", 0, 300), temperature("oven", 0, 200))
	require.NoError(t, service.Start())
	hub.AwaitEvents(2)
	require.Contains(t, string(service.Call(http.MethodGet, "alert/all", "").Body), `"alerts":[]`)
}

func TestCatchUpIsOffWhenSwitchedOffOrInPlaceOfCoreData(t *testing.T) {
	t.Parallel()
	address := "HISTORIAN_CATCHUP_URL=" + coredatatest.Start(t, coredatatest.V4).URL
	require.True(t, catchupOf(e2e.Start(t, address)).Enabled)
	require.False(t, catchupOf(e2e.Start(t, address, "HISTORIAN_CATCHUP_ENABLED=false")).Enabled)
	require.False(t, catchupOf(e2e.StartWithArgs(t, []string{"-sk", "core-data"}, address)).Enabled)
}

func TestAnOutageLowersCoverageUntilItIsFilled(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	coreData := coreDataOn(t, broker, coredatatest.V4)
	service := e2e.StartOn(t, broker)
	publisher := broker.Connect("device", 0)
	publish := func(value int) int64 {
		e := temperature("oven", 0, value)
		require.NoError(t, publisher.Publish(t.Context(), e2e.Envelopes(e)...))
		return e.Origin
	}
	first := publish(1)
	service.AwaitEvents(1)
	service.Stop()
	publish(2)
	time.Sleep(100 * time.Millisecond)
	require.NoError(t, service.Start())
	service.AwaitBus(true)
	last := publish(3)
	service.AwaitEvents(2)
	coverage := func() float64 {
		path := fmt.Sprintf("aggregate?device=oven&func=coverage&start=%d&end=%d", first, last)
		reply := service.Call(http.MethodGet, path, "")
		found := regexp.MustCompile(`"coverage":\[([\d.e-]+)`).FindSubmatch(reply.Expect(http.StatusOK).Body)
		require.NotNil(t, found, "%s", reply.Body)
		share, err := strconv.ParseFloat(string(found[1]), 64)
		require.NoError(t, err)
		return share
	}
	require.Less(t, coverage(), 0.999)

	service.Settings = append(service.Settings, "HISTORIAN_CATCHUP_URL="+coreData.URL)
	require.NoError(t, service.Restart())
	service.AwaitEvents(3)
	e2e.Await(t, func() error { return expect(true, coverage() > 0.999) })
	latest := service.Call(http.MethodGet, "reading/latest?device=oven", "").Body
	require.Contains(t, string(latest), fmt.Sprint(last), "a fetched reading is not the latest for arriving last")
}
