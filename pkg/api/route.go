package api

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/auth"
)

// The roles that a route may need.
const (
	Open     = auth.Open
	Viewer   = auth.Viewer
	Operator = auth.Operator
	Admin    = auth.Admin
)

// Handler answers a request, or returns an error before it has written
// anything. See Errorf for the status that an error gets.
type Handler func(http.ResponseWriter, *http.Request) error

// Route is one row of the table.
type Route struct {
	Method string
	// Path is written as in OpenAPI. A segment such as {name} stands for any
	// text, which the handler gets, decoded, from Request.PathValue.
	Path    string
	Role    auth.Role // Admin when left out
	Handler Handler
}

type entry struct {
	Route
	pattern []string
}

// Add puts routes in the table, before the API is served. Where two routes
// fit one request, the earlier wins.
func (a *API) Add(routes ...Route) {
	for _, route := range routes {
		route.Role = cmp.Or(route.Role, Admin)
		a.table = append(a.table, entry{route, strings.Split(route.Path, "/")})
	}
}

// Routes lists the table.
func (a *API) Routes() []Route {
	routes := make([]Route, len(a.table))
	for i := range a.table {
		routes[i] = a.table[i].Route
	}
	return routes
}

// Match returns the route that ServeHTTP would run for the request.
func (a *API) Match(r *http.Request) (Route, bool) {
	if found := a.find(r.Method, splitPath(r.URL)); found != nil {
		return found.Route, true
	}
	return Route{}, false
}

// splitPath splits first and decodes second, and cleans nothing. Unlike
// http.ServeMux, it so leaves "a/b" and ".." usable as names.
func splitPath(u *url.URL) []string {
	if u.RawPath == "" {
		return strings.Split(u.Path, "/")
	}
	segments := strings.Split(u.RawPath, "/")
	for i, segment := range segments {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segments[i] = decoded
		}
	}
	return segments
}

// find falls back on letting a route's last name run to the end of the path, as
// core-data does: EdgeX's client leaves the slashes in a device name unescaped.
func (a *API) find(method string, segments []string) (found *entry) {
	for i := range a.table {
		e := &a.table[i]
		switch n := len(e.pattern); {
		case e.Method != method || n > len(segments) || !e.fits(segments[:n]):
		case n == len(segments):
			return e
		case isName(e.pattern[n-1]) && !slices.Contains(segments[n:], "") && (found == nil || n > len(found.pattern)):
			found = e
		}
	}
	return found
}

func isName(segment string) bool { return strings.HasPrefix(segment, "{") }

func (e *entry) fits(segments []string) bool {
	return slices.EqualFunc(e.pattern, segments, func(want, got string) bool {
		return want == got || got != "" && isName(want)
	})
}

func (e *entry) setPathValues(r *http.Request, segments []string) {
	last := len(e.pattern) - 1
	segments[last] = strings.Join(segments[last:], "/")
	for i, part := range e.pattern {
		if isName(part) {
			r.SetPathValue(strings.Trim(part, "{}"), segments[i])
		}
	}
}

// refuse answers a request that fits no route, with a bare message as EdgeX does.
func (a *API) refuse(w http.ResponseWriter, segments []string) {
	status := http.StatusNotFound
	for i := range a.table {
		if e := &a.table[i]; e.fits(segments) {
			status = http.StatusMethodNotAllowed
			w.Header().Add("Allow", e.Method)
		}
	}
	send(w, status, []byte(`{"message":"`+http.StatusText(status)+`"}`))
}
