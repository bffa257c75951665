package e2e_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/http"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/requests"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// EdgeX's own code writes these events and reads them back; none of ours is on the test's side.
func TestRecordingsComeBackEqual(t *testing.T) {
	t.Parallel()
	root, err := e2e.Root()
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(root, "../shared/data/*.csv"))
	require.NoError(t, err)
	if len(files) == 0 {
		t.Skip("no recordings in ../shared/data")
	}
	broker := e2e.StartBroker(t, bus.MQTT, testserver.MosquittoDurable...)
	service := e2e.StartOn(t, broker)
	publisher := broker.Connect("recorder", 1)

	recordings, total := map[string][]dtos.Event{}, 0
	for _, file := range files {
		events, err := simulate.ReadRecording(file)
		require.NoError(t, err)
		recordings[filepath.Base(file)], total = events, total+len(events)
		for chunk := range slices.Chunk(events, 500) {
			require.NoError(t, publisher.Publish(t.Context(), edgexMessages(t, chunk)...))
		}
	}
	require.Equal(t, e2e.Counters{Received: total, Stored: total}, service.AwaitReceived(total))
	require.NoError(t, service.Restart())

	eventClient, readingClient := http.NewEventClient(service.URL, nil, true), http.NewReadingClient(service.URL, nil, true)
	for device, events := range recordings {
		slices.Reverse(events)
		requirePages(t, events, func(offset, limit int) ([]dtos.Event, uint32, error) {
			page, err := eventClient.EventsByDeviceName(t.Context(), device, offset, limit)
			return page.Events, page.TotalCount, err
		})
		var readings []dtos.BaseReading
		for _, e := range events {
			for _, r := range slices.Backward(e.Readings) {
				readings = append(readings, r)
			}
		}
		requirePages(t, readings, func(offset, limit int) ([]dtos.BaseReading, uint32, error) {
			page, err := readingClient.ReadingsByDeviceName(t.Context(), device, offset, limit)
			return page.Readings, page.TotalCount, err
		})
		resource := readings[0].ResourceName
		series := slices.DeleteFunc(readings, func(r dtos.BaseReading) bool { return r.ResourceName != resource })
		requirePages(t, series, func(offset, limit int) ([]dtos.BaseReading, uint32, error) {
			page, err := readingClient.ReadingsByDeviceNameAndResourceName(t.Context(), device, resource, offset, limit)
			return page.Readings, page.TotalCount, err
		})
	}
}

func requirePages[T any](t *testing.T, want []T, fetch func(offset, limit int) ([]T, uint32, error)) {
	const limit = 1024
	for offset := 0; offset < len(want); offset += limit {
		got, total, err := fetch(offset, limit)
		require.NoError(t, err)
		require.EqualValues(t, len(want), total)
		require.Equal(t, want[offset:min(offset+limit, len(want))], got, "at offset %d", offset)
	}
}

func edgexMessages(t *testing.T, events []dtos.Event) []bus.Message {
	messages := make([]bus.Message, len(events))
	for i, e := range events {
		request, err := json.Marshal(requests.NewAddEventRequest(e))
		require.NoError(t, err)
		payload, err := json.Marshal(types.NewMessageEnvelopeForRequest(request, nil))
		require.NoError(t, err)
		messages[i] = bus.Message{Topic: e2e.Topic, Payload: payload}
	}
	return messages
}
