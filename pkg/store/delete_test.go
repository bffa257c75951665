package store

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestAStepOfADeleteCostsTheSameHoweverManyDevicesAreLeft(t *testing.T) {
	allocatedByAStep := func(devices int) uint64 {
		p := newPlant(t)
		p.merging.Lock() // keeps the merger out
		defer p.merging.Unlock()
		p.settings.MaxSeries = devices
		var events []*event.Event
		for device := range devices {
			events = append(events, plainEvent(device, 1, "x"))
		}
		_, err := p.Commit(events)
		require.NoError(t, err)
		require.NoError(t, p.Update(func(t *Tx) error {
			t.Delete(Deletion{Selection: Events(event.Filter{Span: event.Always})})
			return nil
		}))
		least := ^uint64(0)
		for range 3 { // LevelDB may allocate meanwhile
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			require.NoError(t, p.Update((*Tx).reclaim))
			runtime.ReadMemStats(&after)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		return least
	}
	require.Less(t, allocatedByAStep(30_000), 3*allocatedByAStep(2000)/2)
}
