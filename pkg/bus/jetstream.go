package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// ackWait is how long JetStream waits before it sends a message again, also after our restart.
	ackWait = 5 * time.Second
	// pullBytes is how much one consumer asks for ahead of the handler, beyond one largest message.
	pullBytes = 1 << 20
)

var deliverPolicies = map[string]jetstream.DeliverPolicy{
	"all": jetstream.DeliverAllPolicy, "new": jetstream.DeliverNewPolicy,
	"last": jetstream.DeliverLastPolicy, "lastpersubject": jetstream.DeliverLastPerSubjectPolicy,
}

// jetStream reads each topic through a durable pull consumer.
type jetStream struct {
	*natsSession
	js      jetstream.JetStream
	pulled  chan jetstream.Msg
	unacked ledger[string] // reply subjects
}

func openJetStream(l *link) (session, error) {
	core, err := connectNATS(l)
	if err != nil {
		return nil, err
	}
	s := &jetStream{natsSession: core, pulled: make(chan jetstream.Msg)}
	core.send = s.sendAndAwaitStored
	if s.js, err = jetstream.New(core.conn, jetstream.WithPublishAsyncTimeout(writeTimeout), jetstream.WithPublishAsyncMaxPending(math.MaxInt32)); err != nil {
		return nil, err
	}
	if err := s.provision(); err != nil {
		return nil, err
	}
	for _, topic := range l.client.abandoned {
		if err := s.abandon(subject(topic)); err != nil {
			l.client.log.Warnf("Could not delete the JetStream consumer %s, which is no longer used: %v", s.consumerName(subject(topic)), err)
		}
	}
	for _, topic := range l.client.topics {
		if err := s.consume(subject(topic)); err != nil {
			return nil, fmt.Errorf("consume %s from JetStream: %w", subject(topic), err)
		}
	}
	return s, nil
}

// provision makes the stream that an EdgeX service would make, unless one holds its subjects already.
func (s *jetStream) provision() error {
	if !s.autoProvision {
		return nil
	}
	all := subject(cmp.Or(s.Optional["Subject"], s.Topic("#")))
	_, err := s.js.StreamNameBySubject(s.ctx, all)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		name := strings.TrimSuffix(strings.NewReplacer(".", "_", "*", "", ">", "").Replace(all), "_")
		_, err = s.js.CreateStream(s.ctx, jetstream.StreamConfig{Name: cmp.Or(s.Optional["Durable"], name), Subjects: []string{all}})
	}
	if err != nil {
		return fmt.Errorf("provide a JetStream stream for %s: %w", all, err)
	}
	return nil
}

func (s *jetStream) consumerName(filter string) string {
	return fmt.Sprintf("%s-%08x", strings.ReplaceAll(s.clientID, ".", "_"), crc32.ChecksumIEEE([]byte(filter)))
}

func (s *jetStream) abandon(filter string) error {
	stream, err := s.js.StreamNameBySubject(s.ctx, filter)
	if err == nil {
		err = s.js.DeleteConsumer(s.ctx, stream, s.consumerName(filter))
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil
	}
	return err
}

func (s *jetStream) consume(filter string) error {
	stream, err := s.js.StreamNameBySubject(s.ctx, filter)
	if err != nil {
		return err
	}
	name := s.consumerName(filter)
	consumer, err := s.js.Consumer(s.ctx, stream, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		// A cumulative policy would also acknowledge older messages that still wait to be sent again.
		consumer, err = s.js.CreateConsumer(s.ctx, stream, jetstream.ConsumerConfig{
			Durable: name, FilterSubject: filter, DeliverPolicy: deliverPolicies[s.deliverFrom],
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: askedWindow,
		})
	}
	if err != nil {
		return err
	}
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		select {
		case s.pulled <- msg:
		case <-s.ctx.Done():
		}
	}, jetstream.PullMaxBytes(int(s.conn.MaxPayload())+pullBytes), jetstream.ConsumeErrHandler(s.consumeFailed))
	if err == nil {
		context.AfterFunc(s.ctx, consuming.Stop)
	}
	return err
}

// consumeFailed lets a missed heartbeat pass: a blocked handler causes that, and the library pulls again.
func (s *jetStream) consumeFailed(_ jetstream.ConsumeContext, err error) {
	if !errors.Is(err, jetstream.ErrNoHeartbeat) {
		s.fail(err)
	}
}

func (s *jetStream) receive() error {
	go s.confirm("NATS JetStream")
	for {
		select {
		case msg := <-s.pulled:
			if s.receiving() {
				s.unacked.deliver(s.client, natsMessage(msg.Subject(), msg.Headers(), msg.Data()), msg.Reply(), time.Now())
			}
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
}

// ack sends empty messages, which JetStream takes as acknowledgements. nats.go joins the writes.
func (s *jetStream) ack(upTo Receipt) error {
	for _, reply := range s.unacked.take(upTo, time.Now()) {
		if err := s.conn.Publish(reply, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *jetStream) sendAndAwaitStored(ctx context.Context, msgs []*nats.Msg) (err error) {
	for chunk := range slices.Chunk(msgs, pipelineDepth) {
		futures := make([]jetstream.PubAckFuture, len(chunk))
		for i, msg := range chunk {
			if futures[i], err = s.js.PublishMsgAsync(msg); err != nil {
				return err
			}
		}
		for _, future := range futures {
			select {
			case <-future.Ok():
			case err := <-future.Err():
				return err
			case <-ctx.Done():
				return ctx.Err()
			case <-s.ctx.Done():
				return s.lost()
			}
		}
	}
	return nil
}
