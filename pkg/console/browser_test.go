package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// browser returns a function that runs one of web/test's files in Chromium. Variables are NAME=value.
func browser(t *testing.T) func(file, address string, variables ...string) {
	web, chromium := e2e.NeedConsole(t), testserver.Need(t, "chromium")
	return func(file, address string, variables ...string) {
		cmd := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "test/"+file)
		cmd.Dir, cmd.Env = web, append(append(os.Environ(), "CHROMIUM="+chromium, "CONSOLE_URL="+address), variables...)
		output, err := cmd.CombinedOutput()
		t.Logf("%s", output)
		require.NoError(t, err)
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestConsoleIsSmallAndCarriesItsLicences(t *testing.T) {
	web := e2e.NeedConsole(t)
	service := e2e.Start(t)
	request := service.Request(http.MethodGet, "/", nil)
	request.Header.Set("Accept-Encoding", "gzip")
	reply := service.Do(request).Expect(http.StatusOK)
	t.Logf("%d bytes compressed", len(reply.Body))
	require.Equal(t, "gzip", reply.Header.Get("Content-Encoding"))
	require.LessOrEqual(t, len(reply.Body), 150_000)
	require.NotContains(t, reply.Header.Get("Content-Security-Policy"), "unsafe")

	page := string(service.Call(http.MethodGet, "/", "").Body)
	for _, name := range []string{"preact", "uplot", "lossless-json"} {
		require.Regexp(t, name+` [\d.]+\s+(The )?MIT License`, page)
	}
	lock, err := os.ReadFile(filepath.Join(web, "package-lock.json"))
	require.NoError(t, err)
	require.NotContains(t, string(lock), `"resolved"`, "the lock file must work with any registry")
}

func TestDataPages(t *testing.T) {
	browser(t)("data.js", e2e.Start(t).URL+"/")
}

func TestManagingPages(t *testing.T) {
	run := browser(t)
	webhook := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	service := e2e.Start(t, "HISTORIAN_CHANNELS_OPS_TYPE=webhook", "HISTORIAN_CHANNELS_OPS_URL="+webhook)
	backup := filepath.Join(t.TempDir(), "saved.backup")
	run("manage.js", service.URL+"/", "BACKUP_FILE="+backup)
	restored := e2e.Run(t, nil, "restore", backup, "--dir", filepath.Join(t.TempDir(), "restored"))
	require.Zero(t, restored.ExitCode, restored.Stderr)
}

func TestOverviewOfATroubledService(t *testing.T) {
	run := browser(t)
	broker := e2e.StartBroker(t, bus.MQTT)
	target := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	service := e2e.StartOn(t, broker, "HISTORIAN_FORWARDERS_CLOUD_TYPE=edgex", "HISTORIAN_FORWARDERS_CLOUD_URL="+target)
	broker.SendRaw([]byte("<script>alert(1)</script>"))
	service.AwaitReceived(1)
	broker.Stop()
	service.AwaitBus(false)
	run("trouble.js", service.URL+"/")
}

// The proxy is as EdgeX's gateway with the page let through: it strips a prefix and the port, and wants a token.
func TestSignInUnderAPathPrefix(t *testing.T) {
	run := browser(t)
	service := e2e.Start(t, "HISTORIAN_AUTH_MODE=token")
	address, err := url.Parse(service.URL)
	require.NoError(t, err)
	proxy := http.StripPrefix("/app-historian", httputil.NewSingleHostReverseProxy(address))
	gateway := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host = address.Hostname(); r.URL.Path != "/app-historian/" && r.Header.Get("Authorization") == "" {
			http.Error(w, "<html>401</html>", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	variables := []string{"GATEWAY_URL=" + gateway + "/app-historian/"}
	for _, role := range []string{"viewer", "admin"} {
		token := e2e.Run(t, nil, "token", "--role", role, "--dir", service.StoreDir()).Stdout
		variables = append(variables, strings.ToUpper(role)+"_TOKEN="+strings.TrimSpace(token))
	}
	run("access.js", service.URL+"/", variables...)
}
