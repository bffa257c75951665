package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	sdk "github.com/edgexfoundry/app-functions-sdk-go/v3/pkg"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// serve runs the queue as the trigger of a real SDK service, until stop is called.
func (f *fixture) serve(t *testing.T) (stop func()) {
	port, err := testserver.FreePort()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "configuration.yaml"), fmt.Appendf(nil, `
Writable: {LogLevel: ERROR, Telemetry: {Interval: 0s}}
Service: {Host: %s, Port: %d, RequestTimeout: 5s}
MessageBus: {Disabled: true}
Trigger: {Type: %s}
`, testserver.Host, port, ingest.TriggerType), 0o600))
	t.Setenv("EDGEX_SECURITY_SECRET_STORE", "false")
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"test", "-cd", dir}

	service, ok := sdk.NewAppServiceWithTargetType("app-historian", &[]byte{})
	require.True(t, ok)
	require.NoError(t, f.Register(service))
	ended := make(chan error, 1)
	go func() { ended <- service.Run() }()
	_, err = f.Post(t.Context(), address, body(0)) // answered once the trigger runs
	require.NoError(t, err)
	return func() {
		service.Stop()
		require.NoError(t, <-ended)
	}
}

func newClient(t *testing.T, broker *testserver.Server, id string) *bus.Client {
	client, err := bus.New(bus.Settings{
		Type: bus.MQTT, Protocol: "tcp", Host: testserver.Host, Port: broker.Port, AuthMode: bus.AuthNone,
		Optional: map[string]string{"ClientId": id, "Qos": "1"},
	}, nil, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestTheSDKRunsTheStagesAndDrainsAtItsEnd(t *testing.T) {
	f := newFixture(t, patient(), nil)
	f.pipeline.SetRules(markOrPanic)
	stop := f.serve(t)
	for n := range 20 {
		f.Receive(atQoS1(n + 1))
	}
	stop()
	require.Equal(t, ingest.Counters{Received: 21, Result: ingest.Result{Stored: 20, DeadLetters: 1}}, f.Counters())
	require.EqualValues(t, 20, f.broker.acked.Load())
	require.True(t, f.broker.stopped.Load())
}

func TestMosquittoRedeliversWhatAStallReturned(t *testing.T) {
	const count = 500
	broker := testserver.Start(t, testserver.Mosquitto())
	client, publisher := newClient(t, broker, "historian"), newClient(t, broker, "publisher")
	f := newFixture(t, small(time.Hour), client)
	defer f.serve(t)()
	require.NoError(t, f.Update(small(100*time.Millisecond)))
	require.NoError(t, client.Start([]string{"edgex/events/#"}, f.Receive))
	require.NoError(t, publisher.Start(nil, nil))
	require.NoError(t, client.WaitConnected(t.Context()))
	require.NoError(t, publisher.WaitConnected(t.Context()))

	f.disk.failing.Store(true)
	for n := range count {
		require.NoError(t, publisher.Publish(t.Context(), atQoS0(n+1)))
	}
	f.until(func(c ingest.Counters) bool { return c.Returned > 0 && !client.State().Connected })
	require.Contains(t, client.State().Outages[0].Cause, "stalled")

	f.disk.failing.Store(false)
	c := f.until(func(c ingest.Counters) bool { return c.Stored == count+1 })
	require.Zero(t, c.Shed)
	require.EqualValues(t, count+1, f.disk.Stats().Events)
}
