package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

func openSmall(t *testing.T) *Store {
	s, err := Open(Settings{Dir: t.TempDir(), KeepReadingIDs: true, MaxSeries: 1e6, SegmentSize: 8 << 10, DeadLetterSize: 1, MinFreeSpace: 1}, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func plainEvent(device int, origin int64, value string) *event.Event {
	return &event.Event{
		ID: fmt.Sprint(origin, value[0]), Device: strconv.Itoa(device), Origin: origin,
		Readings: []event.Reading{{Origin: origin, Resource: "r", Type: "String", Value: value}},
	}
}

// walked describes the events in the first blocks of a walk.
func walked(t *testing.T, view *View, span event.Span, direction Direction, blocks int) (found []string) {
	walk := view.Walk(view.Streams, Events(event.Filter{Span: span}), direction)
	for range blocks {
		ref, _, ok, err := walk.Next(End)
		require.NoError(t, err)
		if !ok {
			break
		}
		events, err := view.decode(ref, block.Parts{})
		require.NoError(t, err)
		for _, e := range events {
			found = append(found, fmt.Sprint(e.Seq, e.ID, e.Readings[0].Value))
		}
	}
	return found
}

func TestTheCacheChangesNoAnswerOfANewViewOrAnOldOne(t *testing.T) {
	for seed := range uint64(3) {
		s, random := openSmall(t), rand.New(rand.NewPCG(seed, 2))
		var now int64
		someSpan := func() event.Span {
			start := random.Int64N(now + 1)
			return event.Span{Start: start, End: start + random.Int64N(now+1)}
		}
		var views []*View
		for range 120 {
			switch random.IntN(12) {
			case 0:
				require.NoError(t, s.mergeAll(everything))
			case 1:
				span := someSpan()
				span.End = span.Start + 20
				require.NoError(t, s.Update(func(tx *Tx) error {
					tx.Delete(Deletion{Selection: Events(event.Filter{Span: span})})
					return nil
				}))
			default:
				var events []*event.Event
				for range 1 + random.IntN(2)*random.IntN(300) {
					now++
					events = append(events, plainEvent(random.IntN(2), now-random.Int64N(2)*random.Int64N(40), strconv.Itoa(random.Int())))
				}
				_, err := s.Commit(events)
				require.NoError(t, err)
			}
			view, err := s.View(nil)
			require.NoError(t, err)
			if views = append(views, view); len(views) > 3 {
				views[0].Close()
				views = views[1:]
			}
			for range 6 {
				plain := views[random.IntN(len(views))]
				plain.users.Add(1)
				caching := new(*plain)
				caching.UseCache()
				span, direction, blocks := []event.Span{event.Always, someSpan()}[random.IntN(2)], Direction(random.IntN(2) == 0), 1+random.IntN(9)
				require.True(t, slices.Equal(walked(t, plain, span, direction, blocks), walked(t, caching, span, direction, blocks)), "seed %d", seed)
				caching.Close()
			}
		}
		for _, view := range views {
			view.Close()
		}
	}
}

func TestTheCacheIsBoundedAndServesViewsAtOnce(t *testing.T) {
	s := openSmall(t)
	var events []*event.Event
	for device := range 100 {
		events = append(events, plainEvent(device, 1, strings.Repeat("long text ", 20_000)))
	}
	_, err := s.Commit(events)
	require.NoError(t, err)
	require.NoError(t, s.mergeAll(everything))
	var views [2]*View
	for i := range views {
		views[i], err = s.View(nil)
		require.NoError(t, err)
		defer views[i].Close()
		views[i].UseCache()
	}
	require.Len(t, walked(t, views[0], event.Always, Ascending, 1000), len(events))
	require.InDelta(t, cacheBytes-largestCached/2, views[0].cache.bytes, largestCached/2)

	require.Len(t, walked(t, views[0], event.Always, Descending, 3), 3)
	require.Len(t, walked(t, views[1], event.Always, Descending, 3), 3)
	require.Zero(t, *views[1].lastPage, "the second view has read no page")
}
