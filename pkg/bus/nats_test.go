package bus_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func jetStreamOf(t *testing.T, b *broker) jetstream.JetStream {
	conn, err := nats.Connect(b.Addr())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	return js
}

func createMemoryStream(t *testing.T, b *broker) {
	_, err := jetStreamOf(t, b).CreateStream(t.Context(), jetstream.StreamConfig{Name: "own", Subjects: []string{"edgex.>"}, Storage: jetstream.MemoryStorage})
	require.NoError(t, err)
}

func TestJetStreamWaitsForItsStream(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.NATSJetStream, testserver.NATS())
	b.settings.Optional["AutoProvision"] = "false"
	var in inbox
	c := b.client("historian")
	require.NoError(t, c.Start([]string{events}, in.add))
	require.Contains(t, awaitOutage(t, c).Cause, "stream not found")

	createMemoryStream(t, b)
	sent := slices.Repeat([]string{strings.Repeat("x", 1000<<10), "small"}, 10)
	publish(t, b.publisher(), eventTopic, sent...)
	require.True(t, slices.Equal(sent, payloads(in.drain(t, c, len(sent)))))
}

func TestAnAbandonedTopicLeavesNoConsumer(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.NATSJetStream, testserver.NATS())
	c, _ := b.subscriber()
	c.Close()

	var in inbox
	c = b.client("historian")
	c.Abandon([]string{events, "edgex/never/#", "in/no/stream"})
	require.NoError(t, c.Start([]string{"edgex/plant/#"}, in.add))
	awaitConnected(t, c)
	stream, err := jetStreamOf(t, b).Stream(t.Context(), "edgex")
	require.NoError(t, err)
	var filters []string
	for consumer := range stream.ListConsumers(t.Context()).Info() {
		filters = append(filters, consumer.Config.FilterSubject)
	}
	require.Equal(t, []string{"edgex.plant.>"}, filters)
}

func TestNATSRefusedSubscriptionIsNotConnected(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.NATSCore, testserver.NATS(
		`authorization { users: [{ user: a, password: b, permissions: { subscribe: "other.>" } }] }`))
	b.settings.Optional["Username"], b.settings.Optional["Password"] = "a", "b"
	c := b.client("historian")
	require.NoError(t, c.Start([]string{events}, func(bus.Message) {}))
	outage := awaitOutage(t, c)
	require.Contains(t, outage.Cause, "Permissions Violation")
	require.Empty(t, c.State().Protocol, "it never counted as connected")
}
