package query_test

import (
	"fmt"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func expireUpTo(t *testing.T, s *store.Store, engine *query.Engine, origin int64) {
	cutoff := func(string, string) store.Cutoff { return store.Cutoff{Seq: math.MaxUint64, Origin: origin} }
	require.NoError(t, s.Expire(t.Context(), store.Expiry{Rollups: true, Trace: engine.TraceExpiring, Cutoff: cutoff}))
}

func TestFiguresAreTheSameAfterExpiry(t *testing.T) {
	for seed := range storetest.Cases(uint64(4)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, s := storetest.NewRandom(seed, 0), storetest.Open(t)
			events := plant(r, 3000, []time.Duration{10 * time.Second, 7 * time.Minute}[seed%2], 150)
			commitAll(t, s, events)
			engine, first, last := query.New(s), events[0].Origin, events[len(events)-1].Origin
			answer := func() figures {
				q := query.Aggregation{Filter: event.Filter{Span: event.Span{Start: first, End: last + 86400e9}}, Interval: query.Every(time.Hour, 0, nil)}
				all := figuresOf(t, engine, q, "starts", "integral", "twavg", "coverage", "count", "max")
				q.Resources = []string{"energy", "pulses", "running", "door"}
				maps.Copy(all, figuresOf(t, engine, q, "increase", "resets"))
				return all
			}
			raw := answer()
			require.Positive(t, raw["energy glitches"])
			for cutoff := first; cutoff < last; {
				cutoff += r.Int64N((last - first) / 3)
				expireUpTo(t, s, engine, cutoff)
				requireSameFigures(t, raw, answer(), "minutes", seed)
				hoursUpTo := cutoff - (last-first)/4
				if seed%4 >= 2 { // as when minutes are kept no longer than readings
					hoursUpTo = math.MaxInt64
				}
				_, err := s.ExpireRollups(t.Context(), rollup.Minutes, store.Cutoff{Seq: math.MaxUint64, Origin: hoursUpTo})
				require.NoError(t, err)
				requireSameFigures(t, raw, answer(), "hours", seed)
			}
		})
	}
}

func TestReadingsThatFillAnExpiredGapCount(t *testing.T) {
	s, start := storetest.Open(t), plantStart.UnixNano()
	engine := query.New(s)
	poll := func(fromHour, toHour int) {
		commitSteady(t, s, "load", start+int64(fromHour)*3600e9, time.Minute, 60*(toHour-fromHour), func(int) int { return 6 })
	}
	energy := func() float64 {
		q := query.Aggregation{Filter: event.Filter{Span: event.Span{Start: start, End: start + 8*3600e9}}, Interval: query.Every(24*time.Hour, 0, nil)}
		return figuresOf(t, engine, q, "integral")["n  integral "+plantStart.String()]
	}
	poll(0, 2)
	poll(6, 9)
	expireUpTo(t, s, engine, math.MaxInt64)
	require.InDelta(t, 23.9, energy(), 1e-9)
	poll(2, 6)
	require.InDelta(t, 48, energy(), 1e-9)
	expireUpTo(t, s, engine, math.MaxInt64)
	require.InDelta(t, 48, energy(), 1e-9)
}

func TestUnitsStayApartAfterExpiry(t *testing.T) {
	s := storetest.Open(t)
	engine := query.New(s)
	var events []*event.Event
	for i := range 600 {
		reading := event.Reading{Origin: plantStart.UnixNano() + int64(i)*10e9, Resource: "temp", Type: "Float64", Units: "°C", Value: "100"}
		if i > 200 {
			reading.Units, reading.Value = "°F", "212"
		}
		events = append(events, &event.Event{ID: "e", Device: "oven", Origin: reading.Origin, Readings: []event.Reading{reading}})
	}
	commitAll(t, s, events)
	answer := func() figures {
		return figuresOf(t, engine, query.Aggregation{Filter: event.Filter{Span: event.Always}}, "avg", "twavg", "count")
	}
	raw := answer()
	expireUpTo(t, s, engine, math.MaxInt64)
	requireSameFigures(t, raw, answer())
	_, err := s.ExpireRollups(t.Context(), rollup.Minutes, store.Cutoff{Seq: math.MaxUint64, Origin: math.MaxInt64})
	require.NoError(t, err)
	requireSameFigures(t, raw, answer())
}
