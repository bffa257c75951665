package config

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
)

// Finder returns a function that asks the registry for a service's base URL.
// It returns nil if there is no registry, which is so without -r and -cp.
func (s Sources) Finder(settings RegistrySettings, serviceKey string) func(context.Context) (string, error) {
	if !s.Flags.Registry && s.Flags.Provider == "" {
		return nil
	}
	registry, err := s.registry(settings)
	return func(ctx context.Context) (string, error) {
		if err != nil {
			return "", err
		}
		host, port, err := registry.find(ctx, serviceKey)
		switch {
		case errors.Is(err, errNotFound):
			return "", fmt.Errorf("%s is not registered with %s", serviceKey, registry)
		case err != nil:
			return "", err
		case host == "" || port == 0:
			return "", fmt.Errorf("%s has no address for %s", registry, serviceKey)
		}
		return "http://" + net.JoinHostPort(host, strconv.Itoa(port)), nil
	}
}

func (k keeper) find(ctx context.Context, serviceKey string) (host string, port int, err error) {
	var reply struct {
		Registration struct {
			Host string
			Port int
		}
	}
	path := keeperRegistry + "/serviceId/" + serviceKey
	err = k.call(ctx, request{method: http.MethodGet, path: path, reply: &reply})
	return reply.Registration.Host, reply.Registration.Port, err
}
