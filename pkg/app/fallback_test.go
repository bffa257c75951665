package app_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// provider is a real Consul behind a proxy, so that it can be away without losing its keys.
type provider struct {
	t      *testing.T
	consul *testserver.Server
	flag   string // the service's -cp
	away   atomic.Bool
}

func startProvider(t *testing.T) *provider {
	p := &provider{t: t, consul: testserver.Start(t, testserver.Consul())}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: p.consul.Addr()})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // the service has stopped
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.away.Load() {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.flag = "-cp=consul." + server.URL
	p.put(commonKeys+"IsCommonConfigReady", true)
	return p
}

func (p *provider) put(key string, value any) {
	require.NoError(p.t, p.consul.CallJSON(http.MethodPut, key, "", fmt.Sprint(value), nil))
}

func (p *provider) putBus(kind string, port int) {
	p.put(commonKeys+"all-services/MessageBus/Type", kind)
	p.put(commonKeys+"all-services/MessageBus/Host", testserver.Host)
	p.put(commonKeys+"all-services/MessageBus/Port", port)
}

// body returns a function that calls a route. It gives "" while the service is starting again.
func body(service *e2e.Service, path string) func() string {
	return func() string {
		var reply any
		_ = service.CallJSON(http.MethodGet, "/api/v3/"+path, "", nil, &reply)
		return fmt.Sprint(reply)
	}
}

func awaitAlert(t *testing.T, service *e2e.Service, state, text string) {
	t.Helper()
	awaitText(t, body(service, "alert/all?state="+state), text)
}

const alertAtOnce = "HISTORIAN_ALERTS_BUILTIN_SETTINGSFALLBACK_FOR=0"

func TestBadSettingLeavesTheLastGoodOnes(t *testing.T) {
	p, broker := startProvider(t), e2e.StartBroker(t, bus.MQTT)
	p.putBus(bus.MQTT, broker.Port)
	p.put(ownKeys+"Historian/Channels/chat/Type", "webhook")
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	p.put(ownKeys+"Historian/Channels/chat/URL", hook.URL+"/"+password)
	service := e2e.StartWithArgs(t, []string{p.flag}, "MESSAGEBUS_DISABLED=false", alertAtOnce)
	status := body(service, "status")
	p.put(ownKeys+"Historian/Retention/MaxAge", "1y")
	awaitText(t, status, "maxAgeSeconds:3.1536e+07")

	p.put(ownKeys+"Historian/Retention/MaxAge", "a while")
	awaitAlert(t, service, "firing", `"a while" is not a duration`)
	require.NoError(t, service.Restart())
	service.AwaitBus(true)
	events := someEvents(t, 3)
	broker.Send(events...)
	service.RequireExactly(events)
	require.Contains(t, status(), "maxAgeSeconds:3.1536e+07")
	require.Contains(t, status(), "refused:Historian.Retention.MaxAge")
	require.Contains(t, fetch(t, service, "config"), `"chat"`, "its secret URL comes from the provider")

	p.put(ownKeys+"Historian/Retention/MaxAge", "2y")
	awaitText(t, status, "maxAgeSeconds:6.3072e+07")
	awaitAlert(t, service, "resolved", "settings-fallback")
}

func TestSettingThatStopsTheStartLeavesTheLastGoodOnes(t *testing.T) {
	p := startProvider(t)
	service := e2e.StartWithArgs(t, []string{p.flag}, alertAtOnce)
	p.put(ownKeys+"HttpServer/Protocol", "https") // valid, but there is no certificate
	awaitText(t, body(service, "status"), "restartNeeded:[HttpServer.Protocol]")
	for _, e := range someEvents(t, 2) {
		require.NoError(t, service.Restart())
		service.Post(e).Expect(http.StatusCreated)
		require.Contains(t, body(service, "status")(), "HttpServer.SecretName")
		awaitAlert(t, service, "firing", "HttpServer.SecretName")
	}
}

