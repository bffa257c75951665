package config

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// A stack is a real provider, worked through its own API as a user would.
type stack struct {
	*testserver.Server
	kind   string
	put    func(key, text string) // the key starts with the service's folder
	remove func(key string)
	get    func(key string) string
	// health is "" for a service that is not registered, and "up" once its check passes.
	health func(serviceKey string) string
}

func (s stack) sources(t *testing.T, file string, environ ...string) Sources {
	sources := testSources(t, file, environ...)
	sources.Flags.Provider = s.kind + ".http://" + s.Addr()
	return sources
}

func (s stack) putCommon() {
	s.put(commonFolder+"/all-services/MessageBus/Host", "common")
	s.put(commonFolder+"/all-services/Database/Port", "5432")
	s.put(commonFolder+"/"+commonReady, "true")
}

func await[T any](t *testing.T, want T, get func() T) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { require.Equal(c, want, get()) }, time.Minute, 10*time.Millisecond)
}

func background(t *testing.T, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func testProvider(t *testing.T, s stack) {
	t.Run("waits for the common configuration", func(t *testing.T) {
		sources := s.sources(t, "")
		sources.Patience = time.Millisecond
		_, err := Load[testSettings](t.Context(), sources)
		require.ErrorContains(t, err, "no common configuration yet")
	})
	s.putCommon()
	t.Run("seeds", func(t *testing.T) { testSeeding(t, s) })
	t.Run("follows changes", func(t *testing.T) { testChanges(t, s) })
	t.Run("outlasts a restart", func(t *testing.T) { testRestart(t, s) })
}

func testSeeding(t *testing.T, s stack) {
	got := load(t, s.sources(t, "Historian: {Store: {Series: 20}}", "HISTORIAN_STORE_DIR=/environment")).Current()
	require.Equal(t, "common", got.MessageBus.Host)
	require.Equal(t, "/environment", got.Historian.Store.Dir)
	require.Equal(t, "20", s.get("app-test/Historian/Store/Series"))
	require.Equal(t, "./data", s.get("app-test/Historian/Store/Dir"))
	require.Empty(t, s.get("app-test/MessageBus/Host"))

	edited := s.sources(t, "Historian: {Store: {Series: 30}}")
	require.Equal(t, 20, load(t, edited).Current().Historian.Store.Series)
	require.Contains(t, fmt.Sprint(edited.Log), "-o overwrites")
	edited.Flags.Overwrite = true
	require.Equal(t, 30, load(t, edited).Current().Historian.Store.Series)
	require.Equal(t, "30", s.get("app-test/Historian/Store/Series"))
}

func testChanges(t *testing.T, s stack) {
	sources := s.sources(t, "", "HISTORIAN_STORE_KEEP=true")
	live := load(t, sources)
	var series atomic.Int64
	live.Follow(func(s *testSettings) { series.Store(int64(s.Historian.Store.Series)) }, "Historian.Store.Series")
	live.Follow(nil, "Historian.Forwarders", "Historian.Store.Keep")
	background(t, live.Watch)
	refused := func(part string) func() bool {
		return func() bool { return strings.Contains(live.State().Refused, part) }
	}

	s.put("app-test/Historian/Store/Series", "40")
	await(t, 40, series.Load)

	s.put("app-test/Historian/Store/Series", "0")
	await(t, true, refused("Historian.Store.Series must be at least 1"))
	require.Equal(t, 40, live.Current().Historian.Store.Series)
	s.put("app-test/Historian/Store/Series", "50")
	s.put("app-test/Historian/Store/Sereis", "1")
	await(t, true, refused("Historian.Store.Sereis"))
	s.remove("app-test/Historian/Store/Sereis")
	await(t, "", func() string { return live.State().Refused })
	await(t, 50, series.Load)

	s.put("app-test/Historian/Store/Keep", "false")
	s.put("app-test/Historian/Store/Dir", "/elsewhere")
	s.put(commonFolder+"/all-services/MessageBus/Host", "moved")
	await(t, []string{"Historian.Store.Dir", "MessageBus.Host"}, func() []string { return live.State().RestartNeeded })
	require.Equal(t, "./data", live.Current().Historian.Store.Dir)
	require.True(t, live.Current().Historian.Store.Keep)
	require.Contains(t, fmt.Sprint(sources.Log), "no effect while the variable HISTORIAN_STORE_KEEP is set")

	forwarders := func() map[string]forwarderSettings { return live.Current().Historian.Forwarders }
	require.NoError(t, live.Put(t.Context(), map[string]string{"Historian/Forwarders/Cloud/URL": "http://cloud"}))
	await(t, map[string]forwarderSettings{"Cloud": {URL: "http://cloud"}}, forwarders)
	s.remove("app-test/Historian/Forwarders/Cloud/URL")
	await(t, nil, forwarders)
}

func testRestart(t *testing.T, s stack) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != pingPath {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer service.Close()
	var port int
	_, err := fmt.Sscanf(service.URL, "http://127.0.0.1:%d", &port)
	require.NoError(t, err)

	s.put("app-test/Historian/Store/Series", "60")
	sources := s.sources(t, "")
	live := load(t, sources)
	live.Follow(nil, "Historian")
	background(t, live.Watch)
	registrar, err := sources.Registrar(RegistrySettings{}, Registration{Protocol: "http", Host: testserver.Host, Port: port, CheckInterval: time.Second})
	require.NoError(t, err)
	unregister := background(t, registrar)
	health := func() string { return s.health("app-test") }
	await(t, "up", health)

	s.Stop()
	await(t, true, func() bool { return strings.Contains(fmt.Sprint(sources.Log), "trying again") })
	require.NoError(t, s.Start())
	await(t, "60", func() string { return s.get("app-test/Historian/Store/Series") })
	await(t, "up", health)
	require.Equal(t, 60, live.Current().Historian.Store.Series)
	require.Empty(t, live.State().RestartNeeded)
	s.put("app-test/Historian/Store/Series", "70")
	await(t, 70, func() int { return live.Current().Historian.Store.Series })

	unregister()
	require.Empty(t, health())
}

func TestConsul(t *testing.T) {
	server := testserver.Start(t, testserver.Consul())
	const keys = "/v1/kv/" + consulStem
	testProvider(t, stack{
		Server: server, kind: "consul",
		put:    func(key, text string) { require.NoError(t, server.CallJSON(http.MethodPut, keys+key, "", text, nil)) },
		remove: func(key string) { require.NoError(t, server.CallJSON(http.MethodDelete, keys+key, "", nil, nil)) },
		get: func(key string) string {
			var pairs []struct{ Value []byte }
			if server.CallJSON(http.MethodGet, keys+key, "", nil, &pairs) != nil {
				return ""
			}
			return string(pairs[0].Value)
		},
		health: func(serviceKey string) string {
			var checks map[string]struct{ Status string }
			require.NoError(t, server.CallJSON(http.MethodGet, "/v1/agent/checks", "", nil, &checks))
			return strings.Replace(checks[serviceKey].Status, "passing", "up", 1)
		},
	})
}

func TestProviderAddress(t *testing.T) {
	for address, want := range map[string]string{
		"localhost":                     "-cp takes an address",
		"consul.http://localhost":       "-cp takes an address",
		"etcd.http://127.0.0.1:1":       `"etcd" is neither`,
		"consul.http://a:b@127.0.0.1:1": "-cp takes an address",
	} {
		sources := testSources(t, "")
		sources.Flags.Provider = address
		_, err := Load[testSettings](t.Context(), sources)
		require.ErrorContains(t, err, want)
	}
	_, err := testSources(t, "").Registrar(RegistrySettings{}, Registration{})
	require.ErrorContains(t, err, "-r needs -cp")
}
