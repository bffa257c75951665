package store_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestAFrozenOriginDoesNotMakeACommitDecodeTheWholeStream(t *testing.T) {
	const held = 40_000
	s, p := storetest.Open(t), newPoller(1, 1)
	frozen := func(count int) []*event.Event {
		events := p.poll(count)
		for _, e := range events {
			e.Origin, e.Readings[0].Origin = 1, 1
		}
		return events
	}
	events := frozen(held)
	events[5].ID = "no UUID"
	commit(t, s, events...)
	require.NoError(t, s.Settle())

	least := ^uint64(0)
	for range 5 { // LevelDB may allocate meanwhile
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.Equal(t, []store.Outcome{store.Stored}, commit(t, s, frozen(1)...))
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	require.Less(t, least, uint64(held*8), "far less than the ids take")

	require.NotContains(t, commit(t, s, events[5], events[6], events[held/2], events[held-1]), store.Stored)
	require.NotContains(t, commit(t, s, events[:3000]...), store.Stored)
}
