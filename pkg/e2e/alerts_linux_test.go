package e2e_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/alert/alerttest"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
)

func TestAlertsTellOfAFullDisk(t *testing.T) {
	disk, broker, hook := smallDisk(t, "64m"), e2e.StartBroker(t, bus.MQTT), alerttest.NewWebhook(t, nil)
	s := e2e.StartOn(t, broker, "HISTORIAN_STORE_DIR="+filepath.Join(disk, "data"),
		"HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_CHANNELS_OPS_URL="+hook.URL(),
		"HISTORIAN_ALERTS_BUILTIN_DISKFILLING_FOR=0", "HISTORIAN_ALERTS_BUILTIN_DISKFILLING_CLEARFOR=0",
		"HISTORIAN_ALERTS_BUILTIN_INGESTSTALLED_FOR=1s", "HISTORIAN_ALERTS_BUILTIN_INGESTSTALLED_CLEARFOR=0")
	s.Call(http.MethodPost, "alertrule", tooHot).Expect(http.StatusCreated)
	free := fillUp(t, disk, 0)
	awaitHealthz(s, http.StatusServiceUnavailable)
	broker.Send(ovenAt(300))
	hook.Await(2) // the reading is judged once it is stored
	free()
	s.AwaitEvents(1)
	var told []string
	for _, call := range hook.Await(5) {
		told = append(told, call.Rule+" "+call.State)
	}
	require.ElementsMatch(t, []string{
		"too-hot firing", "disk-filling firing", "ingest-stalled firing", "disk-filling resolved", "ingest-stalled resolved",
	}, told)
}
