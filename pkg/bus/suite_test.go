package bus_test

import (
	"bytes"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestDelivery(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		b := k.start(t)
		c, in := b.subscriber()
		sender := b.publisher()
		publish(t, sender, "edgex/telemetry/other", "not ours")
		publish(t, sender, eventTopic, numbers(0, 2000)...)

		got := in.drain(t, c, 2000)
		require.Equal(t, numbers(0, 2000), payloads(got))
		var last bus.Receipt
		for _, m := range got {
			require.Equal(t, eventTopic, m.Topic)
			require.Len(t, m.Payload, m.Size)
			require.Equal(t, k.durable, m.Receipt > last)
			last = m.Receipt
		}
		state := c.State()
		require.True(t, state.Connected)
		require.Empty(t, state.Outages)
		require.Greater(t, state.BytesIn, int64(2000))
		require.Positive(t, state.BytesOut)
	})
}

func TestWildcards(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		b := k.start(t)
		var in inbox
		c := b.client("historian")
		require.NoError(t, c.Start([]string{"edgex/events/device/+/profile/boiler/#", "edgex/events/core"}, in.add))
		awaitConnected(t, c)
		sender := b.publisher()
		publish(t, sender, "edgex/events/device/service/profile/pump/temp", "other device")
		publish(t, sender, "edgex/configs/edgex/v4/app-historian/Writable/LogLevel", "other topic")
		publish(t, sender, "edgex/events/device/service/profile/boiler/pm2.5", "dotted")
		publish(t, sender, "edgex/events/core", "exact")

		require.ElementsMatch(t, []string{"dotted", "exact"}, payloads(in.await(t, 2)))
	})
}

func TestBrokerDownAtStart(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		b := k.start(t)
		b.Stop()
		var in inbox
		c := b.client("historian")
		require.NoError(t, c.Start([]string{events}, in.add))
		require.Contains(t, awaitOutage(t, c).Cause, "refused")
		require.ErrorIs(t, c.Publish(t.Context(), bus.Message{Topic: eventTopic}), bus.ErrNotConnected)

		require.NoError(t, b.Start())
		awaitConnected(t, c)
		publish(t, b.publisher(), eventTopic, "late")
		require.Equal(t, []string{"late"}, payloads(in.await(t, 1)))
		require.Len(t, c.State().Outages, 1)
		require.NotZero(t, c.State().Outages[0].End)
	})
}

func TestBrokerRestartsMidStream(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		b := k.start(t)
		c, in := b.subscriber()
		publish(t, b.publisher(), eventTopic, numbers(0, 10)...)
		in.await(t, 10)
		b.Stop()
		awaitOutage(t, c)
		require.NoError(t, b.Start())
		awaitConnected(t, c)
		publish(t, b.publisher(), eventTopic, numbers(10, 20)...)

		want := numbers(0, 20)
		if k.durable {
			want = append(want, numbers(0, 10)...) // they were never acknowledged
		}
		in.requireRedelivery(t, k, c, want)
		require.EqualValues(t, 1, c.State().OutageCount)
	})
}

func TestOnlyUnacknowledgedMessagesComeAgain(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		if !k.durable {
			return
		}
		b := k.start(t)
		sender := b.publisher()
		c, in := b.subscriber()
		publish(t, sender, eventTopic, numbers(0, 10)...)
		got := in.await(t, 10)
		c.StopReceiving()
		publish(t, sender, eventTopic, numbers(10, 15)...)
		c.Ack(got[5].Receipt)
		c.Close()
		require.Len(t, in.all(), 10)
		publish(t, sender, eventTopic, numbers(15, 20)...)

		c, in = b.subscriber()
		in.requireRedelivery(t, k, c, numbers(6, 20))
	})
}

func TestSuspendReturnsMessagesAndALateAckTakesNone(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		b := k.start(t)
		c, in := b.subscriber()
		publish(t, b.publisher(), eventTopic, numbers(0, 5)...)
		stale := in.await(t, 5)[4].Receipt
		c.Suspend(errors.New("the store is stalled"))
		require.Equal(t, "the store is stalled", awaitOutage(t, c).Cause)
		require.Never(t, func() bool { return c.State().Connected }, 400*time.Millisecond, 10*time.Millisecond)
		c.Resume()
		awaitConnected(t, c)
		if !k.durable {
			return
		}
		in.await(t, 10)
		c.Ack(stale)
		c.Close()

		_, in = b.subscriber()
		require.ElementsMatch(t, numbers(0, 5), payloads(in.await(t, 5)))
	})
}

