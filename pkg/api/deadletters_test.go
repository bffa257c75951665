package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

func TestDeadLettersListReplayAndClear(t *testing.T) {
	r := newRig(t, func(s *store.Settings) { s.MaxSeries = 1 })
	r.queue.Receive(bus.Message{Topic: "edgex/events/x", Payload: []byte("\xffjunk")})
	events := []*event.Event{sample(1, "Int8", "1"), sample(2, "Int8", "2"), sample(3, "Int8", "3")}
	events[1].Device, events[2].Device = "second", "third"
	_, err := r.queue.Submit(t.Context(), ingest.Batch{Events: events})
	require.NoError(t, err)

	list := func(parameters string) ([]pipeline.Letter, int) {
		var page struct {
			DeadLetters []pipeline.Letter
			TotalCount  int
		}
		r.Get("deadletter/all?"+parameters, &page)
		return page.DeadLetters, page.TotalCount
	}
	replay := func(parameters string) ingest.Result {
		var reply struct{ Replayed ingest.Result }
		r.Call(http.MethodPost, "deadletter/replay?"+parameters, "").Expect(http.StatusOK).Decode(&reply)
		return reply.Replayed
	}
	letters, _ := list("")
	require.Len(t, letters, 3)
	require.Equal(t, "edgex/events/x", letters[0].Topic)
	require.Equal(t, "\xffjunk", string(letters[0].Payload))
	page, total := list("offset=1&limit=1")
	require.Equal(t, letters[1:2], page)
	require.Equal(t, 3, total)
	r.Call(http.MethodGet, "deadletter/all?offset=4", "").Expect(http.StatusRequestedRangeNotSatisfiable)
	r.Call(http.MethodPost, "deadletter/replay?id=x", "").Expect(http.StatusBadRequest)

	r.storeSettings.MaxSeries = 10
	r.restart()
	require.Equal(t, ingest.Result{Stored: 1}, replay(fmt.Sprint("id=", letters[2].ID)))
	require.Equal(t, 1, r.count("event/count/device/name/third"))
	require.Equal(t, ingest.Result{Stored: 1, DeadLetters: 1}, replay(""))
	page, _ = list("")
	require.Equal(t, letters[:1], page)

	r.Call(http.MethodDelete, "deadletter/all", "").Expect(http.StatusOK)
	page, total = list("")
	require.Empty(t, page)
	require.Zero(t, total)
}
