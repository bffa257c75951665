package app_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/requests"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

const (
	password   = "correct-horse"
	commonKeys = "/v1/kv/edgex/v3/core-common-config-bootstrapper/"
	ownKeys    = "/v1/kv/edgex/v3/app-historian/"
)

// listen returns a function that gives the latest payload on a topic, or "".
func listen(t *testing.T, broker *e2e.Broker) func(topic string) string {
	var latest sync.Map
	client, err := bus.New(bus.Settings{Type: broker.Type, Host: testserver.Host, Port: broker.Port,
		Optional: map[string]string{"ClientId": "listener"}}, nil, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(client.Close)
	require.NoError(t, client.Start([]string{"edgex/#"}, func(m bus.Message) {
		var envelope types.MessageEnvelope
		if json.Unmarshal(m.Payload, &envelope) == nil {
			latest.Store(m.Topic, string(envelope.Payload))
		}
		client.Ack(m.Receipt)
	}))
	require.NoError(t, client.WaitConnected(t.Context()))
	return func(topic string) string {
		payload, _ := latest.LoadOrStore(topic, "")
		return payload.(string)
	}
}

func TestTelemetry(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT)
	heard := listen(t, broker)
	service := e2e.StartOn(t, broker, "WRITABLE_TELEMETRY_INTERVAL=50ms", "WRITABLE_TELEMETRY_TAGS_SITE=north", "WRITABLE_TELEMETRY_METRICS_EVENTSSHED=false")
	broker.Send(someEvents(t, 3)...)
	const topics = "edgex/telemetry/app-historian/"
	awaitText(t, func() string { return heard(topics + "EventsPersisted") }, `{"name":"counter-count","value":3}`)
	var metric dtos.Metric
	require.NoError(t, json.Unmarshal([]byte(heard(topics+"EventsPersisted")), &metric))
	require.ElementsMatch(t, []dtos.MetricTag{{Name: "site", Value: "north"}, {Name: "service", Value: "app-historian"}}, metric.Tags)
	require.Empty(t, heard(topics+"EventsShed"))
	require.NotContains(t, service.Log(), "duplicate metric")
}

func TestPostedEventsArePublished(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT)
	heard := listen(t, broker)
	events := someEvents(t, 2)
	topic := func(i int) func() string {
		return func() string {
			return heard(strings.Join([]string{"edgex/events/core/test", events[i].Profile, events[i].Device, events[i].Source}, "/"))
		}
	}
	service := e2e.StartOn(t, broker)
	service.Post(events[0]).Expect(http.StatusCreated)
	service.Settings = append(service.Settings, "HISTORIAN_PUBLISHPOSTEDEVENTS=true")
	require.NoError(t, service.Restart())
	service.AwaitBus(true)
	service.Post(events[1]).Expect(http.StatusCreated)

	awaitText(t, topic(1), events[1].ID)
	var request requests.AddEventRequest
	require.NoError(t, json.Unmarshal([]byte(topic(1)()), &request))
	require.Empty(t, topic(0)())
	require.Equal(t, e2e.Counters{Received: 2, Stored: 1, Duplicates: 1}, service.AwaitReceived(2))
}

func TestOurOwnEchoDoesNotUndoADelete(t *testing.T) {
	broker := e2e.StartBroker(t, bus.NATSJetStream)
	service := e2e.StartOn(t, broker, "HISTORIAN_PUBLISHPOSTEDEVENTS=true")
	events := someEvents(t, 2)
	restart := func(settings ...string) {
		service.Settings = append(service.Settings, settings...)
		require.NoError(t, service.Restart())
		service.AwaitBus(true)
	}
	service.Post(events[0]).Expect(http.StatusCreated)
	restart("MESSAGEBUS_OPTIONAL_FORMAT=json")
	service.Post(events[1]).Expect(http.StatusCreated)
	for _, e := range events {
		service.Call(http.MethodDelete, "event/id/"+e.ID, "").Expect(http.StatusOK)
	}

	// The consumer of another topic gets the whole stream again.
	restart("TRIGGER_SUBSCRIBETOPICS=events/core/#", "HISTORIAN_PUBLISHPOSTEDEVENTS=false")
	require.Equal(t, e2e.Counters{Received: 2, Duplicates: 2}, service.AwaitReceived(2))

	// Others publish there too, and may send a deleted event on purpose.
	message := e2e.Envelopes(events[0])[0]
	message.Topic = "edgex/events/core/other"
	require.NoError(t, broker.Connect("other", 1).Publish(t.Context(), message))
	require.Equal(t, e2e.Counters{Received: 3, Stored: 1, Duplicates: 2}, service.AwaitReceived(3))
}

