package query_test

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// allocatedBy stands for the work that is done, which unlike its time is the same on a busy machine.
func allocatedBy(work func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func aggregation(t *testing.T, f event.Filter, functions ...string) query.Aggregation {
	q := query.Aggregation{Filter: f}
	for _, name := range functions {
		function, err := query.ParseFunction(name, time.Hour)
		require.NoError(t, err)
		q.Functions = append(q.Functions, function)
	}
	return q
}

func wideEvent(round, width int) *event.Event {
	e := &event.Event{ID: strconv.Itoa(round), Device: "plc", Origin: 1_700_000_000e9 + int64(round)*1e9}
	for i := range width {
		e.Readings = append(e.Readings, event.Reading{
			Origin: e.Origin, Resource: fmt.Sprint("tag-", i), Type: "Int32", Value: strconv.Itoa(i + round),
		})
	}
	return e
}

func TestAggregatesCostNoMoreInWideEvents(t *testing.T) {
	const readings, width = 300_000, 5000
	s := storetest.Open(t)
	for round := range readings / width {
		_, err := s.Commit([]*event.Event{wideEvent(round, width)})
		require.NoError(t, err)
	}
	require.NoError(t, s.Settle())
	engine, all := query.New(s), event.Filter{Span: event.Always}
	export := allocatedBy(func() {
		_, err := engine.Traverse(t.Context(), query.Traversal{Filter: all}, func(query.Row) (bool, error) { return true, nil })
		require.NoError(t, err)
	})
	middle := event.Filter{Span: event.Span{Start: wideEvent(25, 0).Origin, End: wideEvent(34, 0).Origin}}
	for want, q := range map[int64]query.Aggregation{
		readings:   aggregation(t, all, "avg"),
		10 * width: aggregation(t, middle, "count", "twavg"),
	} {
		var counted int64
		cost := allocatedBy(func() {
			require.NoError(t, engine.Aggregate(t.Context(), q, func(group *query.Group) error {
				counted += group.Buckets[0].Count
				return nil
			}))
		})
		require.Equal(t, want, counted)
		require.Less(t, cost, 2*export)
	}
}

// A series that is asked for alone is never read ahead.
func TestSeriesOfWideEventsAreTheSameTogetherAsAlone(t *testing.T) {
	for seed := range storetest.Cases(uint64(6)) {
		r, settings := storetest.NewRandom(seed, 0), storetest.Settings(t.TempDir())
		settings.SegmentSize = 16 << 10
		s := storetest.OpenWith(t, settings)
		for round := range 120 {
			e := wideEvent(round-r.IntN(2)*r.IntN(9), 50)
			e.ID, e.Source = strconv.Itoa(round), storetest.Pick(r, "a", "a", "b")
			for i := range e.Readings {
				e.Readings[i].Origin -= r.Int64N(3e9) * int64(seed%2)
				e.Readings[i].Units = []string{"kWh", "Wh"}[round/70*(i%2)]
			}
			if seed > 1 {
				e.Readings = slices.DeleteFunc(e.Readings, func(event.Reading) bool { return r.IntN(5) == 0 })
			}
			_, err := s.Commit([]*event.Event{e})
			require.NoError(t, err)
			if round%50 == 49 {
				require.NoError(t, s.Settle())
			}
		}
		start := wideEvent(r.IntN(80), 0).Origin
		f := event.Filter{Span: event.Span{Start: start, End: start + r.Int64N(40e9)}}
		answer := func(f event.Filter) (groups []string) {
			q := aggregation(t, f, "count", "avg", "first", "twavg", "increase")
			q.Interval = query.Every(7*time.Second, 0, nil)
			require.NoError(t, query.New(s).Aggregate(t.Context(), q, func(group *query.Group) error {
				for i := range group.Buckets {
					for _, function := range q.Functions {
						value, ok := function.Of(&group.Buckets[i])
						groups = append(groups, fmt.Sprint(group.Resource, group.Units, i, value, ok))
					}
				}
				return nil
			}))
			return groups
		}
		names, err := query.New(s).Resources(t.Context(), event.Filter{Span: event.Always})
		require.NoError(t, err)
		var alone []string
		for _, name := range names {
			alone = append(alone, answer(event.Filter{Span: f.Span, Resources: []string{name}})...)
		}
		require.NotEmpty(t, alone)
		require.Equal(t, alone, answer(f), "seed %d", seed)
	}
}

func TestAnExportOfLargeValuesHoldsLittle(t *testing.T) {
	const devices, rounds = 120, 80
	r, s := storetest.NewRandom(1, 0), storetest.Open(t)
	numbers := make([]string, 1000)
	for round := range int64(rounds) {
		var events []*event.Event
		for device := range devices {
			for i := range numbers {
				numbers[i] = strconv.Itoa(r.IntN(10_000))
			}
			array := event.Reading{Origin: round, Resource: "spectrum", Type: "Int16Array", Value: strings.Join(numbers, ",")}
			events = append(events, &event.Event{ID: fmt.Sprint(round), Device: fmt.Sprint(device), Origin: round, Readings: []event.Reading{array}})
		}
		_, err := s.Commit(events)
		require.NoError(t, err)
	}
	require.NoError(t, s.Settle())
	before, rows := liveBytes(), 0
	var most int64
	all := query.Traversal{Filter: event.Filter{Span: event.Always}, WholeEvents: true}
	_, err := query.New(s).Traverse(t.Context(), all, func(query.Row) (bool, error) {
		if rows++; rows%(devices*10) == 0 {
			most = max(most, liveBytes()-before)
		}
		return true, nil
	})
	require.NoError(t, err)
	require.Equal(t, devices*rounds, rows)
	require.Less(t, most, int64(18<<20), "of 47 MiB of values, with the shared cache")
}
