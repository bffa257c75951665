package forward

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/time/rate"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
)

// mqtt publishes each event as JSON, with no envelope, at QoS 1.
type mqtt struct {
	*link
	client *bus.Client
	// Messages go in bursts of up to so many, as often as bursts allows.
	burst  int
	bursts *rate.Limiter
}

func newMQTT(l *link) *mqtt {
	if l.MaxMessageRate == 0 {
		return &mqtt{link: l, burst: math.MaxInt32, bursts: rate.NewLimiter(rate.Inf, 1)}
	}
	const margin = 0.95 // the network may bring two bursts closer together
	burst := max(1, l.MaxMessageRate/10)
	burstsInASecond := l.MaxMessageRate / burst
	return &mqtt{link: l, burst: burst, bursts: rate.NewLimiter(margin*rate.Limit(burstsInASecond), 1)}
}

func (t *mqtt) encode(b *batch, e *event.Event) { t.addWhole(b, e) }

// topicOf percent-encodes each name, so that it is one level and no wildcard.
func (t *mqtt) topicOf(s *sender) string {
	topic := strings.TrimSuffix(cmp.Or(t.Topic, "edgex/events/historian"), "/")
	for _, name := range [...]string{s.gateway, s.profile, s.device, s.source} {
		topic += "/" + strings.ReplaceAll(url.PathEscape(name), "+", "%2B")
	}
	return topic
}

func (t *mqtt) prepare(records []record) request {
	return func(ctx context.Context) ([]rejection, error) {
		if err := t.connect(ctx); err != nil {
			return nil, err
		}
		// A write to a link that has stalled ends only with its connection.
		defer context.AfterFunc(ctx, t.client.Abort)()
		for burst := range slices.Chunk(records, t.burst) {
			if err := t.publish(ctx, burst); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
}

// publish sends those of the records that the broker has yet to confirm.
func (t *mqtt) publish(ctx context.Context, records []record) error {
	messages := make([]bus.Message, 0, len(records))
	for _, r := range records {
		if !r.posted {
			messages = append(messages, bus.Message{Topic: t.topicOf(r.sender), Payload: bytes.TrimSpace(r.data)})
		}
	}
	if len(messages) == 0 {
		return nil
	}
	if err := t.bursts.Wait(ctx); err != nil {
		return err
	}
	err := t.client.Publish(ctx, messages...)
	if errors.Is(err, bus.ErrNotConnected) {
		t.hangUp() // or the next message could be blamed for the end of this connection
	}
	if errors.Is(err, bus.ErrUnfit) {
		return refusal{err}
	}
	if err != nil {
		return doubt{error: err} // many brokers refuse a message by hanging up
	}
	for i := range records {
		records[i].posted = true
	}
	return nil
}

func (t *mqtt) connect(ctx context.Context) error {
	if t.client != nil && t.client.State().Connected {
		return nil
	}
	t.hangUp()
	secret, err := t.credentials()
	if err != nil {
		return err
	}
	u, usualPort := t.url(), "8883"
	if isOneOf(u.Scheme, "mqtt", "tcp") {
		usualPort = "1883"
	}
	port, _ := strconv.Atoi(cmp.Or(u.Port(), usualPort)) // the bus refuses 0
	t.client, err = bus.Connect(ctx, bus.Settings{Type: bus.MQTT, Protocol: u.Scheme, Host: u.Hostname(), Port: port, Optional: map[string]string{
		"ClientId": cmp.Or(t.ClientID, t.gateway+"-"+t.name), "Qos": "1", "KeepAlive": "120", "ConnectTimeout": "3600",
		"Username": secret["username"], "Password": secret["password"],
		"CaPEMBlock": secret["cacert"], "CertPEMBlock": secret["clientcert"], "KeyPEMBlock": secret["clientkey"],
	}}, t.meter)
	return err
}

func (t *mqtt) hangUp() {
	if t.client != nil {
		t.client.Close()
		t.client = nil
	}
}