func TestBlockedHandlerSlowsTheReaderAndKeepsTheConnection(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		b := k.start(t)
		// Mosquitto counts in whole seconds, so at 1 it would hang up on a ping that is a moment late.
		b.settings.Optional["KeepAlive"] = "2"
		var in inbox
		release := make(chan struct{})
		c := b.connect("historian", func(m bus.Message) {
			select {
			case <-release:
			case <-t.Context().Done():
			}
			in.add(m)
		}, events)
		sent := slices.Repeat([]string{string(make([]byte, 64<<10))}, 256)
		publish(t, b.publisher(), eventTopic, sent...)
		time.Sleep(4500 * time.Millisecond)
		require.Less(t, c.State().BytesIn, int64(8<<20), "of 16 MiB")
		close(release)
		in.drain(t, c, len(sent))
		require.Empty(t, c.State().Outages)
	})
}

func TestOversizedMessageIsCut(t *testing.T) {
	t.Parallel()
	for _, k := range kinds() {
		t.Run(k.name, func(t *testing.T) {
			b := k.start(t, k.large...)
			if k.busType == bus.NATSJetStream {
				createMemoryStream(t, b) // the server cannot read so large a message back from a file
			}
			c, in := b.subscriber()
			huge := bytes.Repeat([]byte("0123456789abcdef"), bus.MaxPayload/16+1)
			sender := b.publisher()
			for i, payload := range [][]byte{huge, huge[:bus.MaxPayload], []byte("next")} {
				require.NoError(t, sender.Publish(t.Context(), bus.Message{Topic: eventTopic, Payload: payload}))
				in.drain(t, c, i+1)
			}
			got := in.all()
			require.Greater(t, got[0].Size, len(got[0].Payload))
			require.Equal(t, len(huge), got[0].Size)
			require.True(t, bytes.Equal(huge[:bus.CutPayload], got[0].Payload))
			require.Len(t, got[1].Payload, got[1].Size)
			require.True(t, bytes.Equal(huge[:bus.MaxPayload], got[1].Payload))
			require.Equal(t, "next", string(got[2].Payload))
		})
	}
}

func TestPasswordIsReadAnewForEachConnection(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		b := k.start(t, k.password(t)...)
		var secret atomic.Value
		secret.Store("wrong battery")
		b.settings.AuthMode, b.settings.SecretName = bus.AuthPassword, "message-bus"
		b.secrets = func(name string) (map[string]string, error) {
			return map[string]map[string]string{"message-bus": {"username": user, "password": secret.Load().(string)}}[name], nil
		}
		var in inbox
		c := b.client("historian")
		require.NoError(t, c.Start([]string{events}, in.add))
		cause := awaitOutage(t, c).Cause
		require.Regexp(t, "(?i)authori|password", cause)
		require.NotContains(t, cause, "battery")

		secret.Store(password)
		awaitConnected(t, c)
		publish(t, b.publisher(), eventTopic, "signed in")
		require.Equal(t, []string{"signed in"}, payloads(in.await(t, 1)))
	})
}

func TestTLS(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		cert := testserver.NewCertificate(t)
		b := k.start(t, k.tls(cert)...)
		b.settings.Protocol, b.settings.AuthMode, b.settings.SecretName = "tls", bus.AuthClientCert, "message-bus"
		trusting := func(ca string) bus.Secrets {
			return func(string) (map[string]string, error) {
				return map[string]string{"cacert": ca, "clientcert": cert.CertPEM, "clientkey": cert.KeyPEM}, nil
			}
		}
		b.secrets = trusting(testserver.NewCertificate(t).CertPEM)
		stranger := b.client("stranger")
		require.NoError(t, stranger.Start(nil, nil))
		require.Contains(t, awaitOutage(t, stranger).Cause, "certificate")

		b.secrets = trusting(cert.CertPEM)
		c, in := b.subscriber()
		b.settings.AuthMode, b.secrets = bus.AuthNone, nil
		b.settings.Optional["CaFile"], b.settings.Optional["CertFile"], b.settings.Optional["KeyFile"] = cert.CertFile, cert.CertFile, cert.KeyFile
		publish(t, b.publisher(), eventTopic, numbers(0, 100)...)
		require.Equal(t, numbers(0, 100), payloads(in.drain(t, c, 100)))
	})
}
