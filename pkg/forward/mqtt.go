package forward

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
)

// mqtt publishes each event as JSON, with no envelope, at QoS 1.
type mqtt struct {
	*link
	client *bus.Client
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
	messages := make([]bus.Message, len(records))
	for i, r := range records {
		messages[i] = bus.Message{Topic: t.topicOf(r.sender), Payload: bytes.TrimSpace(r.data)}
	}
	return func(ctx context.Context) ([]rejection, error) {
		err := t.connect(ctx)
		if err == nil {
			// A write to a link that has stalled ends only with its connection.
			defer context.AfterFunc(ctx, t.client.Abort)()
			err = t.client.Publish(ctx, messages...)
		}
		if errors.Is(err, bus.ErrUnfit) {
			return nil, refusal{err}
		}
		return nil, err
	}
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
		"ClientId": t.gateway + "-" + t.name, "Qos": "1", "KeepAlive": "120", "ConnectTimeout": "3600",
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
