package simulate

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Poster POSTs events to the historian or to core-data.
type Poster client.Service

// Send is a Sender. An event that the service already has counts as delivered.
// A POST is refused whole for one value that does not fit its type, so such
// readings, which the plant makes on purpose, are left out.
func (p Poster) Send(ctx context.Context, e *event.Event) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fitting := *e
	fitting.Readings = slices.DeleteFunc(slices.Clone(e.Readings), func(r event.Reading) bool { return r.Value == sensorError })
	reply, err := client.Service(p).Call(ctx, http.MethodPost, common.ApiEventRoute+"/"+eventPath(e), wire.AppendRequest(nil, &fitting))
	if refusal, ok := errors.AsType[*client.RefusalError](err); ok && refusal.Status == http.StatusConflict {
		return nil
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body) // so that the connection is used again
	return err
}
