package wire_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestRecycledEventsOutliveTheirMessages(t *testing.T) {
	r := storetest.NewRandom(1, 0.2)
	var recycler wire.Recycler
	for range 3 {
		var want, got []*event.Event
		for _, e := range append(r.Events(400), pumpWith(300), pumpWith(1000)) {
			message := wire.AppendRequest(nil, e)
			if r.IntN(2) == 0 {
				message = wire.AppendEnvelope(nil, "c", message)
			}
			plain, err := wire.Decode([]byte(string(message)))
			require.NoError(t, err)
			recycled, err := recycler.Decode(message)
			require.NoError(t, err)
			clear(message)
			want, got = append(want, plain), append(got, recycled)
		}
		require.Equal(t, want, got)
		recycler.Reclaim()
	}
}

func TestRefusedMessagesDoNotSwellARecycler(t *testing.T) {
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var recycler wire.Recycler
	cutShort, before := []byte(`{"deviceName":"d","readings":[`+strings.Repeat("{},", 256)), live()
	for range 1000 {
		_, err := recycler.Decode(cutShort)
		require.Error(t, err)
	}
	require.Less(t, live()-before, int64(8<<20))
	runtime.KeepAlive(&recycler)
}
