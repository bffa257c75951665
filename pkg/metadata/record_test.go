//go:build edgex

// This plays the scenario on a running EdgeX stack that has device-virtual and no devices, and records it:
//
//	go test -tags edgex ./pkg/metadata -run TestRecord$ -edgex 4.0 -url http://localhost:59881 -bus mqtt -bus-port 1883

package metadata

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/client"
)

var (
	edgexVersion = flag.String("edgex", "", "the stack's version, which names the recording")
	metadataURL  = flag.String("url", "", "core-metadata")
	busType      = flag.String("bus", bus.MQTT, "the type of the bus")
	busPort      = flag.Int("bus-port", 0, "the port of the broker on 127.0.0.1")
)

func TestRecord(t *testing.T) {
	require.NotEmpty(t, *edgexVersion)
	call := func(method, path, body string) []byte {
		reply, err := client.Service{URL: *metadataURL}.Call(t.Context(), method, path, []byte(body))
		require.NoError(t, err)
		defer reply.Body.Close()
		text, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		require.NotRegexp(t, `"statusCode":[45]`, string(text))
		return text
	}
	events := listenToStack(t)
	file, err := os.Create("testdata/edgex-" + *edgexVersion + ".jsonl")
	require.NoError(t, err)
	defer file.Close()

	for _, s := range scenario {
		call(s.method, "/api/v3/"+s.path, s.body)
		time.Sleep(stepTime)
		recorded := recordedStep{Step: s.name, Ended: time.Now(), Replies: map[string]json.RawMessage{}}
		for len(events) > 0 {
			recorded.Events = append(recorded.Events, <-events)
		}
		for _, l := range []listing{profileListing, deviceListing} {
			path := fmt.Sprintf("%s?offset=0&limit=%d", l.path, l.pageSize)
			recorded.Replies[path] = call(http.MethodGet, path, "")
		}
		require.NoError(t, json.NewEncoder(file).Encode(recorded))
	}
	call(http.MethodDelete, "/api/v3/deviceprofile/name/dough-mixer", "")
}

func listenToStack(t *testing.T) chan recordedEvent {
	settings := bus.Settings{
		Type: *busType, Protocol: "tcp", Host: "127.0.0.1", Port: *busPort, AuthMode: bus.AuthNone,
		BaseTopicPrefix: "edgex", Optional: map[string]string{"ClientId": "recorder"},
	}
	connection, err := bus.New(settings, nil, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(connection.Close)
	connection.KeepNoSession()
	events := make(chan recordedEvent, 100)
	topics := []string{settings.Topic(Topics[0]), settings.Topic(Topics[1])}
	require.NoError(t, connection.Start(topics, func(m bus.Message) { events <- recordedEvent{m.Topic, m.Payload} }))
	require.NoError(t, connection.WaitConnected(t.Context()))
	return events
}
