package bus

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
)

// mqttSession speaks MQTT 5 or 3.1.1.
type mqttSession struct {
	*link
	v5            bool
	pingEvery     time.Duration
	publishQoS    byte
	largestPacket int

	socket  *socket
	reader  *bufio.Reader
	writing sync.Mutex
	writer  *bufio.Writer
	unacked ledger[uint16]
	outbox  *outbox
}

func (s *mqttSession) receive() error {
	s.socket.silence = s.pingEvery + s.connectTimeout
	s.socket.urgent = func() bool { return !s.persistent() || !s.unacked.roomy() || !s.outbox.idle() }
	go s.keepPinging(s.pingEvery, func() error { return s.sendEmpty(packets.PINGREQ) })
	if err := s.unsubscribe(); err != nil {
		return err
	}
	if len(s.client.topics) == 0 {
		s.subscribed(s.protocol())
	} else if err := s.subscribe(); err != nil {
		return err
	}
	for {
		first, size, err := readHeader(s.reader)
		if err != nil {
			return err
		}
		if first>>4 == packets.PUBLISH {
			err = s.receivePublish(first, size)
		} else {
			err = s.receiveControl(first>>4, size)
		}
		if err != nil {
			return err
		}
	}
}

func (s *mqttSession) protocol() string {
	if s.v5 {
		return "MQTT 5"
	}
	return "MQTT 3.1.1"
}

func (s *mqttSession) receivePublish(first byte, size int) error {
	m, id, err := readPublish(s.reader, first, size, s.v5)
	if err != nil || id != 0 && !s.receiving() {
		return err
	}
	switch {
	case !slices.ContainsFunc(s.client.topics, func(filter string) bool { return matches(filter, m.Topic) }):
		return s.ignore(id)
	case id == 0:
		s.deliver(m)
	default:
		s.unacked.deliver(s.client, m, id, s.socket.lastRead)
	}
	return nil
}

// ignore passes over a message for an earlier subscription of a resumed session.
func (s *mqttSession) ignore(id uint16) (err error) {
	if id != 0 {
		s.unacked.add(0, id, s.socket.lastRead)
		err = s.ack(0)
	}
	s.client.ignored.Add(1)
	return err
}

func (s *mqttSession) receiveControl(kind byte, size int) error {
	body, err := readControl(s.reader, size)
	if err != nil {
		return err
	}
	switch kind {
	case packets.PINGRESP, packets.UNSUBACK:
		return nil
	case packets.PUBACK:
		return s.outbox.confirm(body)
	case packets.SUBACK:
		if err = s.checkSuback(body); err == nil {
			s.subscribed(s.protocol())
		}
		return err
	case packets.DISCONNECT:
		if len(body) == 0 {
			return io.EOF
		}
		if unfit := unfitCodes[body[0]]; unfit != "" {
			return fmt.Errorf("%w: %s", ErrUnfit, unfit)
		}
		return errors.New("the broker disconnected us: " + (&packets.Disconnect{ReasonCode: body[0]}).Reason())
	default:
		return fmt.Errorf("the broker sent an unexpected MQTT packet of type %d", kind)
	}
}

// ack takes from the ledger under the write lock, because MQTT wants acknowledgements in order.
func (s *mqttSession) ack(upTo Receipt) error {
	return s.send(func(w io.Writer) error {
		ids := s.unacked.take(upTo, time.Now())
		acks := make([]byte, 0, 4*len(ids))
		for _, id := range ids {
			acks = appendPuback(acks, id)
		}
		_, err := w.Write(acks)
		return err
	})
}

// leave waits for the broker to hang up. If we did so first, with messages unread, TCP would reset
// the connection and the broker might never read our acknowledgements.
func (s *mqttSession) leave() {
	ctx, cancel := context.WithTimeout(s.ctx, leaveTimeout)
	defer cancel()
	go func() { _ = s.sendEmpty(packets.DISCONNECT) }() // may be stuck behind a write until the socket closes
	<-ctx.Done()
}

func (s *mqttSession) sendEmpty(kind byte) error {
	return s.send(func(w io.Writer) error {
		_, err := w.Write([]byte{kind << 4, 0})
		return err
	})
}

// send writes whole packets and flushes them.
func (s *mqttSession) send(write func(io.Writer) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := write(s.writer); err != nil {
		return err
	}
	return s.writer.Flush()
}
