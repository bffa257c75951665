package config

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const maxReply = 16 << 20

// A client is the transport to Consul or Core Keeper, which both take a bearer token.
type client struct {
	name     string
	base     url.URL
	newToken func() (string, error) // gives "" outside secure mode

	token    atomic.Pointer[string]
	fetching singleflight.Group
}

func newClient(name string, base url.URL, newToken func() (string, error)) *client {
	return &client{name: name, base: base, newToken: newToken}
}

func (c *client) String() string { return c.name + " at " + c.base.Host }

// A statusError leaves out the reply's body, which may repeat a secret that was sent.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the reply was %d %s", int(e), http.StatusText(int(e)))
}

var errNotFound = statusError(http.StatusNotFound)

// do bounds a call in time, beside its wait for a change. It tries once more with a new token when the old has expired.
func (c *client) do(ctx context.Context, what string, wait time.Duration, call func(context.Context) error) error {
	try := func(renewToken bool) error {
		ctx, cancel := context.WithTimeout(ctx, wait+requestTimeout)
		defer cancel()
		if err := c.fetchToken(ctx, renewToken); err != nil {
			return fmt.Errorf("get an access token from the secret store: %w", err)
		}
		return call(ctx)
	}
	err := try(false)
	if errors.Is(err, statusError(http.StatusUnauthorized)) || errors.Is(err, statusError(http.StatusForbidden)) {
		err = try(true)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL
	}
	if err != nil {
		return fmt.Errorf("%s in %s: %w", what, c, err)
	}
	return nil
}

// RoundTrip adds the token, and bounds the reply. A status of failure becomes
// a statusError, except for 404, which may mean no more than an empty folder.
func (c *client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del("X-Consul-Token") // Consul's library would take it from the environment
	if token := c.token.Load(); token != nil && *token != "" {
		r.Header.Set("Authorization", "Bearer "+*token)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusNotFound {
		_ = response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	return response, nil
}

// fetchToken stops waiting when ctx ends, which a call to the secret store cannot do by itself.
// Vault holds a request for Consul's token for a minute while Consul hangs.
func (c *client) fetchToken(ctx context.Context, renew bool) error {
	if token := c.token.Load(); token != nil && *token != "" && !renew {
		return nil
	}
	fetched := c.fetching.DoChan("", func() (any, error) {
		token, err := c.newToken()
		c.token.Store(&token)
		return token, err
	})
	select {
	case result := <-fetched:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// isFound takes what a provider's find returns, and tells a service that is not registered from other failures.
func isFound(_ string, _ int, err error) (bool, error) {
	if errors.Is(err, errNotFound) {
		return false, nil
	}
	return err == nil, err
}
