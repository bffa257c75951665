package config

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	keeperStem     = "edgex/v4/"
	keeperKeys     = "/api/v3/kvs/key/"
	keeperRegistry = "/api/v3/registry"

	// Keeper has no waiting read. Its notices on the bus are lost while the
	// broker is away, so we poll: often for our own keys, seldom for common ones.
	keeperPoll       = time.Second
	keeperCommonPoll = 10 * time.Second
)

// keeper is the provider and registry of EdgeX 4.0.
type keeper struct{ *client }

type request struct {
	method, path, query string
	body, reply         any // JSON, or nil
}

func (k keeper) call(ctx context.Context, r request) error {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return err
		}
	}
	target := k.base
	target.Path, target.RawQuery = r.path, r.query
	return k.do(ctx, r.method+" "+r.path, 0, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(body))
		if err != nil {
			return err
		}
		req.Header.Set("Content-Type", "application/json")
		response, err := k.RoundTrip(req)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		switch {
		case response.StatusCode == http.StatusNotFound:
			return errNotFound
		case r.reply != nil:
			return json.NewDecoder(response.Body).Decode(r.reply)
		}
		_, err = io.Copy(io.Discard, response.Body) // so that the connection is used again
		return err
	})
}

func (k keeper) read(ctx context.Context, folder string, version uint64) (map[string]string, uint64, error) {
	switch {
	case version > 0 && folder == commonFolder:
		pause.For(ctx, keeperCommonPoll)
	case version > 0:
		pause.For(ctx, keeperPoll)
	}
	var reply struct {
		Response []struct {
			Key   string
			Value any
		}
	}
	err := k.call(ctx, request{method: http.MethodGet, path: keeperKeys + keeperStem + folder, query: "plaintext=true", reply: &reply})
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, 0, err
	}
	keys := map[string]string{}
	for _, pair := range reply.Response {
		if key, inFolder := strings.CutPrefix(pair.Key, keeperStem+folder+"/"); inFolder {
			if pair.Value == nil {
				pair.Value = ""
			}
			keys[key] = fmt.Sprint(pair.Value)
		}
	}
	return keys, 1, nil
}

func (k keeper) write(ctx context.Context, folder string, keys map[string]string) error {
	return k.call(ctx, request{
		method: http.MethodPut, path: keeperKeys + keeperStem + folder, query: "flatten=true",
		body: map[string]any{"apiVersion": "v3", "value": nest(keys)},
	})
}

// nest turns paths into nested maps. Keeper on Redis takes a key with slashes, but then cannot find it.
func nest(keys map[string]string) map[string]any {
	root := map[string]any{}
	for key, text := range keys {
		path, folder := strings.Split(key, "/"), root
		for _, name := range path[:len(path)-1] {
			child, exists := folder[name].(map[string]any)
			if !exists {
				child = map[string]any{}
				folder[name] = child
			}
			folder = child
		}
		folder[path[len(path)-1]] = text
	}
	return root
}

func (k keeper) register(ctx context.Context, r Registration) error {
	add := request{method: http.MethodPost, path: keeperRegistry, body: map[string]any{
		"apiVersion": "v3",
		"registration": map[string]any{
			"serviceId": r.serviceKey, "host": r.Host, "port": r.Port,
			"healthCheck": map[string]any{"interval": r.CheckInterval.String(), "path": pingPath, "type": r.Protocol},
		},
	}}
	err := k.call(ctx, add)
	if errors.Is(err, statusError(http.StatusConflict)) {
		add.method = http.MethodPut
		err = k.call(ctx, add)
	}
	return err
}

func (k keeper) isRegistered(ctx context.Context, serviceKey string) (bool, error) {
	return isFound(k.find(ctx, serviceKey))
}

func (k keeper) unregister(ctx context.Context, serviceKey string) error {
	return k.call(ctx, request{method: http.MethodDelete, path: keeperRegistry + "/serviceId/" + serviceKey})
}
