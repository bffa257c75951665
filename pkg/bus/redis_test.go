package bus_test

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func (b *broker) redis(args ...string) string {
	args = append([]string{"-h", testserver.Host, "-p", strconv.Itoa(b.Port)}, args...)
	out, err := exec.Command(testserver.Need(b.t, "redis-cli"), args...).CombinedOutput()
	require.NoError(b.t, err, string(out))
	return strings.TrimSpace(string(out))
}

func TestStreamsOfOtherWriters(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.RedisStreams, testserver.Redis())
	b.redis("SET", "edgex.events.not-a-stream", "x")
	b.redis("XADD", "edgex.eventsmore", "*", "envelope", "other topic")
	b.redis("XADD", "edgex.events", "1-1", "envelope", "trimmed")
	b.redis("XADD", "edgex.events", "*", "note", "x", "envelope", "left pending")
	b.redis("XGROUP", "CREATE", "edgex.events", "historian", "0")
	b.redis("XREADGROUP", "GROUP", "historian", "gone", "STREAMS", "edgex.events", ">")
	b.redis("XDEL", "edgex.events", "1-1")
	b.redis("XADD", "edgex.events.device.a", "*", "wrong-field", "x")

	c, in := b.subscriber()
	b.redis("XADD", "edgex/events/device/b", "*", "envelope", "slashes")
	require.ElementsMatch(t, []string{"left pending", "", "slashes"}, payloads(in.drain(t, c, 3)))
	require.Equal(t, "0", b.redis("XPENDING", "edgex.events", "historian"))
	require.EqualValues(t, 1, c.State().Ignored)

	b.redis("DEL", "edgex.events")
	b.redis("XADD", "edgex.events", "*", "envelope", "made anew")
	require.Equal(t, "made anew", string(in.await(t, 4)[3].Payload))
}

func TestRedisNamedUser(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.Redis, testserver.Redis("user default off", "user historian on >secret allkeys allchannels allcommands"))
	b.settings.Optional["Username"], b.settings.Optional["Password"] = "historian", "secret"
	_, in := b.subscriber()
	publish(t, b.publisher(), eventTopic, "named")
	require.Equal(t, []string{"named"}, payloads(in.await(t, 1)))
}

func TestWrongKindOfServerIsNamed(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.Redis, testserver.NATS())
	for _, busType := range []string{bus.Redis, bus.MQTT} {
		b.settings.Type = busType
		c := b.client("")
		require.NoError(t, c.Start(nil, nil))
		require.Contains(t, awaitOutage(t, c).Cause, "check MessageBus.Type")
	}
}

func TestAStreamForEachOfManyDevices(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.RedisStreams, testserver.Redis())
	var messages []bus.Message
	for _, device := range numbers(0, 3000) {
		messages = append(messages, bus.Message{Topic: "edgex/events/device/" + device, Payload: []byte(device)})
	}
	sender := b.publisher()
	require.NoError(t, sender.Publish(t.Context(), messages...))
	c, in := b.subscriber()
	require.NoError(t, sender.Publish(t.Context(), messages...))
	require.Equal(t, slices.Sorted(slices.Values(slices.Repeat(numbers(0, 3000), 2))), slices.Sorted(slices.Values(payloads(in.drain(t, c, 6000)))))
}
