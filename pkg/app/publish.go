package app

import (
	"bytes"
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
	"github.com/edgehistorian/app-historian/pkg/store"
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
	envelope.ApiVersion, envelope.QueryParams = common.ApiVersion, map[string]string{"storedBy": a.echoMark}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), publishTimeout)
	defer cancel()
	err := a.bus.PublishEnvelope(ctx, s.MessageBus.Topic(postedTopic+strings.Join(names, "/")), envelope)
	if err != nil && !errors.Is(err, bus.ErrNotConnected) { // the bus has logged its outage
		a.log.Warnf("An event of %q is stored, but could not be published: %v", post.Device, err)
	}
}

// markEchoes makes the mark by which we know the events that we have published, also after a restart.
// A copy of the store that listens on the same broker has another ClientId, and so another mark.
func (a *App) markEchoes() {
	var name string
	if err := a.store.Update(func(t *store.Tx) (err error) { name, err = t.Name(); return err }); err != nil {
		name = uuid.NewString() // the store reports its own trouble
	}
	a.echoMark = uuid.NewSHA1(uuid.Nil, []byte(name+a.settings.Current().MessageBus.Optional["ClientId"])).String()
}

// isEcho looks where the query parameters are: in a header, or at the end of an envelope.
func (a *App) isEcho(m bus.Message) bool {
	end := m.Payload[max(0, len(m.Payload)-2*len(a.echoMark)):]
	return strings.HasSuffix(m.Params, a.echoMark) || bytes.Contains(end, []byte(a.echoMark))
}
