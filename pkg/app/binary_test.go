package app_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func someEvents(t *testing.T, n int64) []*event.Event {
	workload, err := simulate.FindWorkload("A")
	require.NoError(t, err)
	return slices.Collect(workload.Events(0, n))
}

func awaitText(t *testing.T, get func() string, want string) {
	t.Helper()
	e2e.Await(t, func() error {
		if text := get(); !strings.Contains(text, want) {
			return fmt.Errorf("%q is not in:\n%s", want, text)
		}
		return nil
	})
}

// fetch also reaches the SDK's routes, which the OpenAPI document leaves out.
func fetch(t *testing.T, service *e2e.Service, path string) string {
	t.Helper()
	var reply json.RawMessage
	require.NoError(t, service.CallJSON(http.MethodGet, "/api/v3/"+path, service.Token, nil, &reply))
	return string(reply)
}

func TestRefusalsToStartNameTheCause(t *testing.T) {
	running := e2e.Start(t)
	for setting, want := range map[string]string{
		"HISTORIAN_RETENTION_MAXSIZE=15MiB":         "at least 16 MiB",
		"HISTORIAN_STORE_DIRECTORY=x":               "HISTORIAN_STORE_DIRECTORY names no setting",
		"HISTORIAN_INGEST_FLUSHINTERVAL=5":          "Historian.Ingest.FlushInterval (from the variable HISTORIAN_INGEST_FLUSHINTERVAL)",
		"HISTORIAN_INGEST_QUEUESIZE=1":              "Historian.Ingest.QueueSize must",
		"WRITABLE_LOGLEVEL=loud":                    "Writable.LogLevel is",
		"SERVICE_MAXRESULTCOUNT=0":                  "Service.MaxResultCount must",
		"TRIGGER_SUBSCRIBETOPICS=a/#/b":             "Trigger.SubscribeTopics",
		"SERVICE_SERVERBINDADDR=0.0.0.0":            "HISTORIAN_AUTH_MODE=token",
		"HTTPSERVER_PROTOCOL=https":                 "HttpServer.SecretName",
		"SECRETSTORE_AUTHENTICATION_AUTHTOKEN=x":    "SECRETSTORE_TOKENFILE",
		fmt.Sprint("SERVICE_PORT=", running.Port):   "address already in use",
		"HISTORIAN_STORE_DIR=" + running.StoreDir(): running.StoreDir(),
	} {
		outcome := e2e.Run(t, []string{setting})
		require.Equal(t, 1, outcome.ExitCode, setting)
		require.Contains(t, outcome.Stderr, want)
	}
}

func TestCommandLineMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"serve": `"serve" is not a command`, "--nope": "nope", "-cf=missing.yaml": "missing.yaml", "-cp=localhost": "-cp takes",
		"token": "--role is needed", "token --role root": "viewer, operator or admin", "token --role admin --expires 7": "not a duration",
		"-cf missing.yaml token --role admin": "missing.yaml", "token --role admin -cf missing.yaml": "missing.yaml",
		"simulate --workload nope": "nope", "simulate --broker localhost": "--broker takes", "simulate --rate -1": "--rate",
	} {
		outcome := e2e.Run(t, nil, strings.Fields(line)...)
		require.Equal(t, 1, outcome.ExitCode, line)
		require.Contains(t, outcome.Stderr, want, line)
	}
}

func TestFilesAndEdgeXFlags(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "site.yaml"), []byte("Historian: {Ingest: {FlushInterval: 2d}}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "common.yaml"), []byte("all-services: {Service: {MaxResultCount: 7}}"), 0o600))
	service := e2e.StartWithArgs(t, []string{"-s", "-o", "-cd", dir, "--configFile=site.yaml", "-cc", filepath.Join(dir, "common.yaml"), "-sk=second"},
		"EDGEX_SECURITY_SECRET_STORE=")
	for _, want := range []string{`"FlushInterval":"48h0m0s"`, `"MaxResultCount":7`, `"ClientId":"second"`, `"serviceName":"second"`} {
		require.Contains(t, fetch(t, service, "config"), want)
	}
}

func TestStopWritesWhatIsQueued(t *testing.T) {
	broker := e2e.StartBroker(t, bus.Redis) // which never sends again
	service := e2e.StartOn(t, broker, "HISTORIAN_INGEST_FLUSHINTERVAL=1h")
	events := someEvents(t, 50)
	broker.Send(events...)
	awaitText(t, func() string { return fmt.Sprint("pending ", service.Status().Counters.Pending) }, "pending 50")
	service.Stop()
	require.Zero(t, service.ExitCode())

	broker.Stop()
	require.NoError(t, service.Start())
	service.RequireExactly(events)
	require.False(t, service.Status().Bus.Connected)
}

