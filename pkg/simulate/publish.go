package simulate

import (
	"context"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// patience is how long a broker or a service may keep a sender waiting.
const patience = 10 * time.Second

// eventPath ends both the topic and the URL that an event is sent to.
func eventPath(e *event.Event) string {
	return "device-simulator/" + url.PathEscape(e.Profile) + "/" + url.PathEscape(e.Device) + "/" + url.PathEscape(e.Source)
}

// Publisher publishes events on an EdgeX message bus, as a device service does.
type Publisher struct {
	client *bus.Client
	prefix string
}

// Connect returns once the broker has taken the connection. secrets may be nil
// if the broker wants none. Leave Optional's ClientId out, or unlike any
// service's: an MQTT broker drops the older of two clients that share one.
func Connect(ctx context.Context, settings bus.Settings, secrets bus.Secrets, log logger.LoggingClient) (*Publisher, error) {
	client, err := bus.New(settings, secrets, log)
	if err != nil {
		return nil, err
	}
	p := &Publisher{client: client, prefix: settings.Topic("events/device/")}
	if err = client.Start(nil, nil); err == nil {
		err = p.awaitBroker(ctx)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return p, nil
}

func (p *Publisher) awaitBroker(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return p.client.WaitConnected(ctx)
}

// Send is a Sender. It outlasts a short outage by publishing again, which
// the historian takes as a redelivery.
func (p *Publisher) Send(ctx context.Context, e *event.Event) error {
	topic := p.prefix + eventPath(e)
	envelope := types.MessageEnvelope{CorrelationID: e.ID, ContentType: wire.ContentType, Payload: wire.AppendRequest(nil, e)}
	envelope.ApiVersion = common.ApiVersion
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, p.client.PublishEnvelope(ctx, topic, envelope)
	}, backoff.WithMaxElapsedTime(patience))
	return err
}

// SendAll publishes events in JSON envelopes, without waiting between them,
// and tries only once. It costs far less than Send for each.
func (p *Publisher) SendAll(ctx context.Context, events []*event.Event) error {
	messages := make([]bus.Message, len(events))
	var request []byte
	for i, e := range events {
		request = wire.AppendRequest(request[:0], e)
		envelope := make([]byte, 0, len(request)*4/3+256)
		messages[i] = bus.Message{Topic: p.prefix + eventPath(e), Payload: wire.AppendEnvelope(envelope, e.ID, request)}
	}
	return p.client.Publish(ctx, messages...)
}

// Close disconnects.
func (p *Publisher) Close() { p.client.Close() }
