package config

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	pingPath          = "/api/v3/ping"
	unregisterTimeout = 2 * time.Second
)

// RegistrySettings locate the registry. What is left out is as in -cp.
type RegistrySettings struct {
	Type string
	Host string
	Port int
}

// Registration tells the registry where to find and check the service.
type Registration struct {
	Protocol      string
	Host          string
	Port          int
	CheckInterval time.Duration

	serviceKey string
}

func (r Registration) pingURL() string {
	return r.Protocol + "://" + net.JoinHostPort(r.Host, strconv.Itoa(r.Port)) + pingPath
}

// Registrar returns a function that keeps the service registered, through the
// registry's restarts, until its context ends, and then unregisters it.
func (s Sources) Registrar(settings RegistrySettings, r Registration) (func(context.Context), error) {
	r.serviceKey = s.Flags.ServiceKey
	registry, err := s.registry(settings)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) { s.stayRegistered(ctx, registry, r) }, nil
}

func (s Sources) registry(settings RegistrySettings) (provider, error) {
	address, err := s.Flags.providerURL()
	if err != nil {
		address = &url.URL{}
	}
	kind, protocol, _ := strings.Cut(address.Scheme, ".")
	host, port := cmp.Or(settings.Host, address.Hostname()), address.Port()
	if settings.Port != 0 {
		port = strconv.Itoa(settings.Port)
	}
	if host == "" || port == "" {
		return nil, errors.New("-r needs -cp, or the settings Registry.Type, Registry.Host and Registry.Port")
	}
	address = &url.URL{Scheme: cmp.Or(settings.Type, kind) + "." + protocol, Host: net.JoinHostPort(host, port)}
	return newProvider(address, s.Flags.ServiceKey, s.Secrets)
}

func (s Sources) stayRegistered(ctx context.Context, registry provider, r Registration) {
	trouble := outage{log: s.Log, what: "Registration"}
	registered := false // an entry from an earlier run may hold another address
	for ctx.Err() == nil {
		var err error
		if registered {
			registered, err = registry.isRegistered(ctx, r.serviceKey)
		}
		if err == nil && !registered {
			err = registry.register(ctx, r)
			if registered = err == nil; registered {
				s.Log.Infof("Registered with %s", registry)
			}
		}
		if ctx.Err() == nil {
			trouble.note(err)
		}
		if registered {
			pause.For(ctx, r.CheckInterval)
		} else {
			pause.For(ctx, retryInterval)
		}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unregisterTimeout)
	defer cancel()
	if err := registry.unregister(ctx, r.serviceKey); err != nil && !errors.Is(err, errNotFound) {
		s.Log.Warnf("Could not unregister: %v", err)
	}
}
