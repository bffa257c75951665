package app_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/coredata/coredatatest"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestCatchUpThroughTheRegistryInSecureMode(t *testing.T) {
	const consulRoot = "consul-root-token"
	vault := startSecretStore(t)
	consul := startGuardedConsul(t, vault)
	policy := map[string]string{"Name": "discover", "Rules": `service_prefix "" { policy = "read" }`} // as in EdgeX
	require.NoError(t, consul.CallJSON(http.MethodPut, "/v1/acl/policy", consulRoot, policy, nil))
	vault.write("consul/roles/app-historian", map[string]any{"consul_policies": "service,discover"}, nil)

	coreData := coredatatest.Start(t, coredatatest.V3)
	coreData.Hear(someEvents(t, 3)...)
	address, err := url.Parse(coreData.URL)
	require.NoError(t, err)
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply struct{ Active bool }
		token := map[string]string{"token": strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
		err := vault.CallJSON(http.MethodPost, "/v1/identity/oidc/introspect", testserver.VaultToken, token, &reply)
		if err != nil || !reply.Active {
			http.Error(w, fmt.Sprint("no valid JWT: ", err), http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, r)
	}))
	t.Cleanup(guarded.Close)
	port := guarded.Listener.Addr().(*net.TCPAddr).Port
	registration := map[string]any{"Name": "core-data", "Address": testserver.Host, "Port": port}
	require.NoError(t, consul.CallJSON(http.MethodPut, "/v1/agent/service/register", consulRoot, registration, nil))

	service := e2e.StartWithArgs(t, []string{"-cp=consul.http://" + consul.Addr(), "-r"}, vault.settings()...)
	service.Token = vault.jwt("1h")
	service.AwaitEvents(3)
}
