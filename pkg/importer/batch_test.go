package importer

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestBatchesHoldFewDevicesInOrderAndKeepAnOriginTogether(t *testing.T) {
	const devices, rounds, repeats = 2000, 12, 2
	type place struct {
		device string
		origin int64
	}
	batchOf, newest := map[place]int{}, map[string]int64{}
	batches, total := 0, 0
	b := batcher{devices: map[string]int{}, send: func(lines []byte) error {
		events, excerpts, err := decodeBatch(bytes.Clone(lines))
		require.NoError(t, err)
		require.NotContains(t, excerpts, false)
		batches, total = batches+1, total+len(events)
		inBatch := map[string]bool{}
		for _, e := range events {
			require.GreaterOrEqual(t, e.Origin, newest[e.Device])
			require.Contains(t, []int{0, batches}, batchOf[place{e.Device, e.Origin}])
			newest[e.Device], batchOf[place{e.Device, e.Origin}], inBatch[e.Device] = e.Origin, batches, true
		}
		require.Less(t, len(inBatch), devices*3/4)
		return nil
	}}
	for n := range devices * rounds * repeats {
		origin := int64(1 + n/(devices*repeats))
		require.NoError(t, b.add(&event.Event{ID: fmt.Sprint(n), Device: fmt.Sprint("d", n%devices), Origin: origin,
			Readings: []event.Reading{{Origin: origin, Resource: "r", Type: "Int8", Value: "1"}}}, true, false))
	}
	require.NoError(t, b.flush())
	require.Equal(t, devices*rounds*repeats, total)
	require.Greater(t, batches, 5)
}
