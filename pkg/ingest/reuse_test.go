package ingest_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

// The bus overwrites a lent payload at once, and the queue uses its own copies and the readings' memory again.
func TestNobodySeesMemoryThatIsUsedAgain(t *testing.T) {
	const count, rejected, panicking = 3000, 700, 1500
	settings := patient()
	settings.GroupSize, settings.QueueSize = 100<<10, 300<<10
	f := newFixture(t, settings, nil)
	var items []*pipeline.Item
	var ruled, judged []event.Event
	keep := func(e *event.Event) event.Event {
		return event.Event{ID: e.ID, Device: e.Device, Profile: e.Profile, Source: e.Source, Origin: e.Origin, Readings: slices.Clone(e.Readings)}
	}
	f.pipeline.SetRules(func(item *pipeline.Item) {
		items, ruled = append(items, item), append(ruled, keep(item.Event))
		switch item.Event.ID {
		case pump(rejected).ID:
			item.Reject(errors.New("unwanted"))
		case pump(panicking).ID:
			panic("a fault in a rule")
		}
	})
	f.onCommit(func(e *event.Event) { judged = append(judged, keep(e)) })
	f.Start()

	lent := make([]byte, 4<<10)
	for n := range count {
		m := atQoS0(n)
		m.Payload, m.Lent = lent[:copy(lent, m.Payload)], true
		f.Receive(m)
		clear(lent)
	}
	f.Close()

	require.EqualValues(t, count-2, f.Counters().Stored)
	require.Len(t, judged, count-2)
	for _, e := range slices.Concat(ruled, judged) {
		require.Equal(t, *pump(int(e.Origin - pump(0).Origin)), e)
	}
	for _, item := range items {
		require.Nil(t, item.Payload)
		require.True(t, item.Event == nil || item.Event.Readings == nil)
	}
	var letters []string
	for _, letter := range f.letters() {
		letters = append(letters, string(letter.Payload))
	}
	require.ElementsMatch(t, []string{string(atQoS0(rejected).Payload), string(atQoS0(panicking).Payload)}, letters)
}