func TestRemovedTopicLeavesTheSession(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, "TRIGGER_SUBSCRIBETOPICS=old/#,events/#")
	service.Settings = append(service.Settings, "TRIGGER_SUBSCRIBETOPICS=events/#")
	require.NoError(t, service.Restart())
	service.AwaitBus(true)
	require.NoError(t, broker.Connect("old", 1).Publish(t.Context(), bus.Message{Topic: "edgex/old/a", Payload: []byte("unwanted")}))
	broker.Send(someEvents(t, 1)...)
	require.Equal(t, e2e.Counters{Received: 1, Stored: 1}, service.AwaitReceived(1))
	require.Zero(t, service.Status().Bus.Ignored)
}

func TestConsul(t *testing.T) {
	consul := testserver.Start(t, testserver.Consul())
	put := func(key string, value any) {
		require.NoError(t, consul.CallJSON(http.MethodPut, key, "", fmt.Sprint(value), nil))
	}
	checks := func() string {
		var reply json.RawMessage
		require.NoError(t, consul.CallJSON(http.MethodGet, "/v1/agent/checks", "", nil, &reply))
		return string(reply)
	}
	redis := testserver.Start(t, testserver.Redis("requirepass "+password))
	for key, value := range map[string]any{
		"Type": "redis", "Protocol": "redis", "Host": testserver.Host, "Port": redis.Port, "AuthMode": "usernamepassword", "SecretName": "redisdb",
	} {
		put(commonKeys+"all-services/MessageBus/"+key, value)
	}
	put(commonKeys+"all-services/Service/HealthCheckInterval", "1s")
	put(commonKeys+"all-services/Writable/InsecureSecrets/DB/SecretName", "redisdb")
	put(commonKeys+"app-services/Trigger/Type", "edgex-messagebus")
	put(commonKeys+"IsCommonConfigReady", true)
	put(ownKeys+"Historian/Ingest/FlushInterval", "1h")

	service := e2e.StartWithArgs(t, []string{"-cp=consul.http://" + consul.Addr(), "--registry"}, "MESSAGEBUS_DISABLED=false")
	status := func() string { return string(service.Call(http.MethodGet, "status", "").Body) }
	awaitText(t, checks, "passing")

	put(ownKeys+"Writable/LogLevel", "DEBUG")
	require.False(t, service.Status().Bus.Connected)
	require.NoError(t, service.CallJSON(http.MethodPost, "/api/v3/secret", "",
		`{"apiVersion":"v3","secretName":"redisdb","secretData":[{"key":"password","value":"`+password+`"}]}`, nil))
	service.AwaitBus(true)

	outcome := e2e.Run(t, []string{"MESSAGEBUS_OPTIONAL_PASSWORD=" + password}, "simulate", "--broker=redis://"+redis.Addr(), "--history=1h", "--count=5")
	require.Zero(t, outcome.ExitCode, outcome.Stderr)
	awaitText(t, status, `"pending":5`)
	put(ownKeys+"Historian/Ingest/FlushInterval", "soon")
	awaitText(t, status, `"refused":"Historian.Ingest.FlushInterval`)
	require.Equal(t, 5, service.Status().Counters.Pending)
	put(ownKeys+"Historian/Ingest/FlushInterval", "10ms")
	service.AwaitEvents(5)
	awaitText(t, service.Log, "level=DEBUG")
	put(ownKeys+"Historian/Store/MaxSeries", 1000)
	awaitText(t, status, `"restartNeeded":["Historian.Store.MaxSeries"]`)

	put(ownKeys+"Historian/Retention/MaxSize", "64MiB")
	awaitText(t, status, `"reopens":1`)
	put(ownKeys+"Historian/Retention/Interval", "20ms")
	put(ownKeys+"Historian/Retention/ChangeDelay", "1s")
	put(ownKeys+"Historian/Retention/MaxAge", "1ms")
	awaitText(t, status, `"removedByAge":{"events":5,`)
	require.Zero(t, service.Count("event/count"))

	require.NotContains(t, fetch(t, service, "config")+status()+service.Log(), password)
	service.Stop()
	require.Zero(t, service.ExitCode())
	require.NotContains(t, checks(), "app-historian")
}

