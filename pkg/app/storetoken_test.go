package app_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// A token lasts an hour unless the service renews it. EdgeX 4.0's secretstore-setup then writes a new one if asked.
func TestExpiredTokenIsReplaced(t *testing.T) {
	vault := startSecretStore(t)
	var asked atomic.Int64
	setup := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "PUT /api/v3/token/entityId/our-entity", r.Method+" "+r.URL.Path)
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable) // it is still starting
			return
		}
		vault.settings() // writes the valid token
		fmt.Fprint(w, `{"apiVersion":"v3","statusCode":200}`)
	}))
	defer setup.Close()
	settings := append(vault.settings(), "CLIENTS_SECURITY_SECRETSTORE_SETUP_HOST="+testserver.Host,
		fmt.Sprint("CLIENTS_SECURITY_SECRETSTORE_SETUP_PORT=", setup.Listener.Addr().(*net.TCPAddr).Port))

	var expired struct {
		Auth struct {
			Token string `json:"client_token"`
		}
	}
	vault.write("auth/userpass/login/service", map[string]any{"password": "x"}, &expired)
	vault.write("auth/token/revoke", map[string]any{"token": expired.Auth.Token}, nil)
	_, err := vault.WriteFile("token.json", `{"auth":{"entity_id":"our-entity","client_token":"`+expired.Auth.Token+`"}}`)
	require.NoError(t, err)

	service := e2e.Start(t, append(settings, "EDGEX_STARTUP_DURATION=30")...)
	service.Token = vault.jwt("1h")
	service.Post(someEvents(t, 1)[0]).Expect(http.StatusCreated)
	require.NoError(t, service.Restart())
	require.EqualValues(t, 2, asked.Load(), "a valid token is left alone")
	require.NotContains(t, service.Log(), vault.token)
	require.NotContains(t, service.Log(), expired.Auth.Token)
}
