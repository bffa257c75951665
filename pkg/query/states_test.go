package query_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestStatesAreExactUntilAPartIsCrowded(t *testing.T) {
	const readings, run = 3000, 17
	s := storetest.Open(t)
	commitSteady(t, s, "line", 0, time.Second, readings, func(i int) int { return i / run % 3 })
	var all []query.State
	for i := 0; i < readings; i += run {
		all = append(all, query.State{Start: int64(i) * 1e9, Value: strconv.Itoa(i / run % 3)})
	}
	states := func(span event.Span, parts int) ([]query.State, bool) {
		got, sampled, err := query.New(s).States(t.Context(), event.Filter{Devices: []string{"line"}, Span: span}, parts)
		require.NoError(t, err)
		return got, sampled
	}

	whole := event.Span{Start: 0, End: readings * 1e9}
	for _, parts := range []int{100, 333, 2000} {
		got, sampled := states(whole, parts)
		require.Equal(t, all, got, parts)
		require.False(t, sampled, parts)
	}
	for _, span := range []event.Span{whole, event.Always} {
		for _, parts := range []int{1, 2, 20} {
			got, sampled := states(span, parts)
			require.True(t, sampled)
			require.NotEmpty(t, got)
			require.LessOrEqual(t, len(got), 4*parts)
			for _, state := range got {
				require.Equal(t, strconv.FormatInt(state.Start/1e9/run%3, 10), state.Value)
			}
		}
	}
	got, _ := states(whole, 20)
	require.Greater(t, got[len(got)-1].Start, whole.End*18/20, "the samples reach the end")
}
