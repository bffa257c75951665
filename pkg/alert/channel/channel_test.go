package channel_test

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/requests"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/alert/alerttest"
	"github.com/edgehistorian/app-historian/pkg/alert/channel"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

var message = channel.Message{
	ID: uuid.NewString(), Severity: "critical", Subject: "炉温 is high", Text: "Too hot.\n.\nReally.", JSON: []byte(`{"rule":"hot"}`),
}

func send(t *testing.T, s channel.Settings, secret map[string]string) error {
	t.Helper()
	s.SecretName = "login"
	require.NoError(t, s.Validate())
	return channel.Send(t.Context(), s, channel.Credentials{
		Secret:       func(string) (map[string]string, error) { return secret, nil },
		ServiceToken: func() (string, error) { return "service-jwt", nil },
	}, message)
}

func mailTo(url, to string) channel.Settings {
	return channel.Settings{Type: channel.Email, URL: url, From: "Gateway <gateway@example.com>", To: to}
}

func TestWebhookCredentials(t *testing.T) {
	hook := alerttest.NewWebhook(t, nil)
	for want, secret := range map[string]map[string]string{
		"": nil, "Bearer abc": {"token": "abc\n"}, "Basic dTpw": {"username": "u", "password": "p"},
	} {
		require.NoError(t, send(t, channel.Settings{Type: "Webhook", URL: hook.URL()}, secret))
		calls := hook.Received()
		last := calls[len(calls)-1]
		require.Equal(t, want, last.Header.Get("Authorization"))
		require.Equal(t, message.ID, last.Header.Get("Idempotency-Key"))
		require.Equal(t, message.JSON, last.Body)
	}
}

func TestWebhookChecksTheCertificateAndKeepsItsURLQuiet(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	s := channel.Settings{Type: channel.Webhook, URL: server.URL + "/s3cret?key=s3cret"}
	err := send(t, s, nil)
	require.ErrorContains(t, err, "certificate")
	require.NotContains(t, err.Error(), "s3cret")
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, send(t, s, map[string]string{"cacert": string(ca)}))
}

func TestWebhookFollowsNoRedirect(t *testing.T) {
	hook := alerttest.NewWebhook(t, nil)
	server := httptest.NewServer(http.RedirectHandler(hook.URL(), http.StatusTemporaryRedirect))
	defer server.Close()
	require.ErrorContains(t, send(t, channel.Settings{Type: channel.Webhook, URL: server.URL}, nil), "307")
	require.Empty(t, hook.Received())
}

func TestSupportNotifications(t *testing.T) {
	var inner atomic.Int32
	got := make(chan *http.Request, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got <- r
		var list []requests.AddNotificationRequest // which validates itself
		if json.NewDecoder(r.Body).Decode(&list) != nil || list[0].Notification.Id != message.ID {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusMultiStatus)
		_ = json.NewEncoder(w).Encode([]map[string]int32{{"statusCode": inner.Load()}})
	}))
	defer server.Close()
	for status, arrives := range map[int32]bool{201: true, 409: true, 500: false} {
		inner.Store(status)
		err := send(t, channel.Settings{Type: channel.EdgeX, URL: server.URL + "/"}, nil)
		require.Equal(t, arrives, err == nil, "%d: %v", status, err)
		r := <-got
		require.Equal(t, "/api/v3/notification", r.URL.Path)
		require.Equal(t, "Bearer service-jwt", r.Header.Get("Authorization"))
	}
}

func TestMailWithTLSAndLogin(t *testing.T) {
	certificate := testserver.NewCertificate(t)
	for _, scheme := range []string{"smtp", "smtps"} {
		server := alerttest.NewMailServer(t, alerttest.MailOptions{Certificate: certificate, Implicit: scheme == "smtps", Password: "right"})
		s := mailTo(scheme+"://"+server.Addr, `"Ops, night" <a@example.com>, b@example.com`)
		require.ErrorContains(t, send(t, s, map[string]string{"username": "u", "password": "right"}), "certificate")
		err := send(t, s, map[string]string{"username": "u", "password": "s3cret", "cacert": certificate.CertPEM})
		require.ErrorContains(t, err, "*** is the wrong password")
		require.Empty(t, server.Received())

		require.NoError(t, send(t, s, map[string]string{"username": "u", "password": "right", "cacert": certificate.CertPEM}))
		got := server.Received()[0]
		require.True(t, got.Encrypted)
		require.Equal(t, []string{"a@example.com", "b@example.com"}, got.To)
		require.Equal(t, message.Subject, got.Subject)
		require.Equal(t, "Too hot.\r\n.\r\nReally.\r\n", got.Text)
	}
}

func TestMailPassesOverAnAddressThatIsGone(t *testing.T) {
	server := alerttest.NewMailServer(t, alerttest.MailOptions{})
	require.ErrorIs(t, send(t, mailTo("smtp://"+server.Addr, "gone@example.com, b@example.com"), nil), channel.ErrPartly)
	require.Len(t, server.Received(), 1)
	require.Equal(t, []string{"b@example.com"}, server.Received()[0].To)

	err := send(t, mailTo("smtp://"+server.Addr, "gone@example.com"), nil)
	require.ErrorContains(t, err, "no such mailbox")
	require.NotErrorIs(t, err, channel.ErrRefused, "it waits for the settings to be mended")
}

func TestASilentServerTimesOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = io.Copy(io.Discard, conn) }()
		}
	}()
	address := listener.Addr().String()
	for _, s := range []channel.Settings{mailTo("smtp://"+address, "a@example.com"), {Type: channel.Webhook, URL: "http://" + address}} {
		s.Timeout = 100 * time.Millisecond
		require.ErrorContains(t, send(t, s, nil), "no answer within 100ms")
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, s := range map[string]channel.Settings{
		"Type is":             {Type: "sms", URL: "http://localhost"},
		"URL must be":         {Type: channel.Webhook, URL: "localhost/s3cret"},
		"no user or":          {Type: channel.Webhook, URL: "http://u:s3cret@localhost"},
		"Category is":         {Type: channel.EdgeX, URL: "http://localhost", Category: "a b"},
		"From is":             {Type: channel.Email, URL: "smtp://localhost", To: "a@example.com"},
		"To is":               mailTo("smtp://localhost", "a@example.com; b@example.com"),
		"Plaintext goes only": {Type: channel.Email, URL: "smtps://localhost", Plaintext: true},
	} {
		err := s.Validate()
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "s3cret")
	}
}
