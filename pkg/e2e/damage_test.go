package e2e_test

import (
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestAResendIntoADamagedBlockBecomesADeadLetter(t *testing.T) {
	events := someEvents(t, 6002)
	for _, e := range events {
		e.Device = "pump"
	}
	old, fresh := events[:6000], events[6000:]
	dir := t.TempDir()
	s := storetest.OpenWith(t, storetest.Settings(dir))
	_, err := s.Commit(old)
	require.NoError(t, err)
	require.NoError(t, s.Settle())
	require.NoError(t, s.Close())
	id := uuid.MustParse(old[100].ID)
	storetest.FlipBit(t, dir, id[:])

	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, "HISTORIAN_STORE_DIR="+dir)
	broker.Send([]*event.Event{fresh[0], old[100], old[5999], fresh[1]}...)
	require.Equal(t, e2e.Counters{Received: 4, Stored: 2, Duplicates: 1, DeadLetters: 1}, service.AwaitReceived(4))
	require.Contains(t, string(service.Call(http.MethodGet, "deadletter/all", "").Body), "the store is damaged")
	require.Contains(t, service.Call(http.MethodGet, "/healthz", "").Message(), "repair")
	require.Contains(t, service.Post(old[100]).Expect(http.StatusInternalServerError).Message(), "the store is damaged")
}
