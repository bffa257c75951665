package config

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/interfaces"
)

// requestTimeout bounds each call to a provider, apart from its wait for a change.
const requestTimeout = 10 * time.Second

// A provider is Consul or Core Keeper. Each is a key-value store and a registry.
type provider interface {
	fmt.Stringer
	// read returns the keys in a service's folder, and their version. Given
	// the version of the last read, it first waits until they may have changed.
	read(ctx context.Context, folder string, version uint64) (map[string]string, uint64, error)
	write(ctx context.Context, folder string, keys map[string]string) error

	register(ctx context.Context, r Registration) error
	isRegistered(ctx context.Context, serviceKey string) (bool, error)
	unregister(ctx context.Context, serviceKey string) error
	// find returns the address under which a service has registered.
	find(ctx context.Context, serviceKey string) (host string, port int, err error)
}

// providerURL reads -cp. Its scheme is the provider's type and protocol, as in consul.http.
func (f Flags) providerURL() (*url.URL, error) {
	address, err := url.Parse(f.Provider)
	if err != nil || address.Port() == "" || address.User != nil {
		return nil, errors.New("-cp takes an address such as consul.http://localhost:8500 or keeper.http://localhost:59890")
	}
	if f.RemoteHosts != "" {
		address.Host = net.JoinHostPort(f.edgexHost(), address.Port())
	}
	return address, nil
}

func newProvider(address *url.URL, serviceKey string, secrets interfaces.SecretProviderExt) (provider, error) {
	kind, protocol, _ := strings.Cut(address.Scheme, ".")
	base := url.URL{Scheme: "http", Host: address.Host}
	if protocol == "https" {
		base.Scheme = protocol
	}
	switch kind {
	case "consul":
		token := func() (string, error) { return secrets.GetAccessToken(kind, serviceKey) }
		return newConsul(newClient("Consul", base, token))
	case "keeper":
		return keeper{newClient("Core Keeper", base, secrets.GetSelfJWT)}, nil
	}
	return nil, fmt.Errorf("the provider or registry type %q is neither consul nor keeper", kind)
}
