package e2e

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Topic is where the harness publishes.
const Topic = "edgex/events/device/test/profile/device/source"

// Broker is a real message bus and a QoS 1 publisher on it.
type Broker struct {
	*testserver.Server
	Type string

	t         testing.TB
	publisher *bus.Client
}

// StartBroker starts the server for a bus type, with stock settings apart from
// these lines of its configuration file.
func StartBroker(t testing.TB, busType string, lines ...string) *Broker {
	t.Helper()
	spec := map[string]func(...string) testserver.Spec{
		bus.MQTT:          testserver.Mosquitto,
		bus.Redis:         testserver.Redis,
		bus.RedisStreams:  testserver.Redis,
		bus.NATSCore:      testserver.NATS,
		bus.NATSJetStream: testserver.NATS,
	}[busType]
	b := &Broker{Server: testserver.Start(t, spec(lines...)), Type: busType, t: t}
	b.publisher = b.Connect("publisher", 1)
	return b
}

// Connect returns a further publisher, which lasts until the test ends.
func (b *Broker) Connect(clientID string, qos int) *bus.Client {
	b.t.Helper()
	client, err := bus.New(bus.Settings{
		Type: b.Type, Host: testserver.Host, Port: b.Port,
		Optional: map[string]string{"ClientId": clientID, "Qos": fmt.Sprint(qos)},
	}, nil, logger.NewMockClient())
	require.NoError(b.t, err)
	b.t.Cleanup(client.Close)
	require.NoError(b.t, client.Start(nil, nil))
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	require.NoError(b.t, client.WaitConnected(ctx))
	return client
}

// Settings put the service on this bus.
func (b *Broker) Settings() []string {
	return []string{"MESSAGEBUS_DISABLED=false", "MESSAGEBUS_TYPE=" + b.Type, "MESSAGEBUS_HOST=" + testserver.Host, fmt.Sprint("MESSAGEBUS_PORT=", b.Port)}
}

// Envelopes wraps events as a device service does.
func Envelopes(events ...*event.Event) []bus.Message {
	messages := make([]bus.Message, len(events))
	for i, e := range events {
		messages[i] = bus.Message{Topic: Topic, Payload: wire.AppendEnvelope(nil, e.ID, wire.AppendRequest(nil, e))}
	}
	return messages
}

// Send publishes events, and returns once the broker has them.
func (b *Broker) Send(events ...*event.Event) {
	b.t.Helper()
	require.NoError(b.t, b.publish(Envelopes(events...)))
}

// SendRaw publishes payloads as they are.
func (b *Broker) SendRaw(payloads ...[]byte) {
	b.t.Helper()
	for _, payload := range payloads {
		require.NoError(b.t, b.publish([]bus.Message{{Topic: Topic, Payload: payload}}))
	}
}

// publish sends again until the broker confirms, so it outlasts a restart.
func (b *Broker) publish(messages []bus.Message) error {
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	_, err := backoff.Retry(ctx, func() (any, error) {
		return nil, b.publisher.Publish(ctx, messages...)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)))
	return err
}

// Stream publishes events in the background, perSecond of them. After a delay
// it catches up by a tenth of a second at most. The function that it returns
// ends the stream and gives what was sent.
func (b *Broker) Stream(events iter.Seq[*event.Event], perSecond int) (stop func() []*event.Event) {
	var sent []*event.Event
	var err error
	ctx, cancel := context.WithCancel(b.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		next, release := iter.Pull(events)
		defer release()
		interval := time.Second / time.Duration(perSecond)
		for due, more := time.Now(), true; more && err == nil && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			now, first := time.Now(), len(sent)
			for due = now.Add(-min(now.Sub(due), time.Second/10)); more && due.Before(now); due = due.Add(interval) {
				var e *event.Event
				if e, more = next(); more {
					sent = append(sent, e)
				}
			}
			if len(sent) > first {
				err = b.publish(Envelopes(sent[first:]...))
			}
		}
	}()
	return func() []*event.Event {
		b.t.Helper()
		cancel()
		<-done
		require.NoError(b.t, err)
		return slices.Clip(sent)
	}
}
