package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/testserver"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// TestMain lets the test binary stand in for the example's.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_EXAMPLE") == "" {
		os.Exit(m.Run())
	}
	main()
}

// startExample returns a function that counts a text in the example's log, and one that kills it.
func startExample(t *testing.T, broker *testserver.Server, dir string) (count func(string) int, kill func()) {
	port, err := testserver.FreePort()
	require.NoError(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{
		"RUN_EXAMPLE=1", "EDGEX_SECURITY_SECRET_STORE=false", "APPLICATIONSETTINGS_STOREDIR=" + dir,
		"SERVICE_HOST=" + testserver.Host, fmt.Sprint("SERVICE_PORT=", port),
		"MESSAGEBUS_HOST=" + testserver.Host, fmt.Sprint("MESSAGEBUS_PORT=", broker.Port),
	}
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	read := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	count = func(text string) int { return strings.Count(read(), text) }
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(func() {
		if kill(); t.Failed() {
			t.Log(read())
		}
	})
	require.Eventually(t, func() bool { return count("The example is running") > 0 }, time.Minute, 20*time.Millisecond)
	return count, kill
}

func TestEachEventIsKeptOnceAcrossAKill(t *testing.T) {
	broker, dir := testserver.Start(t, testserver.Mosquitto()), t.TempDir()
	publisher, err := bus.New(bus.Settings{
		Type: bus.MQTT, Protocol: "tcp", Host: testserver.Host, Port: broker.Port, AuthMode: bus.AuthNone,
		Optional: map[string]string{"Qos": "1"},
	}, nil, logger.NewMockClient())
	require.NoError(t, err)
	defer publisher.Close()
	require.NoError(t, publisher.Start(nil, nil))
	require.NoError(t, publisher.WaitConnected(t.Context()))

	const perRun = 100
	var events []*event.Event
	var messages []bus.Message
	for range 2 {
		for range perRun {
			origin := time.Now().UnixNano()
			e := &event.Event{ID: uuid.NewString(), Device: "pump", Profile: "Pump", Source: "flow", Origin: origin, Readings: []event.Reading{
				{Origin: origin, Resource: "flow", Type: "Int32", Value: "7"},
			}}
			m := bus.Message{Topic: "edgex/events/device/modbus/Pump/pump/flow", Payload: wire.AppendEnvelope(nil, e.ID, wire.AppendRequest(nil, e))}
			events, messages = append(events, e), append(messages, m, m)
		}
		count, kill := startExample(t, broker, dir)
		require.NoError(t, publisher.Publish(t.Context(), messages...))
		require.Eventually(t, func() bool {
			for _, e := range events[len(events)-perRun:] {
				if count(e.ID) == 0 {
					return false
				}
			}
			return true
		}, time.Minute, 20*time.Millisecond)
		kill()
		require.Equal(t, perRun, count("Kept event"))
	}

	history, err := store.Open(storetest.Settings(dir), logger.NewMockClient())
	require.NoError(t, err)
	defer history.Close()
	require.NoError(t, history.Check(t.Context()))
	require.EqualValues(t, len(events), history.Stats().Events)
	found, err := history.Contains(events)
	require.NoError(t, err)
	require.NotContains(t, found, false)
}
