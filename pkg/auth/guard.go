package auth

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// Service describes the service that a Guard protects.
type Service struct {
	Host    string // its own name
	Address net.IP // what it listens on
	DataDir string
	// StoreKey seals the token key in DataDir. It is nil for a plain store.
	StoreKey *crypt.Key
	// Origin is another site whose pages may call it, or "". The value "*"
	// counts only where callers need credentials.
	Origin string
	// IsJWTValid asks EdgeX's secret store. It is nil outside secure mode.
	IsJWTValid func(token string) (bool, error)
	// IssuerKey asks EdgeX's proxy-auth for an issuer's verification key, and gives ""
	// for an unknown issuer. It is nil in a stack without that service.
	IssuerKey func(issuer string) (string, error)
}

// A Refusal is the answer to a request that may not go on.
type Refusal struct {
	Status  int
	Message string
}

func unauthorized(message string) *Refusal { return &Refusal{http.StatusUnauthorized, message} }

func forbidden(format string, args ...any) *Refusal {
	return &Refusal{http.StatusForbidden, fmt.Sprintf(format, args...)}
}

// A Guard checks requests.
type Guard struct {
	identify func(token string) (Role, *Refusal) // nil when the service is open
	hosts    []string
	origin   string
	sites    http.CrossOriginProtection
}

// NewGuard refuses settings that would open the data beyond loopback unasked.
func NewGuard(settings Settings, service Service) (*Guard, error) {
	g := &Guard{origin: service.Origin}
	for _, host := range append([]string{"localhost", service.Host}, settings.AllowedHosts...) {
		g.hosts = append(g.hosts, hostName(host))
	}
	switch mode := strings.ToLower(settings.Mode); {
	case mode == ModeNone:
	case mode == ModeToken:
		if settings.KeyFile != "" {
			service.StoreKey = nil // other services may share that file
		}
		key, _, err := LoadKey(settings.KeyPath(service.DataDir), service.StoreKey)
		if err != nil {
			return nil, err
		}
		g.identify = key.check
	case service.IsJWTValid != nil:
		g.identify = edgexIdentity(service).check
	case !service.Address.IsLoopback():
		return nil, fmt.Errorf("listening on %s would let anyone there read and delete the data: "+
			"set HISTORIAN_AUTH_MODE=token, or HISTORIAN_AUTH_MODE=none if you trust that network", service.Address)
	}
	return g, nil
}

// IsOpen reports whether callers need no credentials.
func (g *Guard) IsOpen() bool { return g.identify == nil }

// Check returns nil if the request may use a route that needs the role.
func (g *Guard) Check(r *http.Request, needed Role) *Refusal {
	switch {
	case needed == Open:
		return nil
	case g.isCrossSite(r):
		return forbidden("a page from another site may not call this service; see Service.CORSConfiguration")
	case g.IsOpen():
		return g.checkHost(hostName(r.Host))
	}
	token := credential(r)
	if token == "" {
		return unauthorized("a token is needed, in the header Authorization: Bearer")
	}
	role, refusal := g.identify(token)
	if refusal == nil && !role.includes(needed) {
		return forbidden("this needs the %s role, and the token has %s", needed, role)
	}
	return refusal
}

// isCrossSite also holds reads to the standard check, apart from following a link.
func (g *Guard) isCrossSite(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin != "" && origin == g.origin || g.origin == "*" && !g.IsOpen() ||
		r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	return g.sites.Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header, URL: r.URL}) != nil
}

// checkHost stops DNS rebinding, where a page's own name is pointed at us. That
// takes a name, so addresses pass; and such a page has no token, so it matters
// only to an open service.
func (g *Guard) checkHost(host string) *Refusal {
	if host == "" || net.ParseIP(host) != nil || slices.Contains(g.hosts, host) {
		return nil
	}
	return forbidden("this service is not known as %q; add that name to HISTORIAN_AUTH_ALLOWEDHOSTS", host)
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// credential also takes the forms that InfluxDB's clients send.
func credential(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "Token") {
		return strings.TrimSpace(token)
	}
	// Proxies log URLs, so only this route takes a token there. Node-RED has no other way to send one.
	if r.URL.Path == "/query" {
		return r.URL.Query().Get("p")
	}
	return ""
}
