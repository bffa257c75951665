package config

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/secret"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// keeperRecording holds what Core Keeper 4.0.2 answered in keeperSession. See keeper_server_test.go.
const keeperRecording = "testdata/keeper.json"

type exchange struct {
	Request string `json:"request"`
	Body    string `json:"body,omitempty"`
	Status  int    `json:"status"`
	Reply   string `json:"reply"`
}

func readExchange(r *http.Request) exchange {
	body, _ := io.ReadAll(r.Body)
	return exchange{Request: r.Method + " " + r.URL.String(), Body: string(body)}
}

// keeperSession makes each call that we know, on a Keeper with the common configuration alone.
func keeperSession(t *testing.T, url string) {
	ctx := t.Context()
	sources := testSources(t, "")
	sources.Flags.Provider = "keeper." + url
	live := load(t, sources)
	require.Equal(t, "common", live.Current().MessageBus.Host)
	require.NoError(t, live.Put(ctx, map[string]string{"Historian/Store/Series": "7", "Historian/Store/Dir": ""}))
	require.Equal(t, storeSettings{Size: 64 << 20, Keep: true, Series: 7}, load(t, sources).Current().Historian.Store)

	registered := func() bool {
		found, err := live.provider.isRegistered(ctx, "app-test")
		require.NoError(t, err)
		return found
	}
	require.False(t, registered())
	for range 2 {
		require.NoError(t, live.provider.register(ctx, Registration{"http", "127.0.0.1", 1, time.Hour, "app-test"}))
	}
	require.True(t, registered())
	require.NoError(t, live.provider.unregister(ctx, "app-test"))
	require.False(t, registered())
}

func TestKeeperRecording(t *testing.T) {
	content, err := os.ReadFile(keeperRecording)
	require.NoError(t, err)
	var recorded []exchange
	require.NoError(t, json.Unmarshal(content, &recorded))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !assert.NotEmpty(t, recorded) {
			return
		}
		next := recorded[0]
		recorded = recorded[1:]
		assert.Equal(t, exchange{Request: next.Request, Body: next.Body}, readExchange(r))
		w.WriteHeader(next.Status)
		_, _ = io.WriteString(w, next.Reply)
	}))
	keeperSession(t, server.URL)
	server.Close()
	require.Empty(t, recorded)
}

type rotatingJWT struct {
	*secret.InsecureProvider
	tokens []string
}

func (r *rotatingJWT) GetSelfJWT() (token string, _ error) {
	token, r.tokens = r.tokens[0], r.tokens[1:]
	return token, nil
}

func TestKeeperTokenIsRenewedWhenRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer fresh" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	address, err := Flags{Provider: "keeper." + server.URL}.providerURL()
	require.NoError(t, err)
	keeper, err := newProvider(address, "app-test", &rotatingJWT{tokens: []string{"expired", "fresh"}})
	require.NoError(t, err)
	for range 3 {
		require.NoError(t, keeper.unregister(t.Context(), "app-test"))
	}
}
