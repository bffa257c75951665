package api_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/api/apitest"
)

var settings = api.Settings{MaxResultCount: 1024}

// bare is an API with no services behind it.
func bare() *api.API { return api.New(settings, api.Services{}, logger.NewMockClient()) }

func serve(t testing.TB, handler http.Handler) apitest.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return apitest.Client{T: t, URL: server.URL}
}

func TestTableAndDocumentAgree(t *testing.T) {
	document, err := apitest.Document()
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))

	served, documented := map[string]any{}, map[string]any{}
	for _, route := range bare().Routes() {
		require.NotContains(t, served, route.Method+" "+route.Path)
		served[route.Method+" "+route.Path] = string(route.Role)
	}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			documented[method+" "+path] = operation.Extensions["x-role"]
			require.NotEmpty(t, operation.Summary, path)
		}
	}
	require.Equal(t, served, documented)

	var fetched struct{ Paths map[string]any }
	serve(t, bare()).Get("openapi", &fetched)
	require.Len(t, fetched.Paths, document.Paths.Len())
}

func TestNoRouteHidesAnother(t *testing.T) {
	a := bare()
	for _, route := range a.Routes() {
		found, ok := a.Match(httptest.NewRequest(route.Method, route.Path, nil))
		require.True(t, ok)
		require.Equal(t, route.Path, found.Path)
	}
}

func TestRouteWithoutRoleNeedsAdmin(t *testing.T) {
	a := bare()
	a.Add(api.Route{Method: http.MethodGet, Path: "/new"})
	route, _ := a.Match(httptest.NewRequest(http.MethodGet, "/new", nil))
	require.Equal(t, api.Admin, route.Role)
}

func TestAnyTextIsAName(t *testing.T) {
	a := bare()
	a.Add(api.Route{Method: http.MethodGet, Path: "/echo/{name}/end", Handler: func(w http.ResponseWriter, r *http.Request) error {
		return api.Reply(w, http.StatusOK, api.Fields{"name": r.PathValue("name")})
	}})
	client := serve(t, a)
	paths := map[string]string{"%2E%2E": "..", "a%2Bb": "a+b", "a%2fb": "a/b"}
	for _, name := range []string{"a/b", "/", "50%", "%2F", "a%2Fb/c", "a+b", "a b", "..", ".", "炉温/1", "a?b#c", "{name}", "ns=2;s=Line/1"} {
		paths[url.PathEscape(name)] = name
	}
	for segment, name := range paths {
		var echo struct{ Name string }
		client.Get("/echo/"+segment+"/end", &echo)
		require.Equal(t, name, echo.Name)
	}
}

func TestUnknownPathAndMethod(t *testing.T) {
	client := serve(t, bare())
	for _, path := range []string{"nothing", "status/", "Status", "/api/v3//status", "event/device/name/", "event/device/name/d/", "/api%2Fv3/status"} {
		require.JSONEq(t, `{"message":"Not Found"}`, string(client.Call(http.MethodGet, path, "").Expect(http.StatusNotFound).Body))
	}
	reply := client.Call(http.MethodPut, "status", "").Expect(http.StatusMethodNotAllowed)
	require.JSONEq(t, `{"message":"Method Not Allowed"}`, string(reply.Body))
	require.Equal(t, http.MethodGet, reply.Header.Get("Allow"))
}

func TestMonitorShowsInAllThreePlaces(t *testing.T) {
	a := bare()
	client := serve(t, a)
	client.Call(http.MethodGet, "/healthz", "").Expect(http.StatusOK)

	a.Watch(api.Monitor{Name: "silent"}, api.Monitor{
		Name:   "uplink",
		Status: func() any { return map[string]int{"backlog": 7} },
		Health: func() error { return errors.New("no route to the cloud") },
		Metrics: func(m api.Metrics) {
			m.Counter("sent_total", 12345678, "target", "a\"b\\c\n},d=")
			m.Counter("sent_total", 2, "target", "plain")
			m.Flag("uplink_up", true)
		},
	})
	require.JSONEq(t, `{"apiVersion":"v3","statusCode":200,"uplink":{"backlog":7}}`, string(client.Call(http.MethodGet, "status", "").Body))
	require.Equal(t, "uplink: no route to the cloud", client.Call(http.MethodGet, "/healthz", "").Expect(http.StatusServiceUnavailable).Message())
	scrape := string(client.Call(http.MethodGet, "/metrics", "").Expect(http.StatusOK).Body)
	require.Contains(t, scrape, `# TYPE historian_sent_total counter
historian_sent_total{target="a\"b\\c\n},d="} 1.2345678e+07
historian_sent_total{target="plain"} 2
`)
	require.Contains(t, scrape, "\nhistorian_uplink_up 1\n")
	require.Contains(t, scrape, "\ngo_goroutines ")
}