// secretStore is a Vault set up as EdgeX does it: the service has a token
// that is tied to an identity, and JWTs come from the identity engine.
type secretStore struct {
	*testserver.Server
	t     *testing.T
	token string
}

func (v secretStore) write(path string, body map[string]any, reply any) {
	require.NoError(v.t, v.CallJSON(http.MethodPost, "/v1/"+path, testserver.VaultToken, body, reply))
}

func startSecretStore(t *testing.T) secretStore {
	v := secretStore{Server: testserver.Start(t, testserver.Vault()), t: t}
	v.write("sys/policy/service", map[string]any{"policy": `
		path "secret/edgex/app-historian/*" { capabilities = ["create", "read", "update", "list"] }
		path "consul/creds/app-historian" { capabilities = ["read"] }
		path "identity/oidc/token/*" { capabilities = ["read"] }
		path "identity/oidc/introspect" { capabilities = ["create", "update"] }`}, nil)
	v.write("sys/auth/userpass", map[string]any{"type": "userpass"}, nil)
	v.write("auth/userpass/users/service", map[string]any{"password": "x", "policies": "service"}, nil)
	v.write("identity/oidc/key/edgex", map[string]any{"allowed_client_ids": "*"}, nil)
	v.write("identity/oidc/role/app-historian", map[string]any{"key": "edgex"}, nil)
	var login struct {
		Auth struct {
			Token string `json:"client_token"`
		}
	}
	v.write("auth/userpass/login/service", map[string]any{"password": "x"}, &login)
	v.token = login.Auth.Token
	return v
}

func (v secretStore) jwt(lifetime string) string {
	v.write("identity/oidc/role/user", map[string]any{"key": "edgex", "ttl": lifetime}, nil)
	var reply struct{ Data struct{ Token string } }
	require.NoError(v.t, v.CallJSON(http.MethodGet, "/v1/identity/oidc/token/user", v.token, nil, &reply))
	return reply.Data.Token
}

func (v secretStore) settings() []string {
	file, err := v.WriteFile("token.json", `{"auth":{"client_token":"`+v.token+`"}}`)
	require.NoError(v.t, err)
	return []string{"EDGEX_SECURITY_SECRET_STORE=true", "SECRETSTORE_HOST=" + testserver.Host, fmt.Sprint("SECRETSTORE_PORT=", v.Port), "SECRETSTORE_TOKENFILE=" + file}
}

// startGuardedConsul refuses callers without a token, and lets Vault issue the service's.
func startGuardedConsul(t *testing.T, vault secretStore) *testserver.Server {
	const root = "consul-root-token"
	consul := testserver.Start(t, testserver.Consul(`primary_datacenter = "dc1"`,
		`acl { enabled = true, default_policy = "deny", tokens { master = "`+root+`" } }`))
	e2e.Await(t, func() error {
		return consul.CallJSON(http.MethodPut, "/v1/acl/policy", root, map[string]string{"Name": "service", "Rules": `
			key_prefix "edgex/v3/app-historian" { policy = "write" }
			key_prefix "edgex/v3/core-common-config-bootstrapper" { policy = "read" }
			service "app-historian" { policy = "write" }`}, nil)
	})
	require.NoError(t, consul.CallJSON(http.MethodPut, commonKeys+"IsCommonConfigReady", root, "true", nil))
	vault.write("sys/mounts/consul", map[string]any{"type": "consul"}, nil)
	vault.write("consul/config/access", map[string]any{"address": consul.Addr(), "token": root}, nil)
	vault.write("consul/roles/app-historian", map[string]any{"consul_policies": "service"}, nil)
	return consul
}

