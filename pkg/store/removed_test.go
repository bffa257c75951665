package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestTheStoreRemembersWhatWasDeleted(t *testing.T) {
	s := storetest.Open(t)
	const origin = 1_700_000_000_000_786_558
	hour := int64(time.Hour)
	ahead := time.Now().UnixNano() + hour
	left := func(e *event.Event, sent, missedAfter int64) int {
		removed, err := s.Removed()
		require.NoError(t, err)
		removed.Strike(e, sent, missedAfter)
		return len(e.Readings)
	}
	commit(t, s, eventAt("a", origin), eventAt("ahead", ahead))

	require.NoError(t, s.DeleteEvent(t.Context(), "a"))
	require.Zero(t, left(eventAt("a", throughFloat(t, origin)), origin, 0))
	require.Equal(t, 1, left(eventAt("b", origin), origin, 0), "another event of that origin")

	filter := event.Filter{Devices: []string{"d"}, Resources: []string{"x"}, Span: event.Always}
	require.NoError(t, s.DeleteReadings(filter))
	require.Equal(t, 1, left(eventOf("c", "x", "y"), origin, 1), "one of two resources")

	require.NoError(t, s.Delete(store.Deletion{Selection: store.Events(filter)}))
	now := time.Now().UnixNano()
	require.Zero(t, left(eventAt("missed", origin+hour), origin+hour, origin), "missed, and sent before the delete")
	require.Zero(t, left(eventAt("ahead", ahead), ahead, 0), "held, with a clock that is ahead")
	require.Equal(t, 1, left(eventAt("later", now+1e9), now+1e9, now), "sent after the delete")
	other := eventAt("b", origin)
	other.Device = "other"
	require.Equal(t, 1, left(other, origin, 0))
}

func TestTheStoreRemembersWhatHasExpired(t *testing.T) {
	for _, rollups := range []bool{false, true} {
		s := storetest.Open(t)
		const origin = 1_700_000_000_000_786_558
		commit(t, s, eventAt("old", origin), eventAt("new", origin+1e9))
		cutoff := func(_, _ string) store.Cutoff { return store.Cutoff{Seq: 2, Origin: origin} }
		require.NoError(t, s.Expire(t.Context(), store.Expiry{Cutoff: cutoff, Rollups: rollups}))
		removed, err := s.Removed()
		require.NoError(t, err)
		require.True(t, removed.MayHaveExpired(throughFloat(t, origin)))
		require.False(t, removed.MayHaveExpired(origin+1e9))
	}
}
