package simulate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/requests"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func discard(context.Context, *event.Event) error { return nil }

func TestSendStopsAtEachBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endless := Workloads()[0].Events(0, 1<<62)
		for _, c := range []struct {
			pace Pace
			sent int64
			took time.Duration
		}{
			{Pace{Rate: math.MaxFloat64, Count: 500}, 500, 0},
			{Pace{Rate: 10, Count: 21}, 21, 2 * time.Second},
			{Pace{Rate: 4, Duration: 1100 * time.Millisecond}, 5, 1100 * time.Millisecond},
		} {
			start := time.Now()
			sent, err := Send(t.Context(), endless, c.pace, discard)
			require.NoError(t, err)
			require.Equal(t, c.sent, sent)
			require.Equal(t, c.took, time.Since(start))
		}

		broken := errors.New("broken")
		_, err := Send(t.Context(), endless, Pace{Rate: 1}, func(context.Context, *event.Event) error { return broken })
		require.ErrorIs(t, err, broken)
	})
}

func TestLiveFollowsTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var got []*event.Event
		require.NoError(t, Plant{}.Live(ctx, start.UnixNano(), func(_ context.Context, e *event.Event) error {
			require.Equal(t, e.Origin, time.Now().UnixNano())
			got = append(got, e)
			return nil
		}))
		require.Equal(t, slices.Collect(Plant{}.Events(spanOf(start, time.Minute))), got)
	})
}

func TestPosterSendsWhatEdgeXAccepts(t *testing.T) {
	seen := map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request requests.AddEventRequest
		err := request.UnmarshalJSON(body) // which validates
		e := request.Event
		switch {
		case r.Header.Get("Authorization") != "Bearer key":
			http.Error(w, `{"message":"no token"}`, http.StatusUnauthorized)
		case err != nil || r.URL.Path != "/api/v3/event/device-simulator/"+e.ProfileName+"/"+e.DeviceName+"/"+e.SourceName:
			http.Error(w, fmt.Sprint(err, r.URL), http.StatusBadRequest)
		case seen[e.Id]:
			w.WriteHeader(http.StatusConflict)
		default:
			seen[e.Id] = true
			w.WriteHeader(http.StatusCreated)
		}
	}))
	defer server.Close()

	events := slices.Collect(Plant{}.Events(spanOf(noon, time.Minute)))
	for e := range (Plant{}).Events(spanOf(noon.Add(time.Minute), 24*time.Hour)) {
		if e.Readings[0].Value == sensorError {
			events = append(events, e)
		}
	}
	for _, w := range Workloads() {
		events = append(events, w.Event(0))
	}
	for _, e := range append(events, events[0]) {
		require.NoError(t, Poster{URL: server.URL + "/", Token: "key"}.Send(t.Context(), e))
	}
	require.Len(t, seen, len(events))
	require.ErrorContains(t, Poster{URL: server.URL}.Send(t.Context(), events[0]), "401 Unauthorized: no token")
}
