package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
)

// Publish sends the payloads as they are, in order, without waiting between them. It returns once the
// broker has confirmed them all; MQTT confirms only with Optional.Qos at 1 or more. After an error any
// of them may have arrived. Nothing is queued for later: without a connection it gives ErrNotConnected.
func (c *Client) Publish(ctx context.Context, messages ...Message) error {
	for i := range messages {
		if err := validateTopic(messages[i].Topic); err != nil {
			return err
		}
	}
	session, err := c.connected()
	if err != nil {
		return err
	}
	return session.publish(ctx, messages)
}

// PublishEnvelope publishes as an EdgeX service does: the envelope in JSON or, on NATS with
// Format nats, in headers.
func (c *Client) PublishEnvelope(ctx context.Context, topic string, envelope types.MessageEnvelope) error {
	if err := validateTopic(topic); err != nil {
		return err
	}
	session, err := c.connected()
	if err != nil {
		return err
	}
	if own, ok := session.(envelopePublisher); ok {
		return own.publishEnvelope(ctx, topic, envelope)
	}
	messages, err := inJSON(topic, envelope)
	if err != nil {
		return err
	}
	return session.publish(ctx, messages)
}

// An envelopePublisher is a session with its own way to send an envelope.
type envelopePublisher interface {
	publishEnvelope(ctx context.Context, topic string, envelope types.MessageEnvelope) error
}

func inJSON(topic string, envelope types.MessageEnvelope) ([]Message, error) {
	payload, err := json.Marshal(envelope)
	return []Message{{Topic: topic, Payload: payload}}, err
}

func (c *Client) connected() (session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == nil || !c.state.Connected {
		return nil, ErrNotConnected
	}
	return c.session, nil
}

// validateTopic refuses what would make a broker hang up on us.
func validateTopic(topic string) error {
	forbidden := func(r rune) bool {
		return r == '+' || r == '#' || r < ' ' || r >= 0x7f && r <= 0x9f || r >= 0xfdd0 && r <= 0xfdef || r&0xfffe == 0xfffe
	}
	if topic == "" || len(topic) > math.MaxUint16 || !utf8.ValidString(topic) || strings.ContainsFunc(topic, forbidden) {
		return fmt.Errorf("cannot publish on the topic %.200q: it must be 1 to 65535 bytes of text with no wildcard or control character", topic)
	}
	return nil
}
