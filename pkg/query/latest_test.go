package query_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var everything = query.Listing{Filter: event.Filter{Span: event.Always}, Limit: 1000}

// requireLatest checks Latest against the rows that f selects, in order. f must end before now.
func requireLatest(t *testing.T, engine *query.Engine, f event.Filter, rows []query.Row) {
	want := map[[2]string]event.Reading{}
	for _, row := range rows {
		if f.Has(row.Reading.Origin) {
			want[[2]string{row.Event.Device, row.Reading.Resource}] = *row.Reading
		}
	}
	got, err := engine.Latest(t.Context(), query.Listing{Filter: f, Limit: 1000})
	require.NoError(t, err)
	require.Len(t, got.Items, len(want))
	for _, row := range got.Items {
		require.Equal(t, want[[2]string{row.Event.Device, row.Reading.Resource}], *row.Reading)
	}
}

func TestLatestAfterAClockStep(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for name, c := range map[string]struct {
		arrivals []time.Duration // from now
		want     int
	}{
		"ten years ahead and back":    {[]time.Duration{-time.Minute, 10 * year, -time.Second}, 2},
		"then a late reading":         {[]time.Duration{10 * year, -time.Second, -time.Hour}, 1},
		"an hour ahead, then less so": {[]time.Duration{-time.Minute, time.Hour, time.Minute}, 2},
		"always ahead":                {[]time.Duration{2 * time.Hour, 2*time.Hour + time.Second}, 1},
		"late, with no step":          {[]time.Duration{-time.Second, -time.Hour}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s, now := storetest.Open(t), time.Now()
			for i, shift := range c.arrivals {
				commitSteady(t, s, "d", now.Add(shift).UnixNano(), 0, 1, func(int) int { return i })
			}
			for range 2 {
				got, err := query.New(s).Latest(t.Context(), everything)
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(c.want), got.Items[0].Reading.Value)
				require.NoError(t, s.Settle())
			}
		})
	}
}

func TestDevicesAreJudgedByTheirOwnInterval(t *testing.T) {
	s, now := storetest.Open(t), time.Now()
	report := func(device string, every, silent time.Duration, n int) {
		commitSteady(t, s, device, now.Add(-silent-time.Duration(n-1)*every).UnixNano(), every, n, func(int) int { return 1 })
	}
	report("hourly", time.Hour, 2*time.Hour, 30)
	report("hourly, overdue", time.Hour, 4*time.Hour, 30)
	report("quick, overdue", time.Second, 10*time.Minute, 30)
	report("new", 0, time.Minute, 1)
	report("never set", time.Second, time.Duration(now.UnixNano())-time.Hour, 3)
	report("once ahead", 0, -24*time.Hour, 1)
	report("once ahead", time.Second, 10*time.Minute, 30)
	report("after an outage", time.Second, 24*time.Hour, 30)
	report("after an outage", time.Second, 10*time.Minute, 3)
	for i := range 3 {
		report("in bursts", time.Millisecond, time.Duration(i+1)*time.Hour, 3)
	}
	engine := query.New(s)
	online := func() (names []string) {
		got, err := engine.Devices(t.Context(), everything, new(true))
		require.NoError(t, err)
		for _, d := range got.Items {
			names = append(names, d.Name)
		}
		return names
	}
	require.Equal(t, []string{"hourly", "in bursts", "never set", "new"}, online())
	report("hourly, overdue", 0, 0, 1)
	require.True(t, slices.Contains(online(), "hourly, overdue"))
}
