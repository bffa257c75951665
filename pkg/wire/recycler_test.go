package wire_test

import (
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
