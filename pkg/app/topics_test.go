package app_test

import (
	"testing"

	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestTheServicesOwnTalkIsNoDeadLetter(t *testing.T) {
	t.Parallel()
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, "TRIGGER_SUBSCRIBETOPICS=#")
	sender := broker.Connect("stack", 1)
	publish := func(topic string, payload []byte) {
		envelope := types.MessageEnvelope{ContentType: "application/json", Payload: payload}
		require.NoError(t, sender.PublishEnvelope(t.Context(), "edgex/"+topic, envelope))
	}
	talk := []string{
		"system-events/core-metadata/device/add/device-virtual/pump", "telemetry/core-data/EventsPersisted",
		"alerts/too-hot", "configs/edgex/v4/core-data/Writable/LogLevel", "core/command/request/pump/running/get",
		"device/command/request/device-virtual/pump/running/get", "device-virtual/validate/device", "response/a/1",
	}
	for _, topic := range talk {
		publish(topic, []byte(`{"apiVersion": "v3", "type": "device", "details": `+pumpDevice+`}`))
	}
	publish("telemetry/plant", wire.AppendEvent(nil, someEvents(t, 1)[0], false))
	publish("events/device/junk", []byte(`{}`))
	want := e2e.Counters{Received: len(talk) + 2, Stored: 1, DeadLetters: 1, Ignored: len(talk)}
	require.Equal(t, want, service.AwaitReceived(want.Received))
}
