package api_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/coredata/coredatatest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/importer"
)

func ovenEvents(n int) (events []*event.Event) {
	for i := range n {
		origin := 1_790_000_000_000_786_558 + int64(i)*1_000_000_007
		reading := event.Reading{
			ID: fmt.Sprint("r", i), Origin: origin, Resource: "temp", Type: "Float64", Value: "2.350000e+01",
		}
		events = append(events, &event.Event{
			ID: fmt.Sprint("e", i), Device: "oven", Origin: origin, Readings: []event.Reading{reading},
		})
	}
	return events
}

func importCoreData(t *testing.T, from *coredatatest.Server, to *rig) importer.Tally {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	source, err := importer.OpenCoreData(ctx, client.Service{URL: from.URL}, importer.Options{})
	require.NoError(t, err)
	tally, err := source.Send(ctx, client.Service{URL: to.URL})
	require.NoError(t, err)
	return tally
}

func TestImportFromTheCoreDataBesideUsAddsNothing(t *testing.T) {
	from, to, events := coredatatest.Start(t, coredatatest.V4), newRig(t), ovenEvents(50)
	from.Hear(events...)
	from.Hear(events[49])
	to.submit(events[:49])
	require.Equal(t, importer.Tally{Stored: 1, Duplicates: 49}, importCoreData(t, from, to))
}

func TestImportShrinksAPageThatTakesCoreDataTooLong(t *testing.T) {
	from, to := coredatatest.Start(t, coredatatest.V4), newRig(t)
	from.Hear(ovenEvents(500)...)
	from.Intercept(func(_ coredatatest.Request, page []*event.Event) int {
		if len(page) > 100 {
			return http.StatusServiceUnavailable
		}
		return 0
	})
	require.Equal(t, importer.Tally{Stored: 500}, importCoreData(t, from, to))
}
