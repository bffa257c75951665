package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	consulStem     = "edgex/v3/"
	consulWait     = 30 * time.Second
	consulMaxBatch = 64 // operations in a transaction
)

// consul is the provider and registry of EdgeX 3.1.
type consul struct{ *client }

func (c consul) read(ctx context.Context, folder string, version uint64) (map[string]string, uint64, error) {
	prefix := consulStem + folder + "/"
	var pairs []struct {
		Key   string
		Value []byte
	}
	r := request{method: http.MethodGet, path: "/v1/kv/" + prefix, query: "recurse", reply: &pairs}
	if version > 0 {
		r.wait = consulWait
		r.query += fmt.Sprintf("&index=%d&wait=%s", version, consulWait)
	}
	header, err := c.call(ctx, r)
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, 0, err
	}
	keys := map[string]string{}
	for _, pair := range pairs {
		if !strings.HasSuffix(pair.Key, "/") { // a folder made in Consul's web page
			keys[strings.TrimPrefix(pair.Key, prefix)] = string(pair.Value)
		}
	}
	version, err = strconv.ParseUint(header.Get("X-Consul-Index"), 10, 64)
	if err != nil {
		return nil, 0, fmt.Errorf("%s does not answer as Consul does", c.base.Host)
	}
	return keys, max(version, 1), nil
}

func (c consul) write(ctx context.Context, folder string, keys map[string]string) error {
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(keys)), consulMaxBatch) {
		var operations []any
		for _, key := range batch {
			operations = append(operations, map[string]any{
				"KV": map[string]any{"Verb": "set", "Key": consulStem + folder + "/" + key, "Value": []byte(keys[key])},
			})
		}
		if _, err := c.call(ctx, request{method: http.MethodPut, path: "/v1/txn", body: operations}); err != nil {
			return err
		}
	}
	return nil
}

func (c consul) register(ctx context.Context, r Registration) error {
	_, err := c.call(ctx, request{method: http.MethodPut, path: "/v1/agent/service/register", body: map[string]any{
		"Name": r.serviceKey, "Address": r.Host, "Port": r.Port,
		"Check": map[string]any{
			"CheckID": r.serviceKey, "Name": "Health Check: " + r.serviceKey,
			"HTTP": r.pingURL(), "Interval": r.CheckInterval.String(),
		},
	}})
	return err
}

func (c consul) isRegistered(ctx context.Context, serviceKey string) (bool, error) {
	return c.exists(ctx, "/v1/agent/service/"+serviceKey)
}

func (c consul) unregister(ctx context.Context, serviceKey string) error {
	_, err := c.call(ctx, request{method: http.MethodPut, path: "/v1/agent/service/deregister/" + serviceKey})
	return err
}
