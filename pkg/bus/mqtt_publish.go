package bus

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/eclipse/paho.golang/packets"
)

// publishOverhead is the most that a PUBLISH of ours adds to its topic and payload.
const publishOverhead = 10

// ErrUnfit marks a message that the broker will never take, whoever sends it.
var ErrUnfit = errors.New("the broker cannot take a message")

// unfitCodes are PUBACK's for a bad topic, too large a packet (Mosquitto's) and a bad payload.
var unfitCodes = map[byte]string{0x90: "its topic is not valid", 0x95: "it is too large", 0x99: "its payload is not valid"}

// An outbox lends packet ids to QoS 1 messages until the broker confirms them.
type outbox struct {
	free    chan uint16
	mu      sync.Mutex
	waiting map[uint16]chan<- error
}

func newOutbox(size int) *outbox {
	o := &outbox{free: make(chan uint16, size), waiting: map[uint16]chan<- error{}}
	for id := uint16(1); int(id) <= size; id++ {
		o.free <- id
	}
	return o
}

func (o *outbox) idle() bool { return len(o.free) == cap(o.free) }

// lend waits for one id, and adds those that are free at once, up to most. Each answer goes to results.
func (o *outbox) lend(ctx context.Context, l *link, most int, results chan<- error) ([]uint16, error) {
	id, err := await(ctx, l, o.free)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for ids := []uint16{id}; ; ids = append(ids, id) {
		o.waiting[id] = results
		if len(ids) == most {
			return ids, nil
		}
		select {
		case id = <-o.free:
		default:
			return ids, nil
		}
	}
}

func (o *outbox) confirm(puback []byte) error {
	if len(puback) < 2 {
		return errMalformedPacket
	}
	var refusal error
	if len(puback) > 2 && unfitCodes[puback[2]] != "" {
		refusal = fmt.Errorf("%w: %s", ErrUnfit, unfitCodes[puback[2]])
	} else if len(puback) > 2 && puback[2] >= 0x80 {
		refusal = fmt.Errorf("the broker refused a message (code %#x): %s", puback[2], (&packets.Puback{ReasonCode: puback[2]}).Reason())
	}
	id := binary.BigEndian.Uint16(puback)
	o.mu.Lock()
	defer o.mu.Unlock()
	if results, ok := o.waiting[id]; ok {
		delete(o.waiting, id)
		results <- refusal
		o.free <- id
	}
	return nil
}

func (s *mqttSession) publish(ctx context.Context, messages []Message) error {
	for i := range messages {
		if size := len(messages[i].Topic) + len(messages[i].Payload) + publishOverhead; size > s.largestPacket {
			return fmt.Errorf("%w: %d bytes is past the broker's limit of %d", ErrUnfit, size, s.largestPacket)
		}
	}
	if s.publishQoS == 0 {
		return s.writePublishes(messages, make([]uint16, len(messages)))
	}
	results := make(chan error, len(messages))
	for rest := messages; len(rest) > 0; {
		ids, err := s.outbox.lend(ctx, s.link, len(rest), results)
		if err != nil {
			return err
		}
		if err := s.writePublishes(rest, ids); err != nil {
			return err
		}
		rest = rest[len(ids):]
	}
	for range messages {
		refusal, err := await(ctx, s.link, results)
		if err = cmp.Or(err, refusal); err != nil {
			return err
		}
	}
	return nil
}

// writePublishes writes one message for each id.
func (s *mqttSession) writePublishes(messages []Message, ids []uint16) error {
	err := s.send(func(w io.Writer) error {
		for i, id := range ids {
			// A bufio.Writer keeps its first error for the flush.
			_, _ = w.Write(appendPublishHeader(s.writer.AvailableBuffer(), &messages[i], id, s.retained, s.v5))
			_, _ = w.Write(messages[i].Payload)
		}
		return nil
	})
	if err != nil {
		s.fail(err)
		return s.lost()
	}
	return nil
}
