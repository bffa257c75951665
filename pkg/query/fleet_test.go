package query_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestARangeAcrossManyDevicesReadsLittleMoreThanItsPage(t *testing.T) {
	w, err := simulate.FindWorkload("polled")
	require.NoError(t, err)
	s := storetest.Open(t)
	for first := int64(0); first < 6*w.Round(); first += 1000 {
		_, err := s.Commit(slices.Collect(w.Events(first, first+1000)))
		require.NoError(t, err)
	}
	start := w.Start + int64(w.Interval)/2
	twoRounds := event.Filter{Span: event.Span{Start: start, End: start + 2*int64(w.Interval)}}
	cost := allocatedBy(func() {
		page, err := query.New(s).Readings(t.Context(), twoRounds, query.Page{Limit: 1000})
		require.NoError(t, err)
		require.Len(t, page.Items, 1000)
		require.Equal(t, 2*w.Round(), page.Total)
	})
	require.Less(t, cost, int64(6<<20))
}

func TestRangesOfRecentEventsAgreeWithAPlainList(t *testing.T) {
	for seed := range storetest.Cases(uint64(6)) {
		r, s := storetest.NewRandom(seed, []float64{0, 0.002, 0.1}[seed%3]), storetest.Open(t)
		engine := query.New(s)
		var model storetest.Model
		for round := range 12 {
			events := r.Events(storetest.Pick(r, 30, 1200))
			for i, e := range events {
				e.Device = fmt.Sprint("meter-", r.IntN(60))
				if seed == 1 && i%20 == 0 { // a clock that is far ahead makes all pages overlap
					e.Origin += 1e18
				}
			}
			outcomes, err := s.Commit(events)
			require.NoError(t, err)
			model.Add(events, outcomes)
			if round == 8 { // this leaves entries in the log that are in no tail
				f := event.Filter{Devices: []string{"meter-1", "meter-2"}, Span: event.Span{Start: events[9].Origin, End: event.Always.End}}
				d := store.Deletion{Selection: store.Events(f)}
				model.Delete(d)
				require.NoError(t, s.Delete(d))
				require.Eventually(t, func() bool { return s.Stats().PendingMerges == 0 }, time.Minute, time.Millisecond)
			}
			for range 2 {
				f := r.Filter()
				f.Devices = nil
				requireReadings(t, r, engine, f, rowsOf(model, f))
				requireEvents(t, r, engine, f, model)
			}
		}
	}
}

func TestListsOfVeryManyEventsOfOneMomentAgreeWithAPlainList(t *testing.T) {
	w, err := simulate.FindWorkload("polled")
	require.NoError(t, err)
	w.Devices *= 2
	s, model := storetest.Open(t), storetest.Model(slices.Collect(w.Events(0, w.Round())))
	_, err = s.Commit(model)
	require.NoError(t, err)
	engine, all := query.New(s), event.Filter{Span: event.Always}
	for _, page := range []query.Page{{Limit: 4000}, {Offset: 12_345, Limit: 1000, Ascending: true}} {
		requirePagesFrom(t, page, rowsOf(model, all), sameRow, func(page query.Page) (query.Result[query.Row], error) {
			return engine.Readings(t.Context(), all, page)
		})
	}
}