func TestTokenCommand(t *testing.T) {
	service := e2e.Start(t, "HISTORIAN_AUTH_MODE=token")
	service.Call(http.MethodGet, "event/count", "").Expect(http.StatusUnauthorized)
	token := func(role string) string {
		outcome := e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + service.StoreDir()}, "token", "--role", role)
		require.Equal(t, e2e.Outcome{Stdout: outcome.Stdout}, outcome)
		return strings.TrimSpace(outcome.Stdout)
	}
	simulate := func(token string) e2e.Outcome {
		return e2e.Run(t, []string{"HISTORIAN_TOKEN=" + token}, "simulate", "--url", service.URL, "--history", "1h", "--count", "20")
	}
	service.Token = token("viewer")
	require.Contains(t, simulate(service.Token).Stderr, "needs the operator role")
	require.Equal(t, "Sent 20 events.\n", simulate(token("operator")).Stdout)

	require.NoError(t, service.Restart())
	require.Equal(t, 20, service.Count("event/count"))
	require.NotContains(t, service.Log(), service.Token)
}

func TestSimulateOnABroker(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker)
	outcome := e2e.Run(t, nil, "simulate", "--broker", "mqtt://"+broker.Addr(), "--workload", "b", "--rate", "1000", "--count", "200")
	require.Equal(t, "Sent 200 events.\n", outcome.Stdout, outcome.Stderr)
	require.Equal(t, 200, service.AwaitReceived(200).Stored)
	require.Zero(t, service.Status().Bus.OutageCount)
}

func TestDemo(t *testing.T) {
	service := e2e.StartWithArgs(t, []string{"demo"}, "EDGEX_SECURITY_SECRET_STORE=true", "HISTORIAN_AUTH_MODE=token", "MESSAGEBUS_DISABLED=false")
	awaitText(t, service.Log, "Ctrl-C")
	require.NoDirExists(t, service.StoreDir())
	printed := regexp.MustCompile(`curl '?http://[^/]+([^'\s]+)`).FindAllStringSubmatch(service.Log(), -1)
	require.NotEmpty(t, printed)
	for _, query := range printed {
		service.Call(http.MethodGet, query[1], "").Expect(http.StatusOK)
	}
	require.Contains(t, service.Log(), service.URL+"/\n")
	for _, list := range []string{"rule/all", "alertrule/all"} {
		var reply struct{ TotalCount int }
		service.Get(list, &reply)
		require.Positive(t, reply.TotalCount, list)
	}
	history := func(start, end time.Time) int {
		var reply struct{ TotalCount int }
		service.Get(fmt.Sprintf("event/start/%d/end/%d?limit=0", start.UnixNano(), end.UnixNano()), &reply)
		return reply.TotalCount
	}
	start, end := time.Now().Add(-25*time.Hour), time.Now().Add(-time.Hour)
	require.Positive(t, history(start, start.Add(2*time.Hour)))
	before := history(start, end)
	service.AwaitEvents(service.Count("event/count") + 1)

	service.Stop()
	require.Zero(t, service.ExitCode(), service.Log())
	require.NoError(t, service.Start())
	awaitText(t, func() string { return fmt.Sprint(strings.Count(service.Log(), "Ctrl-C")) }, "2")
	require.Equal(t, before, history(start, end))
}

func TestCORS(t *testing.T) {
	const friend = "https://friend.test"
	service := e2e.Start(t, "SERVICE_CORSCONFIGURATION_ENABLECORS=true", "SERVICE_CORSCONFIGURATION_CORSALLOWEDORIGIN="+friend)
	call := func(method, origin string) (int, string) {
		request := service.Request(method, "event/count", nil)
		request.Header.Set("Origin", origin)
		request.Header.Set("Access-Control-Request-Method", http.MethodGet)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode, response.Header.Get("Access-Control-Allow-Origin")
	}
	for _, method := range []string{http.MethodOptions, http.MethodGet} {
		status, allowed := call(method, friend)
		require.Equal(t, http.StatusOK, status)
		require.Equal(t, friend, allowed)
	}
	status, _ := call(http.MethodGet, "https://other.test")
	require.Equal(t, http.StatusForbidden, status)

	rebound := service.Request(http.MethodGet, "event/count", nil)
	rebound.Host = "rebound.test"
	service.Do(rebound).Expect(http.StatusForbidden)
}

func TestHTTPS(t *testing.T) {
	certificate, binary := testserver.NewCertificate(t), e2e.Binary(t)
	cert, err := os.ReadFile(certificate.CertFile)
	require.NoError(t, err)
	key, err := os.ReadFile(certificate.KeyFile)
	require.NoError(t, err)
	server := testserver.Start(t, testserver.Spec{
		Program: binary,
		Args:    func(*testserver.Server) ([]string, error) { return nil, nil },
		Prepare: func(s *testserver.Server, cmd *exec.Cmd) error {
			cmd.Env = []string{fmt.Sprint("SERVICE_PORT=", s.Port), "MESSAGEBUS_DISABLED=true", "HTTPSERVER_PROTOCOL=https",
				"WRITABLE_INSECURESECRETS_HTTPS_SECRETDATA_CERT=" + string(cert), "WRITABLE_INSECURESECRETS_HTTPS_SECRETDATA_KEY=" + string(key)}
			return nil
		},
	})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Get("https://" + server.Addr() + "/healthz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.NotContains(t, server.Log(), "PRIVATE KEY")
}
