package e2e_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestBrokerRestartsMidStream(t *testing.T) {
	t.Parallel()
	for busType, durable := range map[string]bool{
		bus.MQTT: true, bus.RedisStreams: true, bus.NATSJetStream: true, bus.Redis: false, bus.NATSCore: false,
	} {
		t.Run(busType, func(t *testing.T) {
			t.Parallel()
			w := workload(t, "B")
			broker := e2e.StartBroker(t, busType, durableLines[busType]...)
			service := e2e.StartOn(t, broker)
			before, after := slices.Collect(w.Events(0, 200)), slices.Collect(w.Events(200, 400))
			broker.Send(before...)
			service.RequireExactly(before)

			stop := broker.Stream(w.Events(400, endless), 500)
			service.AwaitEvents(len(before) + 1)
			broker.Stop()
			service.AwaitBus(false)
			require.Greater(t, service.Count("event/count"), len(before), "queries work meanwhile")
			require.NoError(t, broker.Start())
			service.AwaitBus(true)
			during := stop()
			broker.Send(after...)

			outages := service.Status().Bus.Outages
			require.NotEmpty(t, outages)
			require.False(t, outages[len(outages)-1].End.IsZero())
			if !durable { // what was sent while we were away may be gone
				last := "event/id/" + after[len(after)-1].ID
				e2e.Await(t, func() error { return expect(http.StatusOK, service.Call(http.MethodGet, last, "").Status) })
				stored := service.Events()
				during = slices.DeleteFunc(during, func(e *event.Event) bool {
					return !slices.Contains(stored, string(wire.AppendEvent(nil, e, false)))
				})
			}
			service.RequireExactly(slices.Concat(before, during, after))
		})
	}
}

func TestStartsWhileBrokerIsDown(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	broker.Stop()
	service := e2e.Start(t, broker.Settings()...)
	events := someEvents(t, 2)
	service.Post(events[0]).Expect(http.StatusCreated)
	require.False(t, service.Status().Bus.Connected)

	require.NoError(t, broker.Start())
	service.AwaitBus(true)
	broker.Send(events[1])
	service.RequireExactly(events)
}
