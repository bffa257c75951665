package store

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestHolesCoverWhatWentAndKeepStraysApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	gone := []event.Span{event.At(math.MaxInt64), event.At(math.MinInt64), event.At(1e12)}
	for range 500 {
		start := random.Int64N(1e6)
		gone = append(gone, event.Span{Start: start, End: start + random.Int64N(100)})
	}
	var holes Holes
	for _, span := range gone {
		holes = holes.with(span)
	}
	require.Len(t, holes, mostHoles)
	for _, span := range gone {
		require.True(t, holes.Overlaps(event.At(span.Start)) && holes.Overlaps(event.At(span.End)), span)
	}
	require.False(t, holes.Overlaps(event.Span{Start: 2e6, End: 1e12 - 1}))
	require.False(t, holes.Overlaps(event.Span{Start: math.MinInt64 + 1, End: -1}))
}

func TestDeletingADeviceForgetsItsHoles(t *testing.T) {
	p := newPlant(t)
	p.send(10)
	require.NoError(t, p.expireAll(false))
	withHoles := func() (keys []string) {
		require.NoError(t, p.Settle())
		view, err := p.Tables()
		require.NoError(t, err)
		defer view.Close()
		require.NoError(t, view.Scan(holesTable, "", func(key string, _ []byte) bool {
			keys = append(keys, key)
			return true
		}))
		return keys
	}
	require.NoError(t, p.DeleteReadings(event.Filter{Span: event.Span{End: 5e9}}))
	require.NoError(t, p.DeleteReadings(event.Filter{Resources: []string{"other"}, Span: event.Always}))
	require.NoError(t, p.DeleteReadings(event.Filter{Devices: []string{"1"}, Span: event.Always}))
	require.Equal(t, []string{holesKey("0", "r"), holesKey("2", "r")}, withHoles())
	require.NoError(t, p.Delete(Deletion{Selection: Events(event.Filter{Span: event.Always})}))
	require.Empty(t, withHoles())
}

func TestRestoringAllThatExpiredLeavesNoHoles(t *testing.T) {
	p := newPlant(t)
	numbered := func(i int64) []*event.Event {
		return []*event.Event{{ID: "e", Device: "d", Origin: i, Readings: []event.Reading{{Origin: i, Resource: "r", Type: "Int64", Value: "1"}}}}
	}
	for i := range int64(3) {
		_, err := p.Commit(numbered(i))
		require.NoError(t, err)
	}
	require.NoError(t, p.expireAll(false))
	for i := range int64(3) {
		view, err := p.Tables()
		require.NoError(t, err)
		holes, err := view.Holes("d", "r")
		view.Close()
		require.NoError(t, err)
		require.NotEmpty(t, holes)
		_, err = p.CommitWith(numbered(i), []event.Provenance{{Held: true}}, func(*Tx, []Outcome) error { return nil })
		require.NoError(t, err)
	}
	view, err := p.Tables()
	require.NoError(t, err)
	defer view.Close()
	holes, err := view.Holes("d", "r")
	require.NoError(t, err)
	require.Empty(t, holes)
}
