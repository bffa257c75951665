package bus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"syscall"
	"time"

	"github.com/eclipse/paho.golang/packets"
	packets3 "github.com/eclipse/paho.mqtt.golang/packets"
)

const (
	// The packet ids of our one SUBSCRIBE and UNSUBSCRIBE. Publishing uses ids up to maxPublishing.
	subscribeID   = math.MaxUint16
	unsubscribeID = subscribeID - 1
	maxPublishing = 1024
	// mosquittoWindow is the first guess at a 3.1.1 broker's window, since we cannot ask for one.
	mosquittoWindow = 20
)

var errNoMQTT5 = errors.New("the broker does not speak MQTT 5")

func openMQTT(l *link) (session, error) {
	if l.Optional["ProtocolVersion"] != "3.1.1" {
		if s, err := connectMQTT(l, true); !errors.Is(err, errNoMQTT5) {
			return s, err
		}
	}
	return connectMQTT(l, false)
}

func connectMQTT(l *link, v5 bool) (session, error) {
	conn, socket, err := l.dial()
	if err != nil {
		return nil, err
	}
	s := &mqttSession{
		link: l, v5: v5, socket: socket,
		reader: bufio.NewReaderSize(conn, readBuffer), writer: bufio.NewWriterSize(conn, writeBuffer),
		pingEvery: l.keepAlive, publishQoS: l.qos, largestPacket: maxPacket,
	}
	publishing := maxPublishing
	if v5 {
		publishing, err = s.connect5()
	} else {
		err, s.unacked.small = s.connect3(), mosquittoWindow
	}
	if err != nil {
		_ = conn.Close() // the first error says more
		return nil, err
	}
	s.outbox = newOutbox(publishing)
	return s, nil
}

// persistent sessions are for subscribers, so that a mere publisher leaves nothing on the broker.
func (s *mqttSession) persistent() bool { return len(s.client.topics) > 0 && !s.client.fleeting }

// connect5 returns how many of our messages the broker lets go unconfirmed.
func (s *mqttSession) connect5() (publishing int, err error) {
	properties := &packets.Properties{ReceiveMaximum: new(uint16(askedWindow))}
	if s.persistent() {
		properties.SessionExpiryInterval = new(uint32(math.MaxUint32))
	}
	body, err := s.exchangeConnect(writeTo(&packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, Properties: properties,
		ClientID: s.clientID, CleanStart: !s.persistent(), KeepAlive: uint16(s.keepAlive.Seconds()),
		Username: s.username, UsernameFlag: s.username != "",
		Password: []byte(s.password), PasswordFlag: s.password != "",
	}))
	// An older broker refuses in its own version, or just hangs up.
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) ||
		err == nil && (len(body) == 2 || body[1] == packets.ConnackUnsupportedProtocolVersion) {
		return 0, errNoMQTT5
	}
	if err != nil {
		return 0, err
	}
	answer := packets.Connack{Properties: &packets.Properties{}}
	if err := answer.Unpack(bytes.NewBuffer(body)); err != nil {
		return 0, fmt.Errorf("%w: %w", errMalformedPacket, err)
	}
	if answer.ReasonCode != packets.ConnackSuccess {
		return 0, fmt.Errorf("the broker refused us: %s", answer.Reason())
	}
	return s.takeLimits(answer.Properties), nil
}

func (s *mqttSession) takeLimits(p *packets.Properties) (publishing int) {
	if p.ServerKeepAlive != nil && *p.ServerKeepAlive > 0 {
		s.pingEvery = min(s.pingEvery, time.Duration(*p.ServerKeepAlive)*time.Second)
	}
	if p.MaximumQOS != nil {
		s.publishQoS = min(s.publishQoS, *p.MaximumQOS)
	}
	if p.MaximumPacketSize != nil {
		s.largestPacket = int(min(*p.MaximumPacketSize, maxPacket))
	}
	if p.ReceiveMaximum != nil && *p.ReceiveMaximum > 0 {
		return min(int(*p.ReceiveMaximum), maxPublishing)
	}
	return maxPublishing
}

func (s *mqttSession) connect3() error {
	connect := packets3.ConnectPacket{
		FixedHeader: packets3.FixedHeader{MessageType: packets3.Connect}, ProtocolName: "MQTT", ProtocolVersion: 4,
		ClientIdentifier: s.clientID, CleanSession: !s.persistent(), Keepalive: uint16(s.keepAlive.Seconds()),
		Username: s.username, UsernameFlag: s.username != "",
		Password: []byte(s.password), PasswordFlag: s.username != "" && s.password != "",
	}
	body, err := s.exchangeConnect(connect.Write)
	if err == nil && body[1] != packets3.Accepted {
		return fmt.Errorf("the broker refused us: %s", packets3.ConnackReturnCodes[body[1]])
	}
	return err
}

// exchangeConnect returns the CONNACK's body, of two bytes or more.
func (s *mqttSession) exchangeConnect(connect func(io.Writer) error) ([]byte, error) {
	if err := s.send(connect); err != nil {
		return nil, err
	}
	first, size, err := readHeader(s.reader)
	if err != nil {
		return nil, err
	}
	if first>>4 != packets.CONNACK || size < 2 {
		return nil, errors.New("the server does not speak MQTT; check MessageBus.Type, Protocol and Port")
	}
	return readControl(s.reader, size)
}

// unsubscribe goes before subscribe, whose answer then vouches for both.
func (s *mqttSession) unsubscribe() error {
	switch topics := s.client.abandoned; {
	case len(topics) == 0:
		return nil
	case s.v5:
		return s.send(writeTo(&packets.Unsubscribe{PacketID: unsubscribeID, Topics: topics, Properties: &packets.Properties{}}))
	default:
		header := packets3.FixedHeader{MessageType: packets3.Unsubscribe, Qos: 1}
		return s.send((&packets3.UnsubscribePacket{FixedHeader: header, MessageID: unsubscribeID, Topics: topics}).Write)
	}
}

// subscribe also runs in a resumed session, whose subscriptions may be older than our settings.
func (s *mqttSession) subscribe() error {
	v5 := packets.Subscribe{PacketID: subscribeID, Properties: &packets.Properties{}}
	v3 := packets3.SubscribePacket{MessageID: subscribeID, FixedHeader: packets3.FixedHeader{MessageType: packets3.Subscribe, Qos: 1}}
	for _, filter := range s.client.topics {
		v5.Subscriptions = append(v5.Subscriptions, packets.SubOptions{Topic: filter, QoS: 1, RetainHandling: packets.RetainSendOnSubscribeIfNew})
		v3.Topics, v3.Qoss = append(v3.Topics, filter), append(v3.Qoss, 1)
	}
	if s.v5 {
		return s.send(writeTo(&v5))
	}
	return s.send(v3.Write)
}

// checkSuback reads the result codes, which end the packet in both versions.
func (s *mqttSession) checkSuback(body []byte) error {
	if len(body) < 2+len(s.client.topics) {
		return errMalformedPacket
	}
	for i, code := range body[len(body)-len(s.client.topics):] {
		if code >= 0x80 {
			return fmt.Errorf("the broker refused the subscription to %s (code %#x)", s.client.topics[i], code)
		}
	}
	return nil
}

func writeTo(packet io.WriterTo) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := packet.WriteTo(w)
		return err
	}
}
