package query_test

import (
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

func TestRollupsStandForExpiredReadings(t *testing.T) {
	const start, hour = 1_700_002_800e9, int64(time.Hour)
	s := storetest.Open(t)
	commitSteady(t, s, "meter", start, 10*time.Second, 6*360, func(i int) int { return i % 500 * 3 })
	commitSteady(t, s, "retired", start, 10*time.Second, 360, func(i int) int { return i })
	engine := query.New(s)
	q := query.Aggregation{
		Filter: event.Filter{Span: event.Always}, Interval: query.Every(time.Hour, 0, nil),
		Functions: functions(t, "count", "min", "max", "sum", "first", "last", "increase", "integral", "twavg", "p50"),
	}
	answer := func() (rows [][]float64, widths []time.Duration) {
		require.NoError(t, engine.Aggregate(t.Context(), q, func(g *query.Group) error {
			for i := range g.Buckets {
				var row []float64
				for _, f := range q.Functions {
					if n, ok := f.Of(&g.Buckets[i]); ok {
						row = append(row, n.Float64())
					}
				}
				rows = append(rows, row)
			}
			widths = append(widths, g.RollupWidth)
			return nil
		}))
		return rows, widths
	}
	raw, widths := answer()
	require.Equal(t, []time.Duration{0, 0}, widths)
	requireSame := func(width time.Duration) {
		rolled, widths := answer()
		require.Equal(t, []time.Duration{width, width}, widths)
		require.Len(t, rolled, len(raw))
		for i, want := range raw {
			if i < 4 || i == 6 {
				want = want[:len(want)-1] // rollups have no percentiles
			}
			require.Len(t, rolled[i], len(want))
			require.InDeltaSlice(t, want, rolled[i], 1e-6)
		}
	}

	require.NoError(t, s.Expire(t.Context(), store.Expiry{Rollups: true, Cutoff: func(string, string) store.Cutoff {
		return store.Cutoff{Seq: math.MaxUint64, Origin: start + 3*hour + hour/2}
	}}))
	requireSame(time.Minute)
	_, err := s.ExpireRollups(t.Context(), rollup.Minutes, store.Cutoff{Seq: math.MaxUint64, Origin: math.MaxInt64})
	require.NoError(t, err)
	requireSame(time.Hour)

	listed, err := engine.Series(t.Context(), everything)
	require.NoError(t, err)
	require.Equal(t, query.Series{Device: "retired", RolledUp: 360, Series: store.Series{
		Resource: "n", Type: "Int64", Span: event.Span{Start: start, End: start + hour - 10e9},
	}}, listed.Items[1].Series)
}
