package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/alert/alerttest"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

const (
	tooHot = `{"name": "too-hot", "device": "oven-*", "resource": "temp", "when": "value > 250", "for": "0s"}`
	// The test machine's own disk may be nearly full.
	noDiskAlert = "HISTORIAN_ALERTS_BUILTIN_DISKFILLING_ENABLED=false"
)

func ovenAt(value float64) *event.Event {
	now := time.Now().UnixNano()
	return &event.Event{ID: uuid.NewString(), Device: "oven-1", Profile: "Oven", Source: "temp", Origin: now, Readings: []event.Reading{
		{ID: uuid.NewString(), Origin: now, Resource: "temp", Type: "Float64", Value: fmt.Sprint(value)},
	}}
}

func awaitEmptyOutboxes(t *testing.T, s *e2e.Service) {
	e2e.Await(t, func() error {
		var reply struct{ Channels []alert.ChannelStatus }
		s.Get("channel/all", &reply)
		for _, c := range reply.Channels {
			if c.Waiting > 0 {
				return fmt.Errorf("notices wait: %+v", c)
			}
		}
		return nil
	})
}

func TestAlertsArriveAfterReceiversWereDownAndWeWereKilled(t *testing.T) {
	certificate := testserver.NewCertificate(t)
	hook := alerttest.NewWebhook(t, nil)
	mail := alerttest.NewMailServer(t, alerttest.MailOptions{Certificate: certificate, Password: "s3cret-password"})
	s := e2e.Start(t, noDiskAlert, "HISTORIAN_FORWARDING_GATEWAY=leeds",
		"HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_CHANNELS_OPS_URL="+hook.URL()+"/s3cret-path",
		"HISTORIAN_CHANNELS_MAIL_TYPE=email", "HISTORIAN_CHANNELS_MAIL_URL=smtp://"+mail.Addr, "HISTORIAN_CHANNELS_MAIL_SECRETNAME=smtp",
		"HISTORIAN_CHANNELS_MAIL_FROM=gateway@example.com", "HISTORIAN_CHANNELS_MAIL_TO=ops@example.com",
		"WRITABLE_INSECURESECRETS_SMTP_SECRETDATA_USERNAME=gateway", "WRITABLE_INSECURESECRETS_SMTP_SECRETDATA_PASSWORD=s3cret-password",
		"WRITABLE_INSECURESECRETS_SMTP_SECRETDATA_CACERT="+certificate.CertPEM)
	s.Call(http.MethodPost, "alertrule", tooHot).Expect(http.StatusCreated)
	s.Call(http.MethodPost, "channel/name/ops/test", "").Expect(http.StatusOK)
	s.Call(http.MethodPost, "channel/name/mail/test", "").Expect(http.StatusOK)

	hook.Stop()
	mail.Stop()
	shown := string(s.Call(http.MethodPost, "channel/name/ops/test", "").Expect(http.StatusBadGateway).Body)
	first := ovenAt(260)
	s.Post(first).Expect(http.StatusCreated)
	s.Kill()
	require.NoError(t, s.Start())
	for range 10 {
		s.Post(ovenAt(249.5)).Expect(http.StatusCreated)
		s.Post(ovenAt(250.5)).Expect(http.StatusCreated)
	}
	s.Post(ovenAt(180)).Expect(http.StatusCreated)
	for _, path := range []string{"status", "config", "channel/all", "/metrics"} {
		shown += string(s.Call(http.MethodGet, path, "").Expect(http.StatusOK).Body)
	}
	require.Contains(t, shown, `historian_channel_waiting{channel="mail"} 2`)
	require.NotContains(t, shown+s.Log(), "s3cret")
	s.Kill()
	require.NoError(t, s.Start())

	hook.Start()
	mail.Start()
	awaitEmptyOutboxes(t, s)
	require.NoError(t, s.Restart())
	awaitEmptyOutboxes(t, s)
	calls, mails := hook.Received(), mail.Received()
	require.Len(t, calls, 3)
	require.Equal(t, alerttest.Notice{
		Rule: "too-hot", State: "firing", DeviceName: "oven-1", ResourceName: "temp", Value: "260", Origin: first.Origin,
		Message: "The condition value > 250 holds.",
	}, calls[1].Notice)
	require.Equal(t, []string{"test", "resolved", "180"}, []string{calls[0].State, calls[2].State, calls[2].Value})
	require.Len(t, mails, 3)
	require.True(t, mails[1].Encrypted)
	require.Equal(t, []string{"[FIRING] too-hot: oven-1 temp at leeds", "[RESOLVED] too-hot: oven-1 temp at leeds"},
		[]string{mails[1].Subject, mails[2].Subject})
}

