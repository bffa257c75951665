package forward_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// requireLogin tries each wrong secret, which must be an outage with its cause, and then the right one.
func requireLogin(t *testing.T, settings forward.Settings, right map[string]string, wrong map[string]map[string]string) {
	settings.SecretName = "cloud"
	r := newRig(t)
	r.commit(plant(0, 10)...)
	for cause, changes := range wrong {
		secret := map[string]string{}
		for _, part := range []map[string]string{right, changes} {
			for key, value := range part {
				secret[key] = value
			}
		}
		r.secret.Store(&secret)
		r.forward(settings)
		require.Zero(t, r.awaitOutage(cause).Cursor)
	}
	r.secret.Store(&right)
	require.EqualValues(t, 30, r.awaitSent().ReadingsSent)
}

func TestLoginAndTLS(t *testing.T) {
	t.Parallel()
	cert, stranger := testserver.NewCertificate(t), testserver.NewCertificate(t)
	right := map[string]string{"username": "postgres", "password": testserver.PostgresPassword, "cacert": cert.CertPEM}
	wrong := func(refused string) map[string]map[string]string {
		return map[string]map[string]string{refused: {"password": "mistyped"}, "certificate": {"cacert": stranger.CertPEM}}
	}
	t.Run("VictoriaMetrics", func(t *testing.T) {
		spec := testserver.VictoriaMetrics("", "-tls", "-tlsCertFile", cert.CertFile, "-tlsKeyFile", cert.KeyFile,
			"-httpAuth.username", right["username"], "-httpAuth.password", right["password"])
		spec.Ready = nil
		requireLogin(t, forward.Settings{Type: forward.Influx, URL: "https://" + testserver.Start(t, spec).Addr()}, right, wrong("401"))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		requireLogin(t, forward.Settings{Type: forward.Postgres, URL: "postgres://" + startPostgres(t, &cert).Addr() + "/postgres"}, right, wrong("28P01"))
	})
	t.Run("Mosquitto", func(t *testing.T) {
		passwords, rights := filepath.Join(t.TempDir(), "passwords"), filepath.Join(t.TempDir(), "acl")
		require.NoError(t, os.WriteFile(passwords, nil, 0o600))
		require.NoError(t, os.WriteFile(rights, []byte("user postgres\ntopic write edgex/#\n"), 0o600))
		for _, user := range []string{"postgres", "guest"} {
			require.NoError(t, exec.Command(testserver.Need(t, "mosquitto_passwd"), "-b", passwords, user, right["password"]).Run())
		}
		s := testserver.Start(t, testserver.Mosquitto("password_file "+passwords, "acl_file "+rights,
			"certfile "+cert.CertFile, "keyfile "+cert.KeyFile, "cafile "+cert.CertFile, "require_certificate true"))
		secret := map[string]string{"username": "postgres", "password": right["password"], "cacert": cert.CertPEM, "clientcert": cert.CertPEM, "clientkey": cert.KeyPEM}
		mistakes := wrong("refused us")
		mistakes["refused a message"] = map[string]string{"username": "guest"}
		requireLogin(t, forward.Settings{Type: forward.MQTT, URL: "mqtts://" + s.Addr()}, secret, mistakes)
	})
	t.Run("historian", func(t *testing.T) {
		hub := e2e.Start(t, "HISTORIAN_AUTH_MODE=token")
		token := func(role string) map[string]string {
			return map[string]string{"token": e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + hub.StoreDir()}, "token", "--role", role).Stdout}
		}
		requireLogin(t, forward.Settings{Type: forward.EdgeX, URL: hub.URL}, token("operator"),
			map[string]map[string]string{"401": {"token": "mistyped"}, "403": token("viewer")})
	})
}

// standIn is a target that answers as the test says.
func standIn(t *testing.T, answer http.HandlerFunc) string {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	return server.URL
}

func TestInfluxDB2Request(t *testing.T) {
	r := newRig(t)
	r.secret.Store(&map[string]string{"token": "abc"})
	r.commit(plant(0, 1)...)
	r.forward(forward.Settings{Type: forward.Influx, SecretName: "cloud", URL: standIn(t, func(w http.ResponseWriter, got *http.Request) {
		if got.RequestURI != "/api/v2/write?bucket=b&org=o&precision=ns" || got.Header.Get("Authorization") != "Token abc" {
			http.NotFound(w, got)
		}
	}) + "?org=o&bucket=b&precision=s"})
	r.awaitSent()
}

func TestOnlyTheTargetsWordIsAnAcknowledgement(t *testing.T) {
	var visits atomic.Int64
	elsewhere := standIn(t, func(http.ResponseWriter, *http.Request) { visits.Add(1) })
	for _, kind := range []string{forward.Influx, forward.EdgeX} {
		for cause, answer := range map[string]http.HandlerFunc{
			"302, a redirect": http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP,
			"307, a redirect": http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP,
			"200.*Sign in":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
			"400":             func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
		} {
			r := newRig(t)
			r.commit(plant(0, 3)...)
			r.forward(forward.Settings{Type: kind, URL: standIn(t, answer)})
			require.Zero(t, r.awaitOutage(cause).Cursor)
			r.Close()
		}
	}
	require.Zero(t, visits.Load())
}

func TestRetryAfter(t *testing.T) {
	// The target's clock is years from ours.
	for _, after := range []string{"600", "Mon, 01 Jan 2001 00:10:00 GMT"} {
		var requests atomic.Int64
		r := newRig(t)
		r.commit(plant(0, 3)...)
		r.forward(forward.Settings{Type: forward.Influx, URL: standIn(t, func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 {
				w.Header().Set("Date", "Mon, 01 Jan 2001 00:00:00 GMT")
				w.Header().Set("Retry-After", after)
				w.WriteHeader(http.StatusTooManyRequests)
			}
		})})
		s := r.await("failed", func(s forward.Status) bool { return s.Failures == 1 })
		require.WithinDuration(t, s.LastErrorTime.Add(10*time.Minute), s.NextTry, time.Second)
		time.Sleep(5 * r.shared.MaxRetryInterval)
		require.EqualValues(t, 1, requests.Load())
		require.NoError(t, r.SetPaused("cloud", false))
		r.awaitSent()
	}
}

func TestSecretsInURLsStayHidden(t *testing.T) {
	echo := strings.TrimPrefix(standIn(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, r.RequestURI+" "+password, http.StatusBadGateway)
	}), "http://")
	port, err := testserver.FreePort()
	require.NoError(t, err)
	for _, address := range []string{echo, fmt.Sprint(testserver.Host, ":", port)} {
		for _, settings := range []forward.Settings{
			{Type: forward.Influx, URL: "http://me:hush%2F1@" + address + "/hush2/write?db=x&p=hush+3"},
			{Type: forward.EdgeX, URL: "http://me:hush1@" + address + "/hush2/"},
			{Type: forward.Postgres, URL: "postgres://me:hush1@" + address + "/x?sslpassword=hush2&sslmode=bad"},
			{Type: forward.MQTT, URL: "mqtt://me:hush1@" + address},
		} {
			r := newRig(t)
			r.shared.Timeout = 100 * time.Millisecond
			r.commit(plant(0, 3)...)
			r.forward(settings)
			require.NotContains(t, fmt.Sprint(r.awaitOutage("."), &r.log), "hush")
			require.Equal(t, 1, strings.Count(r.log.String(), "cannot send"))
			r.Close()
		}
	}
}
