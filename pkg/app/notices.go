package app

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/alert/channel"
	"github.com/edgehistorian/app-historian/pkg/bus"
)

// alertTopic, under the base topic, is followed by the rule's name.
const alertTopic = "alerts/"

// publishNotice tells a notice that the broker will not take from a broker that is away.
func (a *App) publishNotice(ctx context.Context, rule string, notice []byte) error {
	if !a.bus.State().Connected {
		return channel.Unavailable(bus.ErrNotConnected)
	}
	envelope := types.MessageEnvelope{CorrelationID: uuid.NewString(), ContentType: common.ContentTypeJSON}
	envelope.ApiVersion, envelope.Payload = common.ApiVersion, notice
	settings := a.settings.Current().MessageBus
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	err := a.bus.PublishEnvelope(ctx, settings.Topic(alertTopic+topicLevel(rule, settings.Type)), envelope)
	// Some brokers refuse a message by hanging up. It takes several refusals to drop a notice.
	if errors.Is(err, bus.ErrUnfit) || errors.Is(err, bus.ErrNotConnected) {
		return fmt.Errorf("%w: %w", channel.ErrRefused, err)
	}
	return err
}

// topicLevel URL-encodes a name, so that it holds no wildcard and no space.
func topicLevel(name, busType string) string {
	level := strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	// NATS parts levels with dots, and delivers nothing to a subject with an empty one.
	isNATS := strings.EqualFold(busType, bus.NATSCore) || strings.EqualFold(busType, bus.NATSJetStream)
	if isNATS && slices.Contains(strings.Split(level, "."), "") {
		return strings.ReplaceAll(level, ".", "%2E")
	}
	return level
}
