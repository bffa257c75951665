package bus_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestKeepNoSessionLeavesNothingQueued(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.MQTT, testserver.Mosquitto())
	sender := b.publisher()
	for range 2 {
		var in inbox
		c := b.client("historian")
		c.KeepNoSession()
		require.NoError(t, c.Start([]string{events}, in.add))
		awaitConnected(t, c)
		publish(t, sender, eventTopic, "heard")
		require.Equal(t, []string{"heard"}, payloads(in.drain(t, c, 1)))
		c.Close()
		publish(t, sender, eventTopic, "missed")
	}
}
