// Package apitest is an HTTP client for tests. It holds every reply to the
// OpenAPI document.
package apitest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/res/openapi"
)

// Document is the service's OpenAPI document, loaded once.
var Document = sync.OnceValues(func() (*openapi3.T, error) {
	text, err := openapi.Document()
	if err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(text)
})

var table = api.New(api.Settings{}, api.Services{}, nil)

// Client calls one service, and fails the test on a reply that the document
// does not allow.
type Client struct {
	T     testing.TB
	URL   string // such as http://127.0.0.1:59760
	Token string // sent as a bearer token, unless empty
}

// PostPath is where an event is POSTed.
func PostPath(e *event.Event) string {
	return "event/test/" + url.PathEscape(e.Profile) + "/" + url.PathEscape(e.Device) + "/" + url.PathEscape(e.Source)
}

// Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	t      testing.TB
}

// Get expects 200, and decodes the answer. See Call for the path.
func (c Client) Get(path string, into any) {
	c.T.Helper()
	c.Call(http.MethodGet, path, "").Expect(http.StatusOK).Decode(into)
}

// Call sends a request with an optional JSON body. A path that does not begin
// with a slash lies under /api/v3/.
func (c Client) Call(method, path, body string) Reply {
	c.T.Helper()
	return c.Do(c.Request(method, path, strings.NewReader(body)))
}

// Request builds what Call would send, for a test to change and pass to Do.
func (c Client) Request(method, path string, body io.Reader) *http.Request {
	c.T.Helper()
	if !strings.HasPrefix(path, "/") {
		path = api.Base + "/" + path
	}
	request, err := http.NewRequest(method, c.URL+path, body)
	require.NoError(c.T, err)
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return request
}

// Do sends the request.
func (c Client) Do(request *http.Request) Reply {
	c.T.Helper()
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.T, err)
	reply := Reply{response.StatusCode, response.Header, body, c.T}
	require.NoError(c.T, reply.conform(request), "%s %s", request.Method, request.URL)
	return reply
}

// conform checks the reply, unless the request fits none of our routes.
func (r Reply) conform(request *http.Request) error {
	route, ours := table.Match(request)
	if !ours {
		return nil
	}
	document, err := Document()
	if err != nil {
		return err
	}
	item := document.Paths.Value(route.Path)
	if item == nil || item.GetOperation(route.Method) == nil {
		return routers.ErrPathNotFound
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: request,
			Route:   &routers.Route{Spec: document, PathItem: item, Operation: item.GetOperation(route.Method)},
		},
		Status:  r.Status,
		Header:  r.Header,
		Body:    io.NopCloser(bytes.NewReader(r.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// Expect fails the test on any other status.
func (r Reply) Expect(status int) Reply {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "%.500s", r.Body)
	return r
}

// Decode reads the JSON body. Numbers in an untyped place become json.Number.
func (r Reply) Decode(into any) {
	r.t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(r.Body))
	decoder.UseNumber()
	require.NoError(r.t, decoder.Decode(into), "%.500s", r.Body)
}

// Message is the text of an error.
func (r Reply) Message() string {
	r.t.Helper()
	var failure struct{ Message string }
	r.Decode(&failure)
	return failure.Message
}
