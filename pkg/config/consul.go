package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

const (
	consulStem     = "edgex/v3/"
	consulWait     = 30 * time.Second
	consulMaxBatch = 64 // operations in a transaction
)

// consul is the provider and registry of EdgeX 3.1.
type consul struct {
	*client
	api *api.Client
}

func newConsul(c *client) (provider, error) {
	library, err := api.NewClient(&api.Config{
		Scheme: c.base.Scheme, Address: c.base.Host, HttpClient: &http.Client{Transport: c},
	})
	if err != nil {
		return nil, fmt.Errorf("make a client for %s: %w", c, err)
	}
	return consul{c, library}, nil
}

func query(ctx context.Context) *api.QueryOptions { return new(api.QueryOptions).WithContext(ctx) }

func (c consul) read(ctx context.Context, folder string, version uint64) (map[string]string, uint64, error) {
	prefix := consulStem + folder + "/"
	var wait time.Duration
	if version > 0 {
		wait = consulWait
	}
	var pairs api.KVPairs
	var meta *api.QueryMeta
	err := c.do(ctx, "read "+prefix, wait, func(ctx context.Context) (err error) {
		options := api.QueryOptions{WaitIndex: version, WaitTime: wait}
		pairs, meta, err = c.api.KV().List(prefix, options.WithContext(ctx))
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	if meta.LastIndex == 0 {
		return nil, 0, fmt.Errorf("%s does not answer as Consul does", c.base.Host)
	}
	keys := map[string]string{}
	for _, pair := range pairs {
		if !strings.HasSuffix(pair.Key, "/") { // a folder made in Consul's web page
			keys[strings.TrimPrefix(pair.Key, prefix)] = string(pair.Value)
		}
	}
	return keys, meta.LastIndex, nil
}

func (c consul) write(ctx context.Context, folder string, keys map[string]string) error {
	prefix := consulStem + folder + "/"
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(keys)), consulMaxBatch) {
		var operations api.TxnOps
		for _, key := range batch {
			set := api.KVTxnOp{Verb: api.KVSet, Key: prefix + key, Value: []byte(keys[key])}
			operations = append(operations, &api.TxnOp{KV: &set})
		}
		err := c.do(ctx, "write "+prefix, 0, func(ctx context.Context) error {
			_, _, _, err := c.api.Txn().Txn(operations, query(ctx)) // the transport makes an error of a rollback
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c consul) register(ctx context.Context, r Registration) error {
	service := api.AgentServiceRegistration{
		Name: r.serviceKey, Address: r.Host, Port: r.Port,
		Check: &api.AgentServiceCheck{
			CheckID: r.serviceKey, Name: "Health Check: " + r.serviceKey,
			HTTP: r.pingURL(), Interval: r.CheckInterval.String(),
		},
	}
	return c.do(ctx, "register "+r.serviceKey, 0, func(ctx context.Context) error {
		return c.api.Agent().ServiceRegisterOpts(&service, api.ServiceRegisterOpts{}.WithContext(ctx))
	})
}

func (c consul) find(ctx context.Context, serviceKey string) (host string, port int, err error) {
	err = c.do(ctx, "find "+serviceKey, 0, func(ctx context.Context) error {
		service, _, err := c.api.Agent().Service(serviceKey, query(ctx))
		if err == nil {
			host, port = service.Address, service.Port
		}
		return withoutBody(err)
	})
	return host, port, err
}

func (c consul) isRegistered(ctx context.Context, serviceKey string) (bool, error) {
	return isFound(c.find(ctx, serviceKey))
}

func (c consul) unregister(ctx context.Context, serviceKey string) error {
	return c.do(ctx, "unregister "+serviceKey, 0, func(ctx context.Context) error {
		return withoutBody(c.api.Agent().ServiceDeregisterOpts(serviceKey, query(ctx)))
	})
}

// withoutBody turns the library's error for a status into ours.
func withoutBody(err error) error {
	if status, ok := errors.AsType[api.StatusError](err); ok {
		return statusError(status.Code)
	}
	return err
}
