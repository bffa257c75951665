package bus_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-messaging/v3/messaging"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestTalksWithEdgeX(t *testing.T) {
	t.Parallel()
	t.Run("mqtt", func(t *testing.T) { talkWithEdgeX(t, bus.MQTT, "tcp", "json", testserver.Mosquitto()) })
	t.Run("redis", func(t *testing.T) { talkWithEdgeX(t, bus.Redis, "redis", "json", testserver.Redis()) })
}

// talkWithEdgeX sends one envelope each way between our client and EdgeX's own.
func talkWithEdgeX(t *testing.T, busType, protocol, format string, server testserver.Spec) {
	b := startBroker(t, busType, server)
	b.settings.Optional["Format"] = format
	c, in := b.subscriber()
	theirs, err := messaging.NewMessageClient(types.MessageBusConfig{
		Type: busType, Broker: types.HostInfo{Protocol: protocol, Host: testserver.Host, Port: b.Port},
		Optional: map[string]string{"ClientId": "device-service", "Format": format, "AutoProvision": "true", "Subject": "edgex/#"},
	})
	require.NoError(t, err)
	require.NoError(t, theirs.Connect())
	defer func() { require.NoError(t, theirs.Disconnect()) }()
	sent := types.MessageEnvelope{
		CorrelationID: "c", RequestID: "r", ContentType: "application/cbor", Payload: []byte{0xa0, 0xff},
		QueryParams: map[string]string{"a": "b"},
	}
	sent.ApiVersion = "v3"

	topic := strings.Replace(eventTopic, "boiler", "boiler%2D01", 1)
	require.NoError(t, theirs.Publish(sent, topic))
	m := in.await(t, 1)[0]
	require.Equal(t, topic, m.Topic)
	heard := types.MessageEnvelope{ContentType: m.ContentType, Payload: m.Payload}
	if format == "json" {
		require.Empty(t, m.ContentType)
		require.NoError(t, json.Unmarshal(m.Payload, &heard))
	}
	require.Equal(t, sent.ContentType, heard.ContentType)
	require.Equal(t, sent.Payload, heard.Payload)

	telemetry := make(chan types.MessageEnvelope, 1)
	require.NoError(t, theirs.Subscribe([]types.TopicChannel{{Topic: "edgex/telemetry/#", Messages: telemetry}}, make(chan error, 100)))
	// EdgeX's Subscribe may return before the broker knows of it.
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		require.NoError(t, c.PublishEnvelope(t.Context(), "edgex/telemetry/app-historian/stored", sent))
		select {
		case heard = <-telemetry:
			sent.ReceivedTopic = "edgex/telemetry/app-historian/stored"
			require.Equal(t, sent, heard)
			return
		case <-time.After(time.Second):
		}
	}
	t.Fatal("EdgeX's client heard nothing")
}
