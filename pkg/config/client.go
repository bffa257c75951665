package config

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const maxReply = 16 << 20

// A client makes JSON calls with a bearer token, which Consul and Core Keeper both take.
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

type request struct {
	method, path, query string
	body, reply         any           // JSON, or nil
	wait                time.Duration // how long the server may hold the request
}

// A statusError leaves out the reply's body, which may repeat a secret that was sent.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the reply was %d %s", int(e), http.StatusText(int(e)))
}

var errNotFound = statusError(http.StatusNotFound)

// call tries once more with a new token when the old one has expired.
func (c *client) call(ctx context.Context, r request) (http.Header, error) {
	header, err := c.send(ctx, r, false)
	if errors.Is(err, statusError(http.StatusUnauthorized)) || errors.Is(err, statusError(http.StatusForbidden)) {
		header, err = c.send(ctx, r, true)
	}
	if err != nil {
		err = fmt.Errorf("%s %s in %s: %w", r.method, r.path, c, err)
	}
	return header, err
}

// exists makes a GET and tells 404 from other failures.
func (c *client) exists(ctx context.Context, path string) (bool, error) {
	_, err := c.call(ctx, request{method: http.MethodGet, path: path})
	if errors.Is(err, errNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (c *client) send(ctx context.Context, r request, renewToken bool) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, r.wait+requestTimeout)
	defer cancel()
	token, err := c.bearer(ctx, renewToken)
	if err != nil {
		return nil, fmt.Errorf("get an access token from the secret store: %w", err)
	}
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	target := c.base
	target.Path, target.RawQuery = r.path, r.query
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}

	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which call adds
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		err = statusError(response.StatusCode)
	case err == nil && r.reply != nil:
		err = json.Unmarshal(reply, r.reply)
	}
	return response.Header, err
}

// bearer stops waiting when ctx ends, which a call to the secret store cannot do by itself.
// Vault holds a request for Consul's token for a minute while Consul hangs.
func (c *client) bearer(ctx context.Context, renew bool) (string, error) {
	if token := c.token.Load(); token != nil && *token != "" && !renew {
		return *token, nil
	}
	fetched := c.fetching.DoChan("", func() (any, error) {
		token, err := c.newToken()
		c.token.Store(&token)
		return token, err
	})
	select {
	case result := <-fetched:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
