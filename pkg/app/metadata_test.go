package app_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/metadata"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

const (
	pumpDevice = `{"name": "pump", "profileName": "pump", "labels": ["cellar"],
		"autoEvents": [{"sourceName": "running", "interval": "1s", "onChange": true}]}`
	pumpProfile = `{"name": "pump", "deviceResources": [
		{"name": "running", "description": "The motor turns", "properties": {"valueType": "Bool", "readWrite": "R"}}]}`
)

// startCoreMetadata lists one pump to the requests that admit lets through.
func startCoreMetadata(t *testing.T, admit func(*http.Request) bool) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !admit(r):
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/api/v3/device/all":
			_, _ = io.WriteString(w, `{"totalCount": 1, "devices": [`+pumpDevice+`]}`)
		default:
			_, _ = io.WriteString(w, `{"totalCount": 1, "profiles": [`+pumpProfile+`]}`)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func awaitMetadata(t *testing.T, service *e2e.Service, isRight func(metadata.Status) bool) {
	t.Helper()
	e2e.Await(t, func() error {
		var status struct{ Metadata metadata.Status }
		service.Get("status", &status)
		if !isRight(status.Metadata) {
			return fmt.Errorf("the status is %+v", status.Metadata)
		}
		return nil
	})
}

func TestMetadataOnEachBus(t *testing.T) {
	for _, busType := range []string{bus.MQTT, bus.Redis, bus.RedisStreams, bus.NATSCore, bus.NATSJetStream} {
		t.Run(busType, func(t *testing.T) {
			t.Parallel()
			var away atomic.Bool
			coreMetadata := startCoreMetadata(t, func(*http.Request) bool { return !away.Load() })
			broker := e2e.StartBroker(t, busType)
			service := e2e.StartOn(t, broker, "HISTORIAN_METADATA_URL="+coreMetadata.URL)
			awaitMetadata(t, service, func(s metadata.Status) bool { return s.Live && s.Devices == 1 })

			away.Store(true)
			require.NoError(t, service.Restart())
			service.AwaitBus(true)
			awaitMetadata(t, service, func(s metadata.Status) bool { return s.Live && s.Devices == 1 && s.Error != "" })
			service.Call(http.MethodGet, "/healthz", "").Expect(http.StatusOK)
			require.Contains(t, fetch(t, service, "device/all"), `"labels":["cellar"]`)

			const deletion = `{"type": "device", "action": "delete", "timestamp": %d, "details": %s}`
			require.NoError(t, broker.Connect("core-metadata", 1).PublishEnvelope(t.Context(),
				"edgex/system-events/core-metadata/device/delete/device-virtual/pump",
				types.MessageEnvelope{
					ContentType: "application/json",
					Payload:     fmt.Appendf(nil, deletion, time.Now().UnixNano(), pumpDevice),
				}))
			awaitMetadata(t, service, func(s metadata.Status) bool { return s.DeletedDevices == 1 })
			require.NotContains(t, fetch(t, service, "device/all"), "pump", "it is deleted, and never reported")

			broker.Send(someEvents(t, 1)...)
			require.Equal(t, e2e.Counters{Received: 1, Stored: 1}, service.AwaitReceived(1))
		})
	}
}

func TestMetadataThroughTheRegistryInSecureMode(t *testing.T) {
	const consulRoot = "consul-root-token"
	vault := startSecretStore(t)
	consul := startGuardedConsul(t, vault)
	policy := map[string]string{"Name": "discover", "Rules": `service_prefix "" { policy = "read" }`} // as in EdgeX
	require.NoError(t, consul.CallJSON(http.MethodPut, "/v1/acl/policy", consulRoot, policy, nil))
	vault.write("consul/roles/app-historian", map[string]any{"consul_policies": "service,discover"}, nil)
	coreMetadata := startCoreMetadata(t, func(r *http.Request) bool {
		var reply struct{ Active bool }
		token := map[string]string{"token": strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
		err := vault.CallJSON(http.MethodPost, "/v1/identity/oidc/introspect", testserver.VaultToken, token, &reply)
		return err == nil && reply.Active
	})

	service := e2e.StartWithArgs(t, []string{"-cp=consul.http://" + consul.Addr(), "-r"}, vault.settings()...)
	service.Token = vault.jwt("1h")
	awaitMetadata(t, service, func(s metadata.Status) bool { return strings.Contains(s.Error, "not registered") })

	port := coreMetadata.Listener.Addr().(*net.TCPAddr).Port
	registration := map[string]any{"Name": "core-metadata", "Address": testserver.Host, "Port": port}
	require.NoError(t, consul.CallJSON(http.MethodPut, "/v1/agent/service/register", consulRoot, registration, nil))
	awaitMetadata(t, service, func(s metadata.Status) bool { return s.Devices == 1 && s.Error == "" })
}
