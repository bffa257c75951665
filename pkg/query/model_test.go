package query_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestAnswersAgreeWithAPlainList(t *testing.T) {
	for seed := range storetest.Cases(uint64(12)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := storetest.NewRandom(seed, []float64{0, 0.002, 0.1}[seed%3])
			settings := storetest.SettingsBySeed(t, seed)
			settings.SegmentSize = storetest.Pick[int64](r, 30<<10, 300<<10, 64<<20)
			s := storetest.OpenWith(t, settings)
			var model storetest.Model
			lastStore, lasting := s, query.New(s)
			for range 25 {
				switch r.IntN(9) {
				case 0:
					require.NoError(t, s.Settle())
				case 1:
					require.NoError(t, s.Close())
					s = storetest.OpenWith(t, settings)
				case 2:
					d := r.Deletion(s.Stats().LastSeq)
					model.Delete(d)
					require.NoError(t, s.Delete(d))
				default:
					events := r.Events(storetest.Pick(r, 1, 10, 100, 2000))
					outcomes, err := s.Commit(events)
					require.NoError(t, err)
					model.Add(events, outcomes)
				}
				requireCounts(t, query.New(s), model)
				f := r.Filter()
				rows := rowsOf(model, f)
				requireReadings(t, r, query.New(s), f, rows)
				requireSummaries(t, query.New(s), f, rows)
				requireEvents(t, r, query.New(s), f, model)
				f.End = min(f.End, r.Now)
				if lastStore != s {
					lastStore, lasting = s, query.New(s) // it remembers last values from round to round
				}
				requireLatest(t, lasting, f, rows)
			}
		})
	}
}

func TestListsOverManyDevicesAgreeWithAPlainList(t *testing.T) {
	r, s := storetest.NewRandom(1, 0.002), storetest.Open(t)
	engine := query.New(s)
	var model storetest.Model
	for range 2 {
		events := r.Events(7000)
		for i, e := range events {
			e.Device = fmt.Sprint("meter-", i%300)
		}
		outcomes, err := s.Commit(events)
		require.NoError(t, err)
		model.Add(events, outcomes)
		for _, span := range []event.Span{event.Always, {Start: r.Now - 5000e9, End: r.Now - 1000e9}} {
			f := event.Filter{Span: span}
			requireReadings(t, r, engine, f, rowsOf(model, f))
			requireEvents(t, r, engine, f, model)
		}
	}
}

func TestTheNewestPagesOfManyDevicesAgreeWithAPlainList(t *testing.T) {
	r, s := storetest.NewRandom(2, 0.05), storetest.Open(t)
	engine, all := query.New(s), event.Filter{Span: event.Always}
	var model storetest.Model
	for round := range 60 {
		events := r.Events(storetest.Pick(r, 1, 100))
		for _, e := range events {
			if e.Device = fmt.Sprint("meter-", r.IntN(200)); round%5 == 0 {
				e.Origin = events[0].Origin
			}
		}
		outcomes, err := s.Commit(events)
		require.NoError(t, err)
		model.Add(events, outcomes)
		if round%4 == 3 {
			d := store.Deletion{Selection: store.Events(event.Filter{Devices: []string{events[0].Device}, Span: event.Always})}
			model.Delete(d)
			require.NoError(t, s.Delete(d))
			require.NoError(t, s.Settle())
		}
		page, rows := query.Page{Offset: r.Int64N(3) * r.Int64N(20), Limit: 1 + r.IntN(20)}, rowsOf(model, all)
		requirePagesFrom(t, page, rows, sameRow, func(page query.Page) (query.Result[query.Row], error) { return engine.Readings(t.Context(), all, page) })
		requirePagesFrom(t, page, eventsOf(model, all), sameEvent, func(page query.Page) (query.Result[*event.Event], error) {
			return engine.Events(t.Context(), all, page)
		})
	}
	view, total, err := s.ViewOfNewest(store.Events(all), 3)
	require.NoError(t, err)
	defer view.Close()
	require.EqualValues(t, len(model), total)
	require.Less(t, len(view.Streams), 100)
}

func sameRow(a, b query.Row) bool { return *a.Reading == *b.Reading && a.Event.Seq == b.Event.Seq }

func sameEvent(a, b *event.Event) bool { return reflect.DeepEqual(a, b) }

func eventsOf(model storetest.Model, f event.Filter) []*event.Event {
	events := slices.DeleteFunc(slices.Clone(model), func(e *event.Event) bool { return !f.HasDevice(e.Device) || !f.Has(e.Origin) })
	slices.SortStableFunc(events, func(a, b *event.Event) int { return cmp.Compare(a.Origin, b.Origin) })
	return events
}

