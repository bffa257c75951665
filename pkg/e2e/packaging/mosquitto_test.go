package packaging

import (
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestDurableMosquittoKeepsWhatWeMiss(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT, "include_dir "+filepath.Join(root(t), "res/mosquitto/conf.d"))
	var heard atomic.Int64
	subscribe := func() *bus.Client {
		c, err := bus.New(bus.Settings{
			Type: bus.MQTT, Host: testserver.Host, Port: broker.Port, Optional: map[string]string{"ClientId": "historian"},
		}, nil, logger.NewMockClient())
		require.NoError(t, err)
		t.Cleanup(c.Close)
		require.NoError(t, c.Start([]string{e2e.Topic}, func(bus.Message) { heard.Add(1) }))
		require.NoError(t, c.WaitConnected(t.Context()))
		return c
	}
	subscribe().Close()
	messages := slices.Repeat([]bus.Message{{Topic: e2e.Topic, Payload: make([]byte, 800)}}, 3000)
	unconfirmed := broker.Connect("qos0", 0)
	require.NoError(t, unconfirmed.Publish(t.Context(), messages...))
	unconfirmed.Close()
	require.NoError(t, broker.Connect("qos1", 1).Publish(t.Context(), messages...))
	require.NoError(t, broker.Restart())

	subscribe()
	require.Eventually(t, func() bool { return heard.Load() == 6000 }, time.Minute, 10*time.Millisecond)
}