func TestAlertRoutes(t *testing.T) {
	s := e2e.Start(t, noDiskAlert)
	s.Call(http.MethodPost, "alertrule", tooHot).Expect(http.StatusCreated)
	s.Post(ovenAt(300)).Expect(http.StatusCreated)
	var one struct{ AlertRule json.RawMessage }
	s.Get("alertrule/name/too-hot", &one)
	for _, c := range []struct {
		method, path, body string
		status             int
		holds              string
	}{
		{"POST", "alertrule", tooHot, 409, "already"},
		{"POST", "alertrule", `{"name": "a", "wen": "true"}`, 400, "wen"},
		{"POST", "alertrule", `{"name": "a", "when": "value >"}`, 400, "column"},
		{"POST", "alertrule", `[]`, 400, "one alert rule"},
		{"PUT", "alertrule/name/too-hot", string(one.AlertRule), 200, `"firing":1`},
		{"PUT", "alertrule/name/other", `{"when": "true"}`, 404, "other"},
		{"GET", "alertrule/all", "", 200, `"totalCount":1`},
		{"GET", "alert/all?state=firing&device=oven-1", "", 200, `"value":"300"`},
		{"GET", "alert/all?rule=other", "", 200, `"alerts":[]`},
		{"POST", "alert/id/1/acknowledge", `{"comment": "seen"}`, 200, "acknowledgedAt"},
		{"POST", "alert/id/2/acknowledge", "", 404, "not found"},
		{"GET", "status", "", 200, `"firing":1,"unacknowledged":0`},
		{"PUT", "alertrule/name/too-hot/enable/false", "", 200, `"enabled":false`},
		{"GET", "alert/all?state=resolved", "", 200, "switched off"},
		{"POST", "alert/id/1/resolve", "", 404, "not found"},
		{"POST", "channel/name/other/test", "", 404, "other"},
		{"DELETE", "channel/name/other/outbox", "", 404, "other"},
		{"DELETE", "alertrule/name/too-hot", "", 200, ""},
		{"GET", "alertrule/name/too-hot", "", 404, "too-hot"},
	} {
		require.Contains(t, string(s.Call(c.method, c.path, c.body).Expect(c.status).Body), c.holds, c.path)
	}
}

func TestAlertsOnAndAboutTheBus(t *testing.T) {
	broker, hook := e2e.StartBroker(t, bus.MQTT), alerttest.NewWebhook(t, nil)
	s := e2e.StartOn(t, broker, noDiskAlert, "HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_CHANNELS_OPS_URL="+hook.URL(),
		"HISTORIAN_ALERTS_BUILTIN_BUSDOWN_FOR=5s", "HISTORIAN_ALERTS_BUILTIN_BUSDOWN_CLEARFOR=0")
	listener, err := bus.New(bus.Settings{
		Type: bus.MQTT, Host: testserver.Host, Port: broker.Port, Optional: map[string]string{"ClientId": "listener", "Qos": "0"},
	}, nil, logger.NewMockClient())
	require.NoError(t, err)
	defer listener.Close()
	published := make(chan []byte, 10)
	require.NoError(t, listener.Start([]string{"edgex/alerts/too-hot"}, func(m bus.Message) { published <- append([]byte{}, m.Payload...) }))
	require.NoError(t, listener.WaitConnected(t.Context()))

	s.Call(http.MethodPost, "alertrule", tooHot).Expect(http.StatusCreated)
	broker.Send(ovenAt(300))
	hook.Await(1)
	require.Eventually(t, func() bool { return len(published) > 0 }, time.Minute, 10*time.Millisecond)
	var envelope types.MessageEnvelope
	require.NoError(t, json.Unmarshal(<-published, &envelope))
	require.Equal(t, hook.Received()[0].Body, envelope.Payload)

	broker.SendRaw([]byte("not an event"))
	hook.Await(2)
	broker.Stop()
	hook.Await(3)
	require.NoError(t, broker.Start())
	var told []string
	for _, call := range hook.Await(4) {
		told = append(told, call.Rule+" "+call.State)
	}
	require.Equal(t, []string{"too-hot firing", "dead-letters-rising firing", "bus-down firing", "bus-down resolved"}, told)
}

func TestAlertOnAForwarderThatIsBehind(t *testing.T) {
	hook, target := alerttest.NewWebhook(t, nil), alerttest.NewWebhook(t, nil)
	target.Stop()
	s := e2e.Start(t, noDiskAlert, "HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_CHANNELS_OPS_URL="+hook.URL(),
		"HISTORIAN_FORWARDERS_CLOUD_TYPE=influx", "HISTORIAN_FORWARDERS_CLOUD_URL="+target.URL()+"/s3cret",
		"HISTORIAN_ALERTS_BUILTIN_FORWARDERBEHIND_FOR=0")
	s.Post(ovenAt(20)).Expect(http.StatusCreated)
	call := hook.Await(1)[0]
	require.Equal(t, "forwarder-behind", call.Rule)
	require.Contains(t, string(call.Body), `"subject":"cloud"`)
	require.NotContains(t, string(call.Body), "s3cret")
}
