package api_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	clients "github.com/edgexfoundry/go-mod-core-contracts/v3/clients/http"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/requests"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestEdgeXClientPostsJSONAndCBOR(t *testing.T) {
	r := newRig(t)
	client := clients.NewEventClient(r.URL, nil, true)
	plain, binary := dtos.NewEvent("p/1", "a+b 50%", ".."), dtos.NewEvent("p", "camera", "s")
	require.NoError(t, plain.AddSimpleReading("temp", common.ValueTypeFloat32, float32(21.5)))
	binary.AddBinaryReading("photo", []byte{0, 0xff}, "image/png")
	for _, e := range []dtos.Event{plain, binary} {
		request := requests.NewAddEventRequest(e)
		reply, err := client.Add(t.Context(), "test", request)
		require.NoError(t, err)
		require.Equal(t, e.Id, reply.Id)
		require.Equal(t, request.RequestId, reply.RequestId)

		_, err = client.Add(t.Context(), "test", request)
		require.Equal(t, http.StatusConflict, err.Code())

		page, err := client.AllEvents(t.Context(), 0, 1)
		require.NoError(t, err)
		require.Equal(t, []dtos.Event{e}, page.Events)
	}
}

func TestRefusedPostNamesItsCauseAndIsCounted(t *testing.T) {
	r := newRig(t)
	cases := map[string]func(*event.Event){
		"deviceName":  func(e *event.Event) { e.Device = "other" },
		"profileName": func(e *event.Event) { e.Profile = "other" },
		"sourceName":  func(e *event.Event) { e.Source = "other" },
		"no readings": func(e *event.Event) { e.Readings = nil },
		`id ""`:       func(e *event.Event) { e.ID = "" },
		`id "7"`:      func(e *event.Event) { e.Readings[0].ID = "7" },
		"no origin":   func(e *event.Event) { e.Origin = 0 },
		"Int7":        func(e *event.Event) { e.Readings[0].Type = "Int7" },
		"300":         func(e *event.Event) { e.Readings[0].Value = "300" },
	}
	path := apitest.PostPath(sample(1, ""))
	for cause, spoil := range cases {
		e := sample(1, "Int8", "1")
		spoil(e)
		require.Contains(t, r.Call(http.MethodPost, path, string(wire.AppendRequest(nil, e))).Expect(http.StatusBadRequest).Message(), cause)
	}

	// Served directly, since a client may fail to write a body that the server has given up on.
	huge := strings.Repeat(" ", wire.MaxSize+1)
	for _, ofAnyLength := range []io.Reader{strings.NewReader(huge), io.MultiReader(strings.NewReader(huge))} {
		reply := httptest.NewRecorder()
		r.api.Load().ServeHTTP(reply, httptest.NewRequest(http.MethodPost, api.Base+"/"+path, ofAnyLength))
		require.Equal(t, http.StatusRequestEntityTooLarge, reply.Code)
		require.Contains(t, reply.Body.String(), "36 MiB")
	}
	counters := r.queue.Counters()
	require.EqualValues(t, len(cases)+2, counters.Refused)
	require.Equal(t, counters.Refused, counters.Received)
	require.Zero(t, r.count("event/count"))
}

func TestPostOfUnknownLength(t *testing.T) {
	r := newRig(t)
	for _, size := range []int{1, 2 << 20, 3 << 20} {
		e := sample(1, "String", strings.Repeat("x", size))
		body := io.MultiReader(strings.NewReader(string(wire.AppendRequest(nil, e))))
		r.Do(r.Request(http.MethodPost, apitest.PostPath(e), body)).Expect(http.StatusCreated)
	}
}

func TestLargePostsTakeTurns(t *testing.T) {
	r := newRig(t)
	post := func(ctx context.Context, body io.Reader) int {
		reply := httptest.NewRecorder()
		r.api.Load().ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodPost, api.Base+"/"+apitest.PostPath(sample(1, "")), body))
		return reply.Code
	}
	large := wire.AppendRequest(nil, sample(1, "String", strings.Repeat("x", 2<<20)))
	slow, feed := io.Pipe()
	first := make(chan int)
	go func() { first <- post(t.Context(), slow) }()
	_, err := feed.Write(large)
	require.NoError(t, err)

	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	second := bytes.NewReader(large)
	require.Equal(t, http.StatusServiceUnavailable, post(impatient, second))
	require.Equal(t, len(large), second.Len(), "the second body waits unread")
	r.post(sample(2, "Int8", "1")).Expect(http.StatusCreated)

	require.NoError(t, feed.Close())
	require.Equal(t, http.StatusCreated, <-first)
	require.Equal(t, http.StatusConflict, post(t.Context(), second))
}

func TestOnlyAStoredPostIsPassedOn(t *testing.T) {
	r := newRig(t)
	posts := make(chan api.Post, 2)
	r.api.Store(api.New(settings, api.Services{Ingest: r.queue, Posted: func(_ context.Context, p api.Post) { posts <- p }}, nil))
	e := sample(1, "Int8", "1")
	r.post(e).Expect(http.StatusCreated)
	r.post(e).Expect(http.StatusConflict)
	require.Len(t, posts, 1)
	post := <-posts
	require.Equal(t, api.Post{
		Service: "test", Address: pipeline.Address{Profile: "p", Device: "pump", Source: "s"}, Body: wire.AppendRequest(nil, e),
	}, post)
}
