package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// recheckTimeout is how long the registry may take once an earlier answer can stand in for it.
const recheckTimeout = 2 * time.Second

// ErrNoAddress means that no setting names the service, and that there is no registry to ask.
var ErrNoAddress = errors.New("no address is set, and there is no registry")

// Peer is another service of the EdgeX stack, such as core-metadata. It is safe for concurrent use.
type Peer struct {
	// Configured gives the URL that the user has set, or "".
	Configured func() string
	// Find asks the registry for the URL. It is nil if there is no registry.
	Find func(context.Context) (string, error)
	// Token gives our own JWT, or "" outside secure mode. It may be nil.
	Token func() (string, error)

	found atomic.Pointer[string]
}

// PeerAt returns a Peer that has a fixed address and needs no token.
func PeerAt(address string) *Peer {
	return &Peer{Configured: func() string { return address }}
}

// URL returns the base URL, without /api/v3: the setting if it is set, or else what the registry says now.
// While the registry cannot tell, its last answer stands. Ask once for each round of work.
func (p *Peer) URL(ctx context.Context) (string, error) {
	configured := p.Configured()
	if configured != "" {
		return strings.TrimSuffix(strings.TrimRight(configured, "/"), "/api/v3"), nil
	}
	if p.Find == nil {
		return "", ErrNoAddress
	}
	last := p.found.Load()
	if last != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, recheckTimeout)
		defer cancel()
	}
	address, err := p.Find(ctx)
	if err == nil {
		p.found.Store(&address)
		return address, nil
	}
	if last != nil {
		return *last, nil
	}
	return "", err
}

// Service returns what calls the peer at its present URL. Each request carries a
// fresh JWT and follows no redirect. The caller's context bounds its time.
func (p *Peer) Service(ctx context.Context) (Service, error) {
	address, err := p.URL(ctx)
	if err != nil {
		return Service{}, err
	}
	return Service{URL: address, HTTP: &http.Client{Transport: withJWT{p.Token}, CheckRedirect: NoRedirect}}, nil
}

// ValidatePeerURL checks a setting that gives a peer's address. The setting may be empty.
func ValidatePeerURL(address, example string) error {
	if address == "" {
		return nil
	}
	u, err := url.Parse(address)
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWeb || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return fmt.Errorf("URL must look like %s", example)
	}
	return nil
}

// direct uses no proxy, which would see the JWT.
var direct = &http.Transport{IdleConnTimeout: time.Minute}

type withJWT struct{ token func() (string, error) }

func (t withJWT) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.token == nil {
		return direct.RoundTrip(request)
	}
	token, err := t.token()
	if err != nil {
		return nil, fmt.Errorf("get a JWT from the secret store: %w", err)
	}
	if token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return direct.RoundTrip(request)
}
