package coredata_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/coredata"
	"github.com/edgehistorian/app-historian/pkg/coredata/coredatatest"
	"github.com/edgehistorian/app-historian/pkg/event"
)

const epoch = 1_790_000_000_000_786_558

func eventAt(n int, origin int64) *event.Event {
	reading := event.Reading{Origin: origin, Resource: "temp", Type: "Int32", Value: fmt.Sprint(n)}
	return &event.Event{ID: fmt.Sprintf("e%06d", n), Device: "oven", Origin: origin, Readings: []event.Reading{reading}}
}

func eachSecond(n int) (events []*event.Event) {
	for i := range n {
		events = append(events, eventAt(i, epoch+int64(i)*1e9))
	}
	return events
}

func refuseIf(refuses bool, status int) int {
	if refuses {
		return status
	}
	return 0
}

// readAll adds up the pages, and checks their order.
func readAll(t *testing.T, url string) (all coredata.Page) {
	reader := coredata.NewReader(client.Service{URL: url})
	err := reader.Read(t.Context(), coredata.AllOrigins, func(page coredata.Page) error {
		all.Events, all.Rejects = append(all.Events, page.Events...), append(all.Rejects, page.Rejects...)
		all.Withheld += page.Withheld
		return nil
	})
	require.NoError(t, err)
	for i := 1; i < len(all.Events); i++ {
		require.LessOrEqual(t, event.Rounded(all.Events[i-1].Origin), event.Rounded(all.Events[i].Origin))
	}
	return all
}

func ids(events []*event.Event) (ids []string) {
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	slices.Sort(ids)
	return ids
}

func TestEachEventIsReadOnceWhileCoreDataStoresAndPurges(t *testing.T) {
	for _, version := range coredatatest.Versions {
		random, origin := rand.New(rand.NewPCG(1, 2)), int64(epoch)
		events := []*event.Event{eventAt(0, 1), eventAt(1, 1_790_000_000_000), eventAt(2, 4*epoch)}
		for n := 3; n < 3000; n++ {
			if n < 1000 || n > 2300 { // in between, a clock stands still
				origin += []int64{0, 1, 200, 1e6, 1e9}[random.IntN(5)]
			}
			events = append(events, eventAt(n, origin))
		}
		server := coredatatest.Start(t, version)
		server.Hear(events...)
		// Others come and go among the equal origins, and shift the offsets there.
		var passing []*event.Event
		for n := range 200 {
			passing = append(passing, eventAt(900_000+n, events[1500].Origin))
		}
		server.Hear(passing...)
		server.Intercept(func(request coredatatest.Request, _ []*event.Event) int {
			if request.Offset > 0 {
				server.Purge(func(e *event.Event) bool { return e.ID >= "e900000" })
			}
			return 0
		})
		got := slices.DeleteFunc(ids(readAll(t, server.URL).Events), func(id string) bool { return id >= "e900000" })
		require.Equal(t, ids(events), got, version)
	}
}

func TestThePageShrinksToWhatCoreDataCanGive(t *testing.T) {
	for name, refuse := range map[string]func(coredatatest.Request, []*event.Event) int{
		"its timeout": func(_ coredatatest.Request, page []*event.Event) int {
			return refuseIf(len(page) > 40, http.StatusServiceUnavailable)
		},
		"its timeout in counting": func(request coredatatest.Request, _ []*event.Event) int {
			isLong := request.Span.Covers(event.Span{Start: epoch, End: epoch + 300e9})
			return refuseIf(isLong, http.StatusServiceUnavailable)
		},
		"a lower MaxResultCount": func(request coredatatest.Request, _ []*event.Event) int {
			return refuseIf(request.Limit > 50, http.StatusBadRequest)
		},
	} {
		server, events := coredatatest.Start(t, coredatatest.V4), eachSecond(600)
		server.Hear(events...)
		server.Intercept(refuse)
		require.Equal(t, ids(events), ids(readAll(t, server.URL).Events), name)
	}
}

func TestAPageOfImagesStaysSmall(t *testing.T) {
	server, events := coredatatest.Start(t, coredatatest.V4), eachSecond(12)
	for _, e := range events {
		e.Readings[0].Type, e.Readings[0].Kind, e.Readings[0].Value = "Binary", event.Binary, strings.Repeat("x", 1<<20)
	}
	server.Hear(events...)
	read := 0
	reader := coredata.NewReader(client.Service{URL: server.URL})
	err := reader.Read(t.Context(), coredata.AllOrigins, func(page coredata.Page) error {
		require.LessOrEqual(t, len(page.Events), 4)
		read += len(page.Events)
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, len(events), read)
}

func TestOneBadEventStopsOnlyItself(t *testing.T) {
	server, events := coredatatest.Start(t, coredatatest.V3), eachSecond(20)
	events[3].Readings[0].Units = strings.Repeat("u", 2000)
	server.Hear(events...)
	server.Intercept(func(_ coredatatest.Request, page []*event.Event) int {
		return refuseIf(slices.Contains(ids(page), events[7].ID), http.StatusInternalServerError)
	})
	all := readAll(t, server.URL)
	require.Len(t, all.Events, 18)
	require.EqualValues(t, 1, all.Withheld)
	require.Len(t, all.Rejects, 1)
	require.Equal(t, events[3].Origin, all.Rejects[0].Origin)
}

func TestAnEventThatCoreDataHoldsTwiceIsOne(t *testing.T) {
	server, events := coredatatest.Start(t, coredatatest.V4), eachSecond(2)
	for _, e := range events { // each truly has one reading twice
		e.Readings = append(e.Readings, e.Readings[0])
	}
	server.Hear(events[0], events[0], events[0], events[1])
	all := readAll(t, server.URL)
	require.Len(t, all.Events, 2)
	require.Len(t, all.Events[0].Readings, 2)
	require.Len(t, all.Events[1].Readings, 2)
}

func TestWhatIsNoListOfEventsIsAnError(t *testing.T) {
	for body, status := range map[string]int{
		"<html>": 200, "{}": 200, `{"totalCount":1,"events":[{"id":"a"}`: 200, `{"totalCount":1,"events":7}`: 200,
		"down": 503, "broken": 500, "sign in": 401,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, body, status)
		}))
		err := coredata.NewReader(client.Service{URL: server.URL}).Read(t.Context(), coredata.AllOrigins, nil)
		server.Close()
		require.Error(t, err, body)
		require.NotErrorIs(t, err, coredata.ErrTooMuch, body)
	}
}
