package bus_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// Stock Mosquitto would otherwise send 20, queue 1,000 and drop the rest.
func TestStockMosquittoHonoursOurWindow(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.MQTT, testserver.Mosquitto())
	sender := b.publisher()
	for _, session := range []string{"new", "resumed"} {
		c, in := b.subscriber()
		publish(t, sender, eventTopic, numbers(0, 20000)...)
		got := in.await(t, 20000)
		require.Equal(t, numbers(0, 20000), payloads(got), session)
		require.False(t, got[10000].Waiting)
		require.True(t, got[19999].Waiting)
		c.Ack(got[19999].Receipt)
		c.Close()
	}
}

func TestMQTT3SaysWhenItsWindowIsFull(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.MQTT, testserver.Mosquitto())
	b.settings.Optional["ProtocolVersion"] = "3.1.1"
	var in inbox
	c := b.client("historian")
	require.NoError(t, c.Start([]string{events}, func(m bus.Message) {
		if in.add(m); m.Waiting {
			c.Ack(m.Receipt)
		}
	}))
	awaitConnected(t, c)
	publish(t, b.publisher(), eventTopic, numbers(0, 1000)...)
	require.Equal(t, numbers(0, 1000), payloads(in.await(t, 1000)))
}

// NATS has an MQTT listener that knows only 3.1.1.
func TestBrokerWithoutMQTT5(t *testing.T) {
	t.Parallel()
	port, err := testserver.FreePort()
	require.NoError(t, err)
	b := startBroker(t, bus.MQTT, testserver.NATS("server_name: test", fmt.Sprintf(`mqtt { listen: "%s:%d" }`, testserver.Host, port)))
	b.settings.Port = port
	c, in := b.subscriber()
	require.Equal(t, "MQTT 3.1.1", c.State().Protocol)
	publish(t, b.publisher(), eventTopic, numbers(0, 100)...)
	require.Equal(t, numbers(0, 100), payloads(in.drain(t, c, 100)))
}

func TestTopicsChangeInAResumedSession(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.MQTT, testserver.Mosquitto())
	sender := b.publisher()
	c, _ := b.subscriber()
	c.Close()

	var in inbox
	c = b.connect("historian", in.add, "plant/#")
	publish(t, sender, eventTopic, "old")
	publish(t, sender, "plant/a", "new")
	publish(t, sender, eventTopic, "old")
	eventually(t, "both ignored", func() bool { return c.State().Ignored == 2 })
	require.Equal(t, []string{"new"}, payloads(in.drain(t, c, 1)))
	c.Close()

	c, again := b.subscriber()
	publish(t, sender, eventTopic, "first")
	require.Equal(t, []string{"first"}, payloads(again.await(t, 1)), "the ignored ones were acknowledged")
	require.Zero(t, c.State().Ignored)
}

func TestAbandonedTopicIsNotSent(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5", "3.1.1"} {
		b := startBroker(t, bus.MQTT, testserver.Mosquitto())
		b.settings.Optional["ProtocolVersion"] = version
		c, _ := b.subscriber()
		c.Close()

		var in inbox
		c = b.client("historian")
		c.Abandon([]string{events})
		require.NoError(t, c.Start([]string{"plant/#"}, in.add))
		awaitConnected(t, c)
		sender := b.publisher()
		publish(t, sender, eventTopic, "old")
		publish(t, sender, "plant/a", "new")
		require.Equal(t, []string{"new"}, payloads(in.await(t, 1)))
		require.Zero(t, c.State().Ignored, version)
		require.Empty(t, c.State().Outages, version)
	}
}

func TestQoS0HasNoReceipt(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.MQTT, testserver.Mosquitto())
	b.settings.Optional["Qos"] = "0"
	_, in := b.subscriber()
	publish(t, b.publisher(), eventTopic, "once")
	require.Zero(t, in.await(t, 1)[0].Receipt)
}

func TestRefusedPublishCostsNoConnection(t *testing.T) {
	t.Parallel()
	acl := filepath.Join(t.TempDir(), "acl")
	require.NoError(t, os.WriteFile(acl, []byte("topic readwrite edgex/#\n"), 0o600))
	c := startBroker(t, bus.MQTT, testserver.Mosquitto("acl_file "+acl, "max_packet_size 1000")).publisher()
	require.ErrorContains(t, c.Publish(t.Context(), bus.Message{Topic: "other"}), "refused a message")
	require.ErrorContains(t, c.Publish(t.Context(), bus.Message{Topic: "edgex/a+b"}), "wildcard")
	require.ErrorContains(t, c.Publish(t.Context(), bus.Message{Topic: eventTopic, Payload: make([]byte, 1000)}), "limit of 1000")
	publish(t, c, eventTopic, "fine")
	require.Empty(t, c.State().Outages)
}
