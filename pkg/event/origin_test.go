package event_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestOriginsUpToAgreesWithLikelyTime(t *testing.T) {
	edges := []int64{-5, 0}
	for power := int64(1e8); power < 1e18; power *= 10 {
		for _, edge := range []int64{10 * power, 18 * power} {
			edges = append(edges, edge-1, edge, edge+1)
		}
	}
	for _, cutoff := range edges {
		spans := event.OriginsUpTo(cutoff)
		for _, origin := range edges {
			selected := slices.ContainsFunc(spans, func(s event.Span) bool { return s.Has(origin) })
			require.Equal(t, event.LikelyTime(origin) <= cutoff, selected, "origin %d, cutoff %d", origin, cutoff)
		}
	}
}
