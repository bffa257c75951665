package query_test

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func expireToHours(t *testing.T, s *store.Store, engine *query.Engine) {
	expireUpTo(t, s, engine, math.MaxInt64)
	_, err := s.ExpireRollups(t.Context(), rollup.Minutes, store.Cutoff{Seq: math.MaxUint64, Origin: math.MaxInt64})
	require.NoError(t, err)
}

// fourHoursOf polls one series every ten seconds. It leaves out the polls that have no value.
func fourHoursOf(valueOf func(poll int) string) (events []*event.Event) {
	for poll := range 4 * 360 {
		reading := event.Reading{
			Origin: plantStart.UnixNano() + int64(poll)*10e9, Resource: "n", Type: "Int64", Value: valueOf(poll),
		}
		if reading.Value != "" {
			events = append(events, &event.Event{
				ID: "e", Device: "line", Origin: reading.Origin, Readings: []event.Reading{reading},
			})
		}
	}
	return events
}

func daysOf(t *testing.T, engine *query.Engine, names ...string) figures {
	span := event.Span{Start: plantStart.UnixNano(), End: plantStart.Add(72 * time.Hour).UnixNano()}
	q := query.Aggregation{Filter: event.Filter{Span: span}, Interval: query.Every(24*time.Hour, 0, nil)}
	return figuresOf(t, engine, q, names...)
}

func TestAPolledSeriesThatEndedAddsNothingOnceItHasExpired(t *testing.T) {
	events := fourHoursOf(func(poll int) string {
		if hour, inHour := poll/360, poll%360; inHour > 100 && inHour < 100+60*hour {
			return "" // so that each hour has another mean interval
		}
		return strconv.Itoa(10 + poll%7)
	})
	for name, polled := range map[string][]*event.Event{"for hours": events, "for less than an hour": events[:240]} {
		s := storetest.Open(t)
		engine := query.New(s)
		commitAll(t, s, polled)
		raw := daysOf(t, engine, "integral", "coverage")
		expireToHours(t, s, engine)
		requireSameFigures(t, raw, daysOf(t, engine, "integral", "coverage"), name)
	}
}

func TestAnExpiredSeriesIsStillListedAsPolled(t *testing.T) {
	s := storetest.Open(t)
	engine := query.New(s)
	commitAll(t, s, fourHoursOf(strconv.Itoa))
	expireToHours(t, s, engine)
	listed, err := engine.Series(t.Context(), query.Listing{Filter: event.Filter{Span: event.Always}, Limit: 1})
	require.NoError(t, err)
	require.Equal(t, meaning.Rhythm{Sampling: meaning.Polled, Interval: 10 * time.Second}, listed.Items[0].Rhythm)
}

func TestAnHourKeepsItsCourseWhenABacklogJoinsItsExpiredMinutes(t *testing.T) {
	events := fourHoursOf(func(poll int) string {
		if poll%100 == 51 {
			return "0"
		}
		return strconv.Itoa(1000 + poll)
	})
	whole := storetest.Open(t)
	commitAll(t, whole, events)
	want := daysOf(t, query.New(whole), "increase", "resets", "starts", "integral", "coverage")

	for name, backlog := range map[string][2]int{"in a gap": {410, 528}, "before the first reading": {0, 528}} {
		s := storetest.Open(t)
		engine := query.New(s)
		commitAll(t, s, slices.Concat(events[:backlog[0]], events[backlog[1]:]))
		expireUpTo(t, s, engine, math.MaxInt64)
		commitAll(t, s, events[backlog[0]:backlog[1]])
		expireToHours(t, s, engine)
		requireSameFigures(t, want, daysOf(t, engine, "increase", "resets", "starts", "integral", "coverage"), name)
	}
}

func TestTheLastValueOfBusyRollupsWithoutACourseDoesNotHold(t *testing.T) {
	s := storetest.Open(t)
	engine := query.New(s)
	commitAll(t, s, fourHoursOf(func(int) string { return "6" })[:240])
	everything := store.Cutoff{Seq: math.MaxUint64, Origin: math.MaxInt64}
	untraced := store.Expiry{Rollups: true, Cutoff: func(string, string) store.Cutoff { return everything }}
	raw := daysOf(t, engine, "integral")
	require.NoError(t, s.Expire(t.Context(), untraced))
	expireToHours(t, s, engine)
	requireSameFigures(t, raw, daysOf(t, engine, "integral"))
}
