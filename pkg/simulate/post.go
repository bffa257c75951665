package simulate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Poster POSTs events to the historian or to core-data.
type Poster struct {
	URL    string       // such as http://localhost:59760
	Token  string       // may be empty
	Client *http.Client // nil is http.DefaultClient
}

// Send is a Sender. An event that the service already has counts as delivered.
// A POST is refused whole for one value that does not fit its type, so such
// readings, which the plant makes on purpose, are left out.
func (p Poster) Send(ctx context.Context, e *event.Event) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fitting := *e
	fitting.Readings = slices.DeleteFunc(slices.Clone(e.Readings), func(r event.Reading) bool { return r.Value == sensorError })
	address := strings.TrimSuffix(p.URL, "/") + common.ApiEventRoute + "/" + eventPath(e)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(wire.AppendRequest(nil, &fitting)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", wire.ContentType)
	if p.Token != "" {
		request.Header.Set("Authorization", "Bearer "+p.Token)
	}
	reply, err := cmp.Or(p.Client, http.DefaultClient).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, 1024))
	if reply.StatusCode != http.StatusCreated && reply.StatusCode != http.StatusConflict {
		return fmt.Errorf("POST %s: %s: %s", request.URL.Redacted(), reply.Status, bytes.TrimSpace(body))
	}
	return err
}