func TestStartWhileTheProviderIsAway(t *testing.T) {
	p, broker := startProvider(t), e2e.StartBroker(t, bus.MQTT)
	p.putBus(bus.MQTT, broker.Port)
	var forwarded atomic.Bool
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		forwarded.Store(true)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer target.Close()
	for key, value := range map[string]string{
		"Historian/Forwarders/cloud/Type":                 "influx",
		"Historian/Forwarders/cloud/URL":                  target.URL + "/write?p=" + password,
		"Writable/InsecureSecrets/cloud/SecretData/other": password,
		"Historian/Retention/MaxAge":                      "1ms",
		"Historian/Retention/Interval":                    "20ms",
	} {
		p.put(ownKeys+key, value)
	}
	service := e2e.StartWithArgs(t, []string{p.flag, "-r"}, "MESSAGEBUS_DISABLED=false", alertAtOnce)
	awaitText(t, service.Log, "Registered with Consul")
	service.Stop()
	require.NoError(t, filepath.WalkDir(service.StoreDir(), func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		require.NotContains(t, string(content), password, path)
		return err
	}))

	p.away.Store(true)
	forwarded.Store(false)
	require.NoError(t, service.Start())
	service.AwaitBus(true)
	status := body(service, "status")
	e := someEvents(t, 1)[0]
	e.Origin = time.Now().UnixNano()
	broker.Send(e)
	awaitText(t, status, "waitingForForwarders:true")
	require.Equal(t, 1, service.Count("event/count"), "the forwarder that was left out is still owed it")
	require.False(t, forwarded.Load())
	awaitAlert(t, service, "firing", "Historian.Forwarders.cloud.URL")

	p.away.Store(false)
	awaitText(t, func() string { return fmt.Sprint(forwarded.Load()) }, "true")
	awaitAlert(t, service, "resolved", "settings-fallback")
	require.Equal(t, 1, service.Status().Counters.Stored, "there was no need to start again")
}

func TestPasswordFromAReturningProviderIsUsed(t *testing.T) {
	p := startProvider(t)
	redis := testserver.Start(t, testserver.Redis("requirepass "+password))
	p.putBus(bus.Redis, redis.Port)
	p.put(ownKeys+"MessageBus/Optional/Password", password) // which is read only at a start
	service := e2e.StartWithArgs(t, []string{p.flag}, "MESSAGEBUS_DISABLED=false")
	service.AwaitBus(true)

	p.away.Store(true)
	require.NoError(t, service.Restart())
	require.False(t, service.Status().Bus.Connected)
	p.away.Store(false)
	awaitText(t, body(service, "status"), "connected:true")
}

func TestNoStartWithoutTheProviderOrACopy(t *testing.T) {
	p := startProvider(t)
	p.away.Store(true)
	outcome := e2e.Run(t, []string{"EDGEX_STARTUP_DURATION=1"}, p.flag)
	require.Equal(t, 1, outcome.ExitCode)
	require.Contains(t, outcome.Stderr, "read the settings")
}

func TestInPlaceOfCoreData(t *testing.T) {
	p := startProvider(t)
	const folder = "/v1/kv/edgex/v3/core-data/"
	for key, value := range map[string]any{
		"MaxEventSize": 25000, "Retention/Interval": "30s", "Retention/MaxCap": 10000, "Writable/PersistData": true,
		"Database/Name": "coredata", "Service/StartupMsg": "core-data", "MessageBus/Optional/ClientId": "core-data",
	} {
		p.put(folder+key, value)
	}
	service := e2e.StartWithArgs(t, []string{p.flag, "-sk=core-data"})
	service.Post(someEvents(t, 1)[0]).Expect(http.StatusCreated)
	p.put(folder+"Historian/Retention/MaxAge", "100y")
	awaitText(t, body(service, "status"), "maxAgeSeconds:3.1536e+09")
}

func TestSlipInRetentionWaitsToBeUndone(t *testing.T) {
	p := startProvider(t)
	const settings = ownKeys + "Historian/Retention/"
	p.put(settings+"Interval", "20ms")
	service := e2e.StartWithArgs(t, []string{p.flag})
	for _, e := range someEvents(t, 5) {
		service.Post(e).Expect(http.StatusCreated)
	}
	status := body(service, "status")

	p.put(settings+"MaxAge", "1ms")
	awaitAlert(t, service, "firing", "100% of the readings")
	service.Kill()
	require.NoError(t, service.Start())
	awaitText(t, status, "100% of the readings")
	p.put(settings+"MaxAge", "0")
	awaitAlert(t, service, "resolved", "retention-held")

	service.Stop()
	p.put(settings+"MaxAge", "2ms")
	require.NoError(t, service.Start())
	awaitAlert(t, service, "firing", "100% of the readings")
	require.Equal(t, 5, service.Count("event/count"))

	service.Settings = append(service.Settings, "HISTORIAN_RETENTION_MAXAGE=3ms")
	require.NoError(t, service.Restart())
	awaitText(t, func() string { return fmt.Sprint(service.Count("event/count")) }, "0")
}

func TestSettingThatFailsInTheLastStepIsNotKeptAsGood(t *testing.T) {
	p := startProvider(t)
	service := e2e.StartWithArgs(t, []string{p.flag, "-r"})
	awaitText(t, service.Log, "Registered with Consul")
	p.put(ownKeys+"Registry/Type", "etcd")
	require.NoError(t, service.Restart())
	awaitText(t, body(service, "status"), `"etcd" is neither`)
	kept, err := os.ReadFile(filepath.Join(service.StoreDir(), "last-good-settings.json"))
	require.NoError(t, err)
	require.NotContains(t, string(kept), "etcd")
}
