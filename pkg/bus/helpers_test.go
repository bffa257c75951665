package bus_test

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

const (
	patience   = 40 * time.Second
	events     = "edgex/events/#"
	eventTopic = "edgex/events/device/service/profile/boiler/temp"
	user       = "historian"
	password   = "correct horse"
)

// A kind is one bus, with the lines that make its server do what a test needs.
type kind struct {
	name, busType string
	optional      map[string]string
	durable       bool
	server        func(lines ...string) testserver.Spec
	large         []string
	password      func(*testing.T) []string
	tls           func(testserver.Certificate) []string
}

func kinds() []kind {
	mqtt := kind{
		name: "mqtt5", busType: bus.MQTT, durable: true,
		server: func(lines ...string) testserver.Spec {
			return testserver.Mosquitto(slices.Concat(testserver.MosquittoDurable, lines)...)
		},
		password: func(t *testing.T) []string {
			file := filepath.Join(t.TempDir(), "passwords")
			out, err := exec.Command(testserver.Need(t, "mosquitto_passwd"), "-b", "-c", file, user, password).CombinedOutput()
			require.NoError(t, err, string(out))
			return []string{"allow_anonymous false", "password_file " + file}
		},
		tls: func(c testserver.Certificate) []string {
			return []string{"cafile " + c.CertFile, "certfile " + c.CertFile, "keyfile " + c.KeyFile, "require_certificate true"}
		},
	}
	mqtt3 := mqtt
	mqtt3.name, mqtt3.optional = "mqtt3", map[string]string{"ProtocolVersion": "3.1.1"}
	redis := kind{
		name: "redis", busType: bus.Redis, server: testserver.Redis,
		large:    []string{"client-output-buffer-limit pubsub 0 0 0"},
		password: func(*testing.T) []string { return []string{"requirepass " + strconv.Quote(password)} },
		tls: func(c testserver.Certificate) []string {
			return []string{"port 0", "tls-port {port}", "tls-ca-cert-file " + c.CertFile, "tls-cert-file " + c.CertFile, "tls-key-file " + c.KeyFile}
		},
	}
	streams := redis
	streams.name, streams.busType, streams.durable = "streams", bus.RedisStreams, true
	nats := kind{
		name: "nats", busType: bus.NATSCore, server: testserver.NATS,
		large: []string{"max_payload: 60MB", "max_pending: 200MB"},
		password: func(*testing.T) []string {
			return []string{fmt.Sprintf("authorization { user: %q, password: %q }", user, password)}
		},
		tls: func(c testserver.Certificate) []string {
			return []string{fmt.Sprintf("tls { ca_file: %q, cert_file: %[1]q, key_file: %q, verify: true }", c.CertFile, c.KeyFile)}
		},
	}
	jetStream := nats
	jetStream.name, jetStream.busType, jetStream.durable = "jetstream", bus.NATSJetStream, true
	return []kind{mqtt, mqtt3, redis, streams, nats, jetStream}
}

func eachKind(t *testing.T, test func(*testing.T, kind)) {
	t.Parallel()
	for _, k := range kinds() {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			test(t, k)
		})
	}
}

// A broker is a running server and the settings that reach it.
type broker struct {
	*testserver.Server
	t        testing.TB
	settings bus.Settings
	secrets  bus.Secrets
}

func (k kind) start(t *testing.T, lines ...string) *broker {
	b := startBroker(t, k.busType, k.server(lines...))
	maps.Copy(b.settings.Optional, k.optional)
	return b
}

func startBroker(t testing.TB, busType string, spec testserver.Spec) *broker {
	server := testserver.Start(t, spec)
	return &broker{Server: server, t: t, settings: bus.Settings{
		Type: busType, Host: testserver.Host, Port: server.Port,
		Optional: map[string]string{"Qos": "1", "ConnectTimeout": "20"},
	}}
}

func (b *broker) client(id string) *bus.Client {
	settings := b.settings
	settings.Optional = maps.Clone(settings.Optional)
	settings.Optional["ClientId"] = id
	c, err := bus.New(settings, b.secrets, logger.NewMockClient())
	require.NoError(b.t, err)
	b.t.Cleanup(c.Close)
	return c
}

func (b *broker) connect(id string, handler bus.Handler, topics ...string) *bus.Client {
	c := b.client(id)
	require.NoError(b.t, c.Start(topics, handler))
	awaitConnected(b.t, c)
	return c
}

func (b *broker) publisher() *bus.Client { return b.connect("", nil) }

func (b *broker) subscriber() (*bus.Client, *inbox) {
	in := &inbox{}
	return b.connect("historian", in.add, events), in
}

func awaitConnected(t testing.TB, c *bus.Client) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, c.WaitConnected(ctx))
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, patience, 5*time.Millisecond, what)
}

func awaitOutage(t testing.TB, c *bus.Client) bus.Outage {
	t.Helper()
	eventually(t, "an outage", func() bool { s := c.State(); return !s.Connected && len(s.Outages) > 0 })
	outages := c.State().Outages
	return outages[len(outages)-1]
}

// numbers are the texts of from, from+1 and so on, before to.
func numbers(from, to int) []string {
	var texts []string
	for n := from; n < to; n++ {
		texts = append(texts, strconv.Itoa(n))
	}
	return texts
}

func publish(t testing.TB, c *bus.Client, topic string, payloads ...string) {
	t.Helper()
	var messages []bus.Message
	for _, payload := range payloads {
		messages = append(messages, bus.Message{Topic: topic, Payload: []byte(payload)})
	}
	require.NoError(t, c.Publish(t.Context(), messages...))
}

type inbox struct {
	mu       sync.Mutex
	messages []bus.Message
}

func (in *inbox) add(m bus.Message) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.messages = append(in.messages, m)
}

func (in *inbox) all() []bus.Message {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clip(in.messages)
}

// await returns the messages once there are n or more, and acknowledges none.
func (in *inbox) await(t testing.TB, n int) []bus.Message {
	t.Helper()
	eventually(t, fmt.Sprint(n, " messages"), func() bool { return len(in.all()) >= n })
	return in.all()
}

// drain is await, acknowledging on the way.
func (in *inbox) drain(t testing.TB, c *bus.Client, n int) []bus.Message {
	t.Helper()
	eventually(t, fmt.Sprint(n, " messages"), func() bool {
		all := in.all()
		if len(all) > 0 {
			c.Ack(all[len(all)-1].Receipt)
		}
		return len(all) >= n
	})
	return in.all()
}

// requireRedelivery wants these payloads and no others. JetStream goes by a timer,
// and may repeat one more often after it has sent it to a connection that had ended.
func (in *inbox) requireRedelivery(t testing.TB, k kind, c *bus.Client, want []string) {
	t.Helper()
	got := payloads(in.drain(t, c, len(want)))
	if k.busType != bus.NATSJetStream {
		require.ElementsMatch(t, want, got)
		return
	}
	for slices.ContainsFunc(want, func(text string) bool { return !slices.Contains(got, text) }) {
		got = payloads(in.drain(t, c, len(got)+1))
	}
	require.Subset(t, want, got)
}

func payloads(messages []bus.Message) []string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, string(m.Payload))
	}
	return texts
}
