package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-messaging/v3/pkg/types"
	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/bus"
)

// postedTopic is where core-data publishes POSTed events, under the base topic.
const postedTopic = "events/core/"

// publishPosted tells the bus of a stored event. As in core-data, a failure does not fail the POST.
func (a *App) publishPosted(ctx context.Context, post api.Post) {
	s := a.settings.Current()
	if !s.Historian.PublishPostedEvents {
		return
	}
	names := []string{post.Service, post.Profile, post.Device, post.Source}
	for i, name := range names {
		if s.Service.EnableNameFieldEscape || strings.ContainsAny(name, "+#") {
			names[i] = common.URLEncode(name)
		}
	}
	envelope := types.MessageEnvelope{
		CorrelationID: cmp.Or(post.CorrelationID, uuid.NewString()), ContentType: common.ContentTypeJSON, Payload: post.Body,
	}
	if !json.Valid(post.Body) { // it was stored, whatever its header said
		envelope.ContentType = common.ContentTypeCBOR
	}
	envelope.ApiVersion = common.ApiVersion
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), publishTimeout)
	defer cancel()
	a.queue.ExpectEcho(post.Event)
	err := a.bus.PublishEnvelope(ctx, s.MessageBus.Topic(postedTopic+strings.Join(names, "/")), envelope)
	if err != nil && !errors.Is(err, bus.ErrNotConnected) { // the bus has logged its outage
		a.log.Warnf("An event of %q is stored, but could not be published: %v", post.Device, err)
	}
}
