package bus_test

import (
	"bufio"
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// publishWithHeader speaks NATS by hand, since its library sends no malformed header.
func publishWithHeader(t *testing.T, b *broker, header, payload string) {
	conn, err := net.Dial("tcp", b.Addr())
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "CONNECT {\"headers\":true,\"verbose\":false}\r\nHPUB edgex.events.a %d %d\r\n%s%s\r\nPING\r\n",
		len(header), len(header)+len(payload), header, payload)
	require.NoError(t, err)
	for replies := bufio.NewScanner(conn); replies.Text() != "PONG"; {
		require.True(t, replies.Scan())
	}
}

func TestAMalformedNATSHeaderCostsNoConnection(t *testing.T) {
	for _, busType := range []string{bus.NATSCore, bus.NATSJetStream} {
		t.Run(busType, func(t *testing.T) {
			t.Parallel()
			b := startBroker(t, busType, testserver.NATS())
			c, in := b.subscriber()
			sender := b.publisher()
			publishWithHeader(t, b, "HTTP/1.1\r\n\r\n", "odd")
			in.await(t, 1)
			publish(t, sender, eventTopic, "next")
			require.Equal(t, []string{"odd", "next"}, payloads(in.drain(t, c, 2)))
			require.Zero(t, c.State().OutageCount)
		})
	}
}

func TestAStreamThatWeMayNotReadHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	b := startBroker(t, bus.RedisStreams, testserver.Redis("user historian on >secret ~edgex.events.open allcommands"))
	b.redis("XADD", "edgex.events.closed", "*", "envelope", "closed")
	b.redis("XADD", "edgex.events.open", "*", "envelope", "open")
	b.settings.Optional["Username"], b.settings.Optional["Password"] = "historian", "secret"
	c, in := b.subscriber()
	require.Equal(t, []string{"open"}, payloads(in.await(t, 1)))
	require.Contains(t, c.State().Unread, "edgex.events.closed")

	b.redis("ACL", "SETUSER", "historian", "allkeys")
	require.Equal(t, []string{"open", "closed"}, payloads(in.await(t, 2)))
	require.Empty(t, c.State().Unread)
}
