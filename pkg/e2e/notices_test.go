package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/alert/alerttest"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

var awkwardNames = []string{
	"Oven too hot", "a+b", "#1", "line/2", "50%", "炉温 🔥", "*", ">", "$SYS", "pm2.5", "Too hot.", ".", "wait...what",
	`"<b>" & \`, "=?utf-8?q?x?=", strings.Repeat("é", 64),
}

// busNotice is a notice as a subscriber gets it.
type busNotice struct {
	Topic, Rule, Gateway string
}

// listenForNotices returns a function that waits for the next one.
func listenForNotices(t *testing.T, broker *e2e.Broker) (next func() busNotice) {
	listener, err := bus.New(bus.Settings{
		Type: broker.Type, Host: testserver.Host, Port: broker.Port,
		Optional: map[string]string{"ClientId": "listener", "Qos": "0"},
	}, nil, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(listener.Close)
	notices := make(chan busNotice, 100)
	require.NoError(t, listener.Start([]string{"edgex/alerts/#"}, func(m bus.Message) {
		// NATS has the envelope in headers, and the notice is then the whole message.
		envelope := struct{ Payload []byte }{append([]byte{}, m.Payload...)}
		notice := busNotice{Topic: m.Topic}
		_ = json.Unmarshal(m.Payload, &envelope)
		_ = json.Unmarshal(envelope.Payload, &notice)
		notices <- notice
	}))
	require.NoError(t, listener.WaitConnected(t.Context()))
	return func() busNotice {
		select {
		case notice := <-notices:
			return notice
		case <-time.After(time.Minute):
			require.FailNow(t, "no notice came over the bus")
			return busNotice{}
		}
	}
}

// addRuleThatFires has a device of its own for each rule, so that the notices come in the order of the calls.
func addRuleThatFires(t *testing.T, s *e2e.Service, name, description string) {
	hot := ovenAt(300)
	hot.Device = hot.ID
	rule, err := json.Marshal(map[string]string{
		"name": name, "description": description, "device": hot.Device, "when": "value > 250",
	})
	require.NoError(t, err)
	s.Call(http.MethodPost, "alertrule", string(rule)).Expect(http.StatusCreated)
	s.Post(hot).Expect(http.StatusCreated)
}

func TestNoticesWithAwkwardNamesArriveOnEveryBus(t *testing.T) {
	for _, busType := range []string{bus.MQTT, bus.Redis, bus.RedisStreams, bus.NATSCore, bus.NATSJetStream} {
		t.Run(busType, func(t *testing.T) {
			broker := e2e.StartBroker(t, busType)
			s := e2e.StartOn(t, broker, noDiskAlert)
			next := listenForNotices(t, broker)
			var arrived []string
			for _, name := range awkwardNames {
				addRuleThatFires(t, s, name, "")
			}
			for range awkwardNames {
				notice := next()
				inTopic, err := url.PathUnescape(strings.TrimPrefix(notice.Topic, "edgex/alerts/"))
				require.NoError(t, err)
				if busType != bus.MQTT && notice.Rule != "line/2" { // to the others, a dot is a slash
					inTopic = strings.ReplaceAll(inTopic, "/", ".")
				}
				require.Equal(t, notice.Rule, inTopic)
				arrived = append(arrived, notice.Rule)
			}
			require.ElementsMatch(t, awkwardNames, arrived)
		})
	}
}

func TestNoticesWithAwkwardNamesArriveByMailAndWebhookOverTLS(t *testing.T) {
	certificate := testserver.NewCertificate(t)
	hook := alerttest.NewTLSWebhook(t, certificate)
	mail := alerttest.NewMailServer(t, alerttest.MailOptions{Certificate: certificate, Implicit: true})
	s := e2e.Start(t, noDiskAlert, "HISTORIAN_FORWARDING_GATEWAY=leeds-3",
		"HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_CHANNELS_OPS_URL="+hook.URL(),
		"HISTORIAN_CHANNELS_MAIL_TYPE=email", "HISTORIAN_CHANNELS_MAIL_URL=smtps://"+mail.Addr,
		"HISTORIAN_CHANNELS_MAIL_FROM=gateway@example.com", "HISTORIAN_CHANNELS_MAIL_TO=ops@example.com",
		"HISTORIAN_CHANNELS_OPS_SECRETNAME=ca", "HISTORIAN_CHANNELS_MAIL_SECRETNAME=ca",
		"WRITABLE_INSECURESECRETS_CA_SECRETDATA_CACERT="+certificate.CertPEM)
	for _, name := range awkwardNames {
		addRuleThatFires(t, s, name, "")
	}
	calls, mails := hook.Await(len(awkwardNames)), mail.Await(len(awkwardNames))
	for i, name := range awkwardNames {
		require.Equal(t, name, calls[i].Rule)
		require.Contains(t, string(calls[i].Body), `"gateway":"leeds-3"`)
		require.True(t, mails[i].Encrypted)
		require.Contains(t, mails[i].Text, "Rule: "+name+"\r\n")
		require.Contains(t, mails[i].Text, "Gateway: leeds-3\r\n")
		require.Contains(t, mails[i].Subject, "leeds-3")
	}
}

func TestGatewaysOnHostsOfOneNameAreToldApart(t *testing.T) {
	hook := alerttest.NewWebhook(t, nil)
	settings := []string{noDiskAlert, "HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_CHANNELS_OPS_URL=" + hook.URL()}
	nameOf := func(s *e2e.Service) string {
		s.Call(http.MethodPost, "channel/name/ops/test", "").Expect(http.StatusOK)
		calls := hook.Received()
		var notice struct{ Gateway string }
		require.NoError(t, json.Unmarshal(calls[len(calls)-1].Body, &notice))
		return notice.Gateway
	}
	one, other := e2e.Start(t, settings...), e2e.Start(t, settings...)
	name := nameOf(one)
	require.NotEqual(t, name, nameOf(other))
	one.Kill()
	require.NoError(t, one.Start())
	require.Equal(t, name, nameOf(one))
}

func TestANoticeThatTheBrokerRefusesStopsOnlyItself(t *testing.T) {
	acl := filepath.Join(t.TempDir(), "acl")
	require.NoError(t, os.WriteFile(acl, []byte("topic deny edgex/alerts/odd\ntopic readwrite edgex/#\n"), 0o600))
	for name, c := range map[string]struct{ busType, line string }{
		"MQTT, by its size":   {bus.MQTT, "max_packet_size 1500"},
		"MQTT, by its topic":  {bus.MQTT, "acl_file " + acl},
		"Redis, by its topic": {bus.Redis, "user default on nopass ~* +@all resetchannels &edgex.events &edgex.events.* &edgex.alerts.plain"},
		"NATS, by its size":   {bus.NATSCore, "max_payload: 1500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := e2e.StartBroker(t, c.busType, c.line)
			s := e2e.StartOn(t, broker, noDiskAlert)
			addRuleThatFires(t, s, "odd", strings.Repeat("x", 1024))
			addRuleThatFires(t, s, "plain", "")
			e2e.Await(t, func() error {
				var reply struct{ Channels []alert.ChannelStatus }
				s.Get("channel/all", &reply)
				outbox := reply.Channels[0]
				if outbox.Sent != 1 || outbox.Waiting != 1 && outbox.LastDrop.Rule != "odd" {
					return fmt.Errorf("the bus's outbox is at %+v", outbox)
				}
				return nil
			})
		})
	}
}