func rowsOf(model storetest.Model, f event.Filter) (rows []query.Row) {
	for _, e := range model {
		for i := range e.Readings {
			if r := &e.Readings[i]; f.HasDevice(e.Device) && f.HasResource(r.Resource) && f.Has(r.Origin) {
				rows = append(rows, query.Row{Event: e, Reading: r})
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b query.Row) int { return cmp.Compare(a.Reading.Origin, b.Reading.Origin) })
	return rows
}

func requireCounts(t *testing.T, engine *query.Engine, model storetest.Model) {
	all, want := event.Filter{Span: event.Always}, 0
	for _, e := range model {
		want += len(e.Readings)
	}
	events, err := engine.CountEvents(t.Context(), all)
	require.NoError(t, err)
	readings, err := engine.CountReadings(t.Context(), all)
	require.NoError(t, err)
	require.Equal(t, []int{len(model), want}, []int{int(events), int(readings)})
}

// requirePages reads a page at a random offset, and the next two by cursor.
func requirePages[T any](t *testing.T, r *storetest.Random, ascending []T, same func(a, b T) bool, list func(query.Page) (query.Result[T], error)) {
	page := query.Page{Offset: r.Int64N(int64(len(ascending))+1) * r.Int64N(2), Limit: storetest.Pick(r, 1, 7, 300), Ascending: r.IntN(2) == 0}
	requirePagesFrom(t, page, ascending, same, list)
}

func requirePagesFrom[T any](t *testing.T, page query.Page, ascending []T, same func(a, b T) bool, list func(query.Page) (query.Result[T], error)) {
	want := slices.Clone(ascending)
	if !page.Ascending {
		slices.Reverse(want)
	}
	want = want[min(page.Offset, int64(len(want))):]
	for range 3 {
		got, err := list(page)
		require.NoError(t, err)
		require.EqualValues(t, len(ascending), got.Total)
		n := min(page.Limit, len(want))
		require.True(t, slices.EqualFunc(want[:n], got.Items, same), "%+v", page)
		require.Equal(t, n < len(want), got.Next != "")
		if want, page.Offset, page.After = want[n:], 0, got.Next; got.Next == "" {
			return
		}
	}
}

func requireReadings(t *testing.T, r *storetest.Random, engine *query.Engine, f event.Filter, rows []query.Row) {
	requirePages(t, r, rows, sameRow,
		func(page query.Page) (query.Result[query.Row], error) { return engine.Readings(t.Context(), f, page) })
}

func requireEvents(t *testing.T, r *storetest.Random, engine *query.Engine, f event.Filter, model storetest.Model) {
	events := eventsOf(model, f)
	requirePages(t, r, events, sameEvent,
		func(page query.Page) (query.Result[*event.Event], error) { return engine.Events(t.Context(), f, page) })
	if len(events) > 0 {
		want := storetest.Pick(r, events...)
		got, err := engine.Event(t.Context(), want.ID)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := engine.Event(t.Context(), "unknown")
	require.ErrorIs(t, err, store.ErrNotFound)
}

func requireSummaries(t *testing.T, engine *query.Engine, f event.Filter, rows []query.Row) {
	want := map[[2]string]event.Summary{}
	for _, row := range rows {
		key, one := [2]string{row.Event.Device, row.Reading.Resource}, event.Summary{Skipped: 1}
		if n, ok := row.Reading.Number(); ok {
			one = event.Summary{Count: 1, Min: n, Max: n, Sum: n, FirstAt: row.Reading.Origin, LastAt: row.Reading.Origin}
		}
		summary := want[key]
		summary.Merge(one)
		want[key] = summary
	}
	summaries, err := engine.Summaries(t.Context(), f)
	require.NoError(t, err)
	require.Len(t, summaries, len(want))
	for _, got := range summaries {
		expected := want[[2]string{got.Device, got.Resource}]
		if expected.Sum.IsFloat() {
			scale := max(expected.Max.Float64(), -expected.Min.Float64()) * float64(expected.Count)
			require.InDelta(t, expected.Sum.Float64(), got.Sum.Float64(), scale*1e-12)
			require.Zero(t, expected.Min.Compare(got.Min))
			require.Zero(t, expected.Max.Compare(got.Max))
			got.Sum, got.Min, got.Max = expected.Sum, expected.Min, expected.Max
		}
		require.Equal(t, expected, got.Summary)
	}
}
