package bus

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/nats-io/nats.go"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

// natsInbox holds more messages than fit into one read of nats.go, so the library never drops one.
const natsInbox = 8192

// natsSession speaks NATS core, and is the base of JetStream.
type natsSession struct {
	*link
	conn  *nats.Conn
	inbox chan *nats.Msg
	taken chan struct{}
	// awaiting counts publishers that wait for the server, whom a paced read would slow.
	awaiting atomic.Int32
	// send publishes and waits for the server's confirmation.
	send func(context.Context, []*nats.Msg) error
}

func openNATS(l *link) (session, error) {
	s, err := connectNATS(l)
	return s, err
}

func connectNATS(l *link) (*natsSession, error) {
	s := &natsSession{link: l, inbox: make(chan *nats.Msg, natsInbox), taken: make(chan struct{}, 1)}
	s.send = s.sendAndFlush
	socket, err := s.dialGated()
	if err != nil {
		return nil, err
	}
	options, err := s.options(socket)
	if err != nil {
		return nil, err
	}
	if s.conn, err = nats.Connect("nats://"+l.Address(), options...); err != nil {
		return nil, err
	}
	context.AfterFunc(l.ctx, s.conn.Close)
	return s, nil
}

func (s *natsSession) options(conn net.Conn) ([]nats.Option, error) {
	options := []nats.Option{
		nats.Name(s.clientID), nats.UserInfo(s.username, s.password), nats.Timeout(s.connectTimeout),
		nats.SetCustomDialer(dialled{conn}), nats.SkipHostLookup(), nats.NoReconnect(),
		// The socket judges silence, since a blocked handler also holds back the server's answers.
		nats.PingInterval(s.keepAlive), nats.MaxPingsOutstanding(math.MaxInt32),
		nats.ClosedHandler(func(conn *nats.Conn) { s.fail(cmp.Or(conn.LastError(), io.EOF)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), "for Publish") {
				s.client.log.Warnf("The message bus refused a message: %v", err)
				return
			}
			if !errors.Is(err, nats.ErrBadHeaderMsg) { // such a message is delivered without its header
				s.fail(err)
			}
		}),
	}
	if s.tls != nil {
		options = append(options, nats.Secure(s.tls))
	}
	if path := s.Optional["CredentialsFile"]; path != "" {
		options = append(options, nats.UserCredentials(path))
	}
	if path := s.Optional["NKeySeedFile"]; path != "" {
		nkey, err := nats.NkeyOptionFromSeed(path)
		return append(options, nkey), err
	}
	return options, nil
}

// dialGated gives a socket that reads only when the inbox is empty. Left alone, nats.go reads on,
// and drops what a slow handler does not take.
func (s *natsSession) dialGated() (*socket, error) {
	socket, err := s.dialTCP()
	if err != nil {
		return nil, err
	}
	socket.silence = s.keepAlive + s.connectTimeout
	socket.gate = func() {
		for len(s.inbox) > 0 && s.ctx.Err() == nil {
			_, _ = await(s.ctx, s.link, s.taken)
		}
	}
	if len(s.client.topics) > 0 {
		socket.urgent = func() bool { return s.awaiting.Load() > 0 }
	}
	return socket, nil
}

// dialled hands nats.go a connection that we made, as the library hides why its own dial failed.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func (s *natsSession) receive() error {
	if err := s.subscribe(); err != nil {
		return err
	}
	go s.confirm("NATS core")
	for {
		msg, err := await(s.ctx, s.link, s.inbox)
		if err != nil {
			return err
		}
		s.receiveCore(msg)
	}
}

func (s *natsSession) subscribe() error {
	for _, filter := range s.client.topics {
		subjects := []string{subject(filter)}
		if parent, ok := strings.CutSuffix(filter, "/#"); ok {
			subjects = append(subjects, subject(parent))
		}
		for _, subject := range subjects {
			if _, err := s.conn.ChanSubscribe(subject, s.inbox); err != nil {
				return err
			}
		}
	}
	return nil
}

// confirm runs beside the reader, as messages may fill the inbox before the server's answer.
// A refused subscription is reported before the answer to the flush.
func (s *natsSession) confirm(protocol string) {
	err := cmp.Or(s.conn.FlushTimeout(math.MaxInt64), s.conn.LastError())
	if err != nil && !errors.Is(err, nats.ErrBadHeaderMsg) {
		s.fail(err)
	}
	s.subscribed(protocol)
}

func (s *natsSession) receiveCore(msg *nats.Msg) {
	if len(s.inbox) == 0 {
		pause.Wake(s.taken)
	}
	s.deliver(natsMessage(msg.Subject, msg.Header, msg.Data))
}

func natsMessage(subject string, header nats.Header, data []byte) Message {
	m := Message{Topic: slashed(subject), Payload: data, Size: len(data), ContentType: header.Get(common.ContentType), Params: header.Get("QueryParams")}
	if kept := keptSize(m.Size); kept < m.Size {
		m.Payload = bytes.Clone(data[:kept])
	}
	return m
}

func (*natsSession) ack(Receipt) error { return nil }

func (s *natsSession) leave() { _ = s.conn.FlushTimeout(leaveTimeout) } // what is not acknowledged comes again

func (s *natsSession) publish(ctx context.Context, messages []Message) error {
	msgs := make([]*nats.Msg, len(messages))
	for i := range messages {
		msgs[i] = &nats.Msg{Subject: dotted(messages[i].Topic), Data: messages[i].Payload}
	}
	return s.confirmed(ctx, msgs...)
}

func (s *natsSession) publishEnvelope(ctx context.Context, topic string, envelope types.MessageEnvelope) error {
	if strings.EqualFold(s.Optional["Format"], "json") {
		messages, err := inJSON(topic, envelope)
		if err != nil {
			return err
		}
		return s.publish(ctx, messages)
	}
	header := nats.Header{
		common.ContentType: {envelope.ContentType}, common.CorrelationHeader: {envelope.CorrelationID},
		"ApiVersion": {envelope.ApiVersion}, "RequestId": {envelope.RequestID}, "ErrorCode": {strconv.Itoa(envelope.ErrorCode)},
	}
	for key, value := range envelope.QueryParams {
		header.Add("QueryParams", key+":"+value)
	}
	return s.confirmed(ctx, &nats.Msg{Subject: dotted(topic), Header: header, Data: envelope.Payload})
}

func (s *natsSession) confirmed(ctx context.Context, msgs ...*nats.Msg) error {
	s.awaiting.Add(1)
	defer s.awaiting.Add(-1)
	err := s.send(ctx, msgs)
	if err != nil && s.conn.IsClosed() {
		return errors.Join(ErrNotConnected, err)
	}
	return err
}

func (s *natsSession) sendAndFlush(ctx context.Context, msgs []*nats.Msg) error {
	for _, msg := range msgs {
		if err := s.conn.PublishMsg(msg); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.conn.FlushWithContext(ctx)
}

var subjects = strings.NewReplacer("/", ".", "+", "*", "#", ">")

func subject(filter string) string { return subjects.Replace(filter) }