func TestSecureMode(t *testing.T) {
	vault := startSecretStore(t)
	consul := startGuardedConsul(t, vault)
	redis := testserver.Start(t, testserver.Redis("requirepass "+password))
	vault.write("secret/edgex/app-historian/redisdb", map[string]any{"username": "default", "password": password}, nil)
	shortLived := vault.jwt("1s")
	const issuer, issuerKey = "https://login.test/realms/plant", "the issuer's secret"
	proxyAuth := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		named, _ := strings.CutPrefix(r.URL.EscapedPath(), "/api/v3/key/verification/issuer/")
		if decoded, _ := url.PathUnescape(named); decoded != issuer || strings.Contains(named, "/") {
			http.Error(w, `{"apiVersion":"v3","statusCode":404}`, http.StatusNotFound)
			return
		}
		fmt.Fprintf(w, `{"apiVersion":"v3","statusCode":200,"keyData":{"issuer":%q,"type":"verification","key":%q}}`, issuer, issuerKey)
	}))
	defer proxyAuth.Close()
	service := e2e.StartWithArgs(t, []string{"-cp=consul.http://" + consul.Addr(), "-r"}, append(vault.settings(),
		"MESSAGEBUS_DISABLED=false", "MESSAGEBUS_TYPE=redis", "MESSAGEBUS_HOST="+testserver.Host, fmt.Sprint("MESSAGEBUS_PORT=", redis.Port),
		"CLIENTS_SECURITY_PROXY_AUTH_HOST="+testserver.Host, fmt.Sprint("CLIENTS_SECURITY_PROXY_AUTH_PORT=", proxyAuth.Listener.Addr().(*net.TCPAddr).Port),
		"MESSAGEBUS_AUTHMODE=usernamepassword", "MESSAGEBUS_SECRETNAME=redisdb", "WRITABLE_LOGLEVEL=TRACE")...)

	service.Call(http.MethodGet, "/healthz", "").Expect(http.StatusOK)
	service.Call(http.MethodGet, "event/count", "").Expect(http.StatusUnauthorized)
	require.ErrorContains(t, service.CallJSON(http.MethodGet, "/api/v3/config", "", nil, nil), "401")

	valid := vault.jwt("1h")
	service.Token = valid
	service.AwaitBus(true)
	awaitText(t, service.Log, "Registered with Consul")
	service.Post(someEvents(t, 1)[0]).Expect(http.StatusCreated)
	require.NoError(t, service.CallJSON(http.MethodPost, "/api/v3/secret", valid,
		`{"apiVersion":"v3","secretName":"cloud","secretData":[{"key":"password","value":"`+password+`"}]}`, nil))
	require.NoError(t, vault.CallJSON(http.MethodGet, "/v1/secret/edgex/app-historian/cloud", vault.token, nil, nil))
	shown := fetch(t, service, "config") + fetch(t, service, "status")

	for claimed, want := range map[string]int{issuer: http.StatusOK, "unknown": http.StatusUnauthorized} {
		claims := jwt.RegisteredClaims{Issuer: claimed, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(issuerKey))
		require.NoError(t, err)
		service.Token = token
		service.Call(http.MethodGet, "event/count", "").Expect(want)
	}
	service.Token = valid[:len(valid)-8] + "AAAAAAAA"
	service.Call(http.MethodGet, "event/count", "").Expect(http.StatusUnauthorized)
	time.Sleep(2 * time.Second) // past the short token's life
	service.Token = shortLived
	service.Call(http.MethodGet, "event/count", "").Expect(http.StatusUnauthorized)

	vault.Stop()
	service.Token = valid
	service.Call(http.MethodGet, "event/count", "").Expect(http.StatusServiceUnavailable)
	for _, secret := range []string{password, vault.token, valid, issuerKey} {
		require.NotContains(t, shown+service.Log(), secret)
	}
}
