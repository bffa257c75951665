package e2e_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestMessagesPastLimitsAreRefused(t *testing.T) {
	t.Parallel()
	const maxSeries = 50
	for name, c := range map[string]struct {
		spoil func(*event.Event)
		cause string
		// mostMemory is the growth allowed, in MiB. A message within the size limit is held whole.
		mostMemory int64
	}{
		"size": {func(e *event.Event) {
			e.Readings[0].Type, e.Readings[0].Value = "String", strings.Repeat("x", 3*wire.MaxSize)
		}, "36 MiB", 32},
		"nesting": {func(e *event.Event) {
			e.Tags = `{"a":` + strings.Repeat("[", 1e6) + strings.Repeat("]", 1e6) + "}"
		}, fmt.Sprint(wire.MaxDepth), 64},
		"readings": {func(e *event.Event) {
			e.Readings = slices.Repeat([]event.Reading{{Origin: 1, Resource: "r", Type: "Int8", Value: "1"}}, wire.MaxReadings+1)
		}, fmt.Sprint(wire.MaxReadings, " readings"), 96},
		"name": {func(e *event.Event) {
			e.Readings[0].Resource = strings.Repeat("r", wire.MaxName+1)
		}, fmt.Sprint(wire.MaxName, " bytes"), 32},
		"series": {func(e *event.Event) {
			for i := range maxSeries {
				e.Readings = append(e.Readings, event.Reading{Origin: 1, Resource: fmt.Sprint("r", i), Type: "Int8", Value: "1"})
			}
		}, "series", 32},
	} {
		t.Run(name, func(t *testing.T) {
			broker := e2e.StartBroker(t, bus.MQTT)
			service := e2e.StartOn(t, broker, fmt.Sprint("HISTORIAN_STORE_MAXSERIES=", maxSeries))
			idle := service.PeakMemory()
			events := someEvents(t, 3)
			c.spoil(events[1])
			request := wire.AppendRequest(nil, events[1])

			began := time.Now()
			broker.Send(events[0])
			broker.SendRaw(request)
			broker.Send(events[2])
			require.Equal(t, e2e.Counters{Received: 3, Stored: 2, DeadLetters: 1}, service.AwaitReceived(3))

			post := service.Request(http.MethodPost, apitest.PostPath(events[1]), bytes.NewReader(request))
			post.Header.Set("Expect", "100-continue") // as curl does for a large body
			reply := service.Do(post)
			require.Contains(t, []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge}, reply.Status)
			require.Contains(t, reply.Message(), c.cause)
			require.Equal(t, 1, service.Status().Counters.Refused)

			growth := (service.PeakMemory() - idle) >> 20
			t.Logf("%d bytes were refused twice in %v, and memory grew by %d MiB", len(request), time.Since(began), growth)
			require.LessOrEqual(t, growth, c.mostMemory)

			var page struct{ DeadLetters []pipeline.Letter }
			service.Get("deadletter/all", &page)
			require.Len(t, page.DeadLetters, 1)
			require.Contains(t, page.DeadLetters[0].Reason, c.cause)
			require.Equal(t, len(request), page.DeadLetters[0].Size)
			service.RequireExactly([]*event.Event{events[0], events[2]})
		})
	}
}

func TestEveryEventIsAccountedFor(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker)
	events := someEvents(t, 12)
	broker.Send(events[:10]...)
	broker.Send(events[:3]...)
	broker.SendRaw([]byte("junk"), []byte(`{"deviceName":"d","origin":1,"readings":[]}`))
	service.AwaitReceived(15)
	service.Post(events[10]).Expect(http.StatusCreated)
	service.Post(events[0]).Expect(http.StatusConflict)
	events[11].Readings[0].Value = "abc"
	service.Post(events[11]).Expect(http.StatusBadRequest)

	require.Equal(t, e2e.Counters{Received: 18, Stored: 11, Duplicates: 4, DeadLetters: 2, Refused: 1}, service.Status().Counters)
	service.RequireExactly(events[:11])
	service.Call(http.MethodGet, "/healthz", "").Expect(http.StatusOK)
	scrape := string(service.Call(http.MethodGet, "/metrics", "").Expect(http.StatusOK).Body)
	for _, line := range []string{
		"events_received_total 18", "events_stored_total 11", "events_duplicate_total 4", "events_dead_lettered_total 2",
		"events_refused_total 1", "events_pending 0", "dead_letters 2", "store_readings 11", "bus_connected 1",
	} {
		require.Contains(t, scrape, "\nhistorian_"+line+"\n")
	}
}
