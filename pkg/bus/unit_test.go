package bus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
)

func TestValidateNamesTheSetting(t *testing.T) {
	for want, spoil := range map[string]func(*Settings){
		"MessageBus.Type":                    func(s *Settings) { s.Type = "zero" },
		"MessageBus.Protocol is \"ws\"":      func(s *Settings) { s.Protocol = "ws" },
		"MessageBus.Protocol is tcp":         func(s *Settings) { s.AuthMode, s.SecretName = AuthCACert, "bus" },
		"MessageBus.Host":                    func(s *Settings) { s.Host = "" },
		"MessageBus.Port":                    func(s *Settings) { s.Port = 70000 },
		"MessageBus.SecretName":              func(s *Settings) { s.AuthMode = AuthPassword },
		"MessageBus.Optional.KeepAlive":      func(s *Settings) { s.Optional["KeepAlive"] = "10s" },
		"MessageBus.Optional.SkipCertVerify": func(s *Settings) { s.Optional["SkipCertVerify"] = "perhaps" },
	} {
		s := Settings{Type: "MQTT", Host: "localhost", Port: 1883, Optional: map[string]string{"Qos": ""}}
		require.NoError(t, s.Validate())
		spoil(&s)
		require.ErrorContains(t, s.Validate(), want)
	}
}

func TestDisabledClient(t *testing.T) {
	c, err := New(Settings{Disabled: true}, nil, logger.NewMockClient())
	require.NoError(t, err)
	require.NoError(t, c.Start([]string{"a/#"}, nil))
	require.ErrorIs(t, c.Publish(t.Context(), Message{Topic: "a"}), ErrNotConnected)
	c.Ack(1)
	c.Suspend(errors.New("stalled"))
	c.Resume()
	c.Close()
	require.True(t, c.State().Disabled)
}

func TestFilters(t *testing.T) {
	for filter, topics := range map[string]map[string]bool{
		"a/#":   {"a": true, "a/b/c": true, "ab": false},
		"a/+":   {"a/b": true, "a/": true, "a": false, "a/b/c": false},
		"+/b/#": {"a/b": true, "a/c": false},
		"a/b":   {"a/b": true, "a/bc": false, "a/b/": false},
	} {
		require.NoError(t, ValidateFilter(filter))
		for topic, want := range topics {
			require.Equal(t, want, matches(filter, topic), "%s on %s", filter, topic)
		}
	}
	for _, filter := range []string{"", "a/#/b", "a#", "a/b+"} {
		require.Error(t, ValidateFilter(filter), filter)
	}
}

func TestOutagesAreBounded(t *testing.T) {
	var s State
	for i := range 100 {
		require.True(t, s.recordDown(fmt.Sprint(i)))
		require.False(t, s.recordDown(fmt.Sprint(i)))
		s.recordUp("MQTT 5")
	}
	require.Len(t, s.Outages, maxOutages)
	require.Equal(t, "99", s.Outages[maxOutages-1].Cause)
	require.EqualValues(t, 100, s.OutageCount)
}

func TestLedgerLearnsAHiddenWindow(t *testing.T) {
	var l ledger[int]
	var receipt Receipt
	now := time.Now()
	// round has n messages arrive after a delay, and acknowledges them half a second later.
	round := func(delay time.Duration, n int) (waiting bool) {
		now = now.Add(delay)
		for range n {
			receipt++
			waiting = l.add(receipt, 0, now)
		}
		now = now.Add(500 * time.Millisecond)
		require.Len(t, l.take(receipt, now), n)
		return waiting
	}
	for range 5 {
		require.False(t, round(500*time.Millisecond, 32), "bursts that do not follow our acknowledgement")
	}
	require.False(t, round(time.Millisecond, 32))
	require.True(t, round(time.Millisecond, 32))
	require.False(t, round(time.Millisecond, 33), "the window was larger after all")
}

func FuzzReadPublish(f *testing.F) {
	f.Add(appendPublishHeader(nil, &Message{Topic: "a/b"}, 7, false, true))
	f.Add([]byte("\x30\x0a\x00\x01a\x02\x01\x01body"))
	f.Add([]byte("\x30\xff\xff\xff\x7f\x00\x01a\x00cut short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bufio.NewReaderSize(bytes.NewReader(data), 128<<10)
		first, size, err := readHeader(r)
		if err != nil || first>>4 != packets.PUBLISH {
			return
		}
		m, id, err := readPublish(r, first, size, true)
		if err != nil {
			return
		}
		if theirs, err := packets.ReadPacket(bytes.NewReader(data)); err == nil {
			want := theirs.Content.(*packets.Publish)
			require.Equal(t, want.Topic, m.Topic)
			require.Equal(t, want.PacketID, id)
			require.Equal(t, string(want.Payload), string(m.Payload))
		}
	})
}

// FuzzRedisReply checks that reading a string and skipping it end at the same place.
func FuzzRedisReply(f *testing.F) {
	for _, seed := range []string{"$2\r\nab\r\n:1\r\n", "$-1\r\n+OK\r\n", "*2\r\n*1\r\n$0\r\n\r\n-ERR x\r\n", "$999999999\r\nab"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		read, skipped := respReader{Reader: bufio.NewReader(bytes.NewReader(data))}, respReader{Reader: bufio.NewReader(bytes.NewReader(data))}
		skipped.skip(1)
		if read.payload(); read.err == nil {
			require.NoError(t, skipped.err)
			want, _ := io.ReadAll(read)
			got, _ := io.ReadAll(skipped)
			require.Equal(t, want, got)
		}
	})
}
