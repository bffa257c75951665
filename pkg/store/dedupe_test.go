package store_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// throughFloat does to an origin what core-data 4.0 does to one from the bus.
func throughFloat(t *testing.T, origin int64) int64 {
	rounded, err := strconv.ParseInt(strconv.FormatFloat(float64(origin), 'f', -1, 64), 10, 64)
	require.NoError(t, err)
	return rounded
}

func eventAt(id string, origin int64) *event.Event {
	e := eventOf(id, "r")
	e.Origin, e.Readings[0].Origin = origin, origin
	return e
}

func TestAnEventWithARoundedOriginIsADuplicate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := storetest.Open(t)
	origin := int64(1_790_000_000_000_786_558)
	var seconds []*event.Event
	for i := range 200 {
		origin += []int64{0, 1, 90, 300, 1e9}[random.IntN(5)]
		copies := []*event.Event{eventAt(fmt.Sprint(i), origin), eventAt(fmt.Sprint(i), throughFloat(t, origin))}
		random.Shuffle(2, func(a, b int) { copies[a], copies[b] = copies[b], copies[a] })
		require.Equal(t, []store.Outcome{store.Stored, store.Duplicate}, commit(t, s, copies...), "in one commit")
		require.Equal(t, []store.Outcome{store.Duplicate}, commit(t, s, copies[1]), "in the next")
		seconds = append(seconds, copies[1])
	}
	require.NoError(t, s.Settle())
	require.NotContains(t, commit(t, s, seconds...), store.Stored, "after a merge")

	reused := eventAt("199", origin+1000)
	require.Equal(t, []store.Outcome{store.Stored}, commit(t, s, reused), "an id used again a microsecond later")
}
