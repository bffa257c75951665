package app

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/auth"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// startInProcess runs the service with tokens, and lets addRoutes in before it serves.
func startInProcess(t *testing.T, addRoutes func(*App)) (*App, auth.Key) {
	port, err := testserver.FreePort()
	require.NoError(t, err)
	sources := newSources(config.Flags{File: os.DevNull})
	sources.Environ = []string{
		"SERVICE_HOST=" + testserver.Host, fmt.Sprint("SERVICE_PORT=", port), "MESSAGEBUS_DISABLED=true",
		"HISTORIAN_STORE_DIR=" + t.TempDir(), "HISTORIAN_AUTH_MODE=token",
		"WRITABLE_LOGLEVEL=WARN", // as in the handover, since a change of level trips the race detector
	}
	a := &App{sources: sources}
	a.ctx, a.fail = context.WithCancelCause(t.Context())
	t.Cleanup(func() { require.NoError(t, a.stop()) })
	require.NoError(t, a.start(buildSteps))
	addRoutes(a)
	require.NoError(t, a.start(runSteps))
	settings := a.settings.Current().Historian
	key, _, err := auth.LoadKey(settings.Auth.KeyPath(settings.Store.Dir), nil)
	require.NoError(t, err)
	return a, key
}

func request(t *testing.T, a *App, key auth.Key, role auth.Role, method, path string) *http.Response {
	r, err := http.NewRequestWithContext(t.Context(), method, a.url()+path, nil)
	require.NoError(t, err)
	r.Header.Set("Access-Control-Request-Method", method) // makes the SDK, left alone, answer 200
	if role != auth.Open {
		token, err := key.Sign(role, time.Now().Add(time.Hour))
		require.NoError(t, err)
		r.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	return response
}

func TestEveryRouteIsGuarded(t *testing.T) {
	a, key := startInProcess(t, func(a *App) {
		require.NoError(t, a.sdk.AddCustomRoute("/later/:name", interfaces.Unauthenticated,
			func(c echo.Context) error { return c.NoContent(http.StatusOK) }, http.MethodGet))
	})
	routes := a.api.Routes()
	for _, route := range a.sdk.router.Routes() {
		switch route.Path {
		case apiRoute:
			routes = append(routes, api.Route{Method: route.Method, Path: api.Base + "/no/such/route", Role: auth.Viewer})
		case api.Base + "/ping":
			routes = append(routes, api.Route{Method: route.Method, Path: route.Path, Role: auth.Open})
		case api.Base + "/version":
			routes = append(routes, api.Route{Method: route.Method, Path: route.Path, Role: auth.Viewer})
		default:
			routes = append(routes, api.Route{Method: route.Method, Path: route.Path, Role: auth.Admin})
		}
	}

	var open, walked []string
	roles := []auth.Role{auth.Open, auth.Viewer, auth.Operator, auth.Admin}
	for _, route := range routes {
		walked = append(walked, route.Path)
		if route.Role == auth.Open {
			open = append(open, route.Method+" "+route.Path)
		}
		path := regexp.MustCompile(`\{\w+\}|:\w+`).ReplaceAllString(route.Path, "1")
		for rank, role := range roles {
			response := request(t, a, key, role, route.Method, path)
			require.NoError(t, response.Body.Close())
			what := fmt.Sprint(route.Method, " ", route.Path, " as ", role)
			switch {
			case rank >= slices.Index(roles, route.Role):
				require.NotContains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, response.StatusCode, what)
			case role == auth.Open:
				require.Equal(t, http.StatusUnauthorized, response.StatusCode, what)
			default:
				require.Equal(t, http.StatusForbidden, response.StatusCode, what)
			}
		}
	}
	require.Subset(t, walked, []string{api.Base + "/config", api.Base + "/secret", api.Base + "/event/all", "/later/:name"})
	require.ElementsMatch(t, []string{"GET /", "GET /healthz", "GET /api/v3/access", "GET /api/v3/ping", "GET /ping", "HEAD /ping"}, open, "a route that needs no token must hold no data, and be listed here")
}

func TestRepliesStream(t *testing.T) {
	received := make(chan struct{})
	a, key := startInProcess(t, func(a *App) {
		a.api.Add(api.Route{Method: http.MethodGet, Path: "/test/stream", Handler: func(w http.ResponseWriter, r *http.Request) error {
			fmt.Fprint(w, "first")
			if err := http.NewResponseController(w).Flush(); err != nil {
				return err
			}
			select {
			case <-received:
			case <-r.Context().Done():
			}
			_, err := fmt.Fprint(w, strings.Repeat("x", 3*writeChunk+1))
			return err
		}})
	})
	response := request(t, a, key, auth.Admin, http.MethodGet, "/test/stream")
	defer response.Body.Close()
	first := make([]byte, 5)
	_, err := io.ReadFull(response.Body, first)
	require.NoError(t, err)
	require.Equal(t, "first", string(first))
	close(received)
	rest, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Len(t, rest, 3*writeChunk+1)
}
