package simulate

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestPublisherReachesEveryBus(t *testing.T) {
	events := slices.Collect(Plant{}.Events(spanOf(noon, time.Minute)))
	for kind, spec := range map[string]testserver.Spec{
		bus.MQTT:          testserver.Mosquitto(),
		bus.Redis:         testserver.Redis(),
		bus.RedisStreams:  testserver.Redis(),
		bus.NATSCore:      testserver.NATS(),
		bus.NATSJetStream: testserver.NATS(),
	} {
		t.Run(kind, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			settings := bus.Settings{Type: kind, Host: testserver.Host, Port: testserver.Start(t, spec).Port}
			subscribing := settings
			subscribing.Optional = map[string]string{"ClientId": "listener"}
			subscriber, err := bus.New(subscribing, nil, logger.NewMockClient())
			require.NoError(t, err)
			defer subscriber.Close()
			heard := make(chan bus.Message, len(events))
			require.NoError(t, subscriber.Start([]string{"edgex/events/#"}, func(m bus.Message) { heard <- m }))
			require.NoError(t, subscriber.WaitConnected(ctx))

			publisher, err := Connect(ctx, settings, nil, logger.NewMockClient())
			require.NoError(t, err)
			defer publisher.Close()
			_, err = Send(ctx, slices.Values(events[:20]), Pace{Rate: math.MaxFloat64}, publisher.Send)
			require.NoError(t, err)
			require.NoError(t, publisher.SendAll(ctx, events[20:]))

			var got []*event.Event
			for range events {
				select {
				case message := <-heard:
					e, err := wire.Decode(message.Payload)
					require.NoError(t, err)
					require.Equal(t, "edgex/events/device/device-simulator/"+e.Profile+"/"+e.Device+"/all", message.Topic)
					got = append(got, e)
				case <-ctx.Done():
					t.Fatalf("only %d of %d events came", len(got), len(events))
				}
			}
			require.ElementsMatch(t, events, got) // Redis Streams keep order only within a topic
		})
	}
}
