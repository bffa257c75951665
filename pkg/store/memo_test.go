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

func openForMemo(t *testing.T) *Store {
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

func TestTheMemoChangesNoAnswerOfANewViewOrAnOldOne(t *testing.T) {
	for seed := range uint64(3) {
		s, random := openForMemo(t), rand.New(rand.NewPCG(seed, 2))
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
				remembering := &View{plain.version, plain.Streams}
				remembering.Remember()
				require.NotNil(t, remembering.memo)
				remembering.lean = random.IntN(2) == 0
				span, direction, blocks := []event.Span{event.Always, someSpan()}[random.IntN(2)], Direction(random.IntN(2) == 0), 1+random.IntN(9)
				require.True(t, slices.Equal(walked(t, plain, span, direction, blocks), walked(t, remembering, span, direction, blocks)), "seed %d", seed)
				remembering.Close()
			}
		}
		for _, view := range views {
			view.Close()
		}
	}
}

func TestTheMemoIsBoundedAndServesOneViewAtATime(t *testing.T) {
	s := openForMemo(t)
	var events []*event.Event
	for device := range 100 {
		events = append(events, plainEvent(device, 1, strings.Repeat("long text ", 20_000)))
	}
	_, err := s.Commit(events)
	require.NoError(t, err)
	first, err := s.View(nil)
	require.NoError(t, err)
	second, err := s.View(nil)
	require.NoError(t, err)
	defer second.Close()
	first.Remember()
	second.Remember()
	require.Nil(t, second.memo)

	require.Len(t, walked(t, first, event.Always, Ascending, 1000), len(events))
	first.Close()
	opened := 0
	for _, element := range first.memo.items {
		if element.Value.(*memoItem).block != nil {
			opened++
		}
	}
	require.Positive(t, opened)
	require.LessOrEqual(t, opened*events[0].Size(), memoBytes)
}

func TestWhatADeleteLeavesIsNotTakenForARememberedSmallBlock(t *testing.T) {
	s, random := openForMemo(t), rand.NewChaCha8([32]byte{})
	s.merging.Lock() // so that the marker stays
	defer s.merging.Unlock()
	remembering := func() *View {
		view, err := s.View(nil)
		require.NoError(t, err)
		view.Remember()
		view.lean = true
		return view
	}
	noise := make([]byte, windowSize)
	_, _ = random.Read(noise) // never fails
	first := plainEvent(0, 1, fmt.Sprintf("%x", noise))
	_, err := s.Commit([]*event.Event{first})
	require.NoError(t, err)
	view := remembering()
	require.NoError(t, view.Each(view.Streams[0], event.Always, func(ref Ref) error {
		require.Less(t, len(ref.body), ref.Size)
		_, err := view.Open(ref)
		return err
	}))
	view.Close()

	_, err = s.Commit([]*event.Event{plainEvent(0, 2, "second")})
	require.NoError(t, err)
	require.NoError(t, s.Update(func(tx *Tx) error { return tx.gather(tx.stream(view.Streams[0].id()), 0) }))
	require.NoError(t, s.Update(func(tx *Tx) error {
		tx.Delete(Deletion{Selection: Events(event.Filter{Span: event.At(2)})})
		return nil
	}))
	view = remembering()
	defer view.Close()
	require.Equal(t, []string{fmt.Sprint(first.Seq, first.ID, first.Readings[0].Value)}, walked(t, view, event.Always, Ascending, 2))
}

func TestTheMemoLetsGoOfWhatCommitsOutdate(t *testing.T) {
	s := openForMemo(t)
	for origin := range int64(20) {
		_, err := s.Commit([]*event.Event{plainEvent(0, origin, "1")})
		require.NoError(t, err)
		view, err := s.View(nil)
		require.NoError(t, err)
		view.Remember()
		require.NotEmpty(t, walked(t, view, event.Always, Descending, 1))
		view.Close()
		require.Len(t, view.memo.items, 2, "the shelf and its newest block")
	}
}

func TestTheMemoForgetsWhatManyChangesHavePassedBy(t *testing.T) {
	s := openForMemo(t)
	_, err := s.Commit([]*event.Event{plainEvent(0, 1, "1"), plainEvent(1, 1, "1")})
	require.NoError(t, err)
	list := func(devices ...string) {
		view, err := s.View(devices)
		require.NoError(t, err)
		defer view.Close()
		view.Remember()
		require.NotEmpty(t, walked(t, view, event.Always, Descending, 2))
	}
	afterChanges := func(each func()) (items int) {
		for range memoChanges + 1 {
			require.NoError(t, s.Update(func(tx *Tx) error { tx.Put("table", "key", nil); return nil }))
			each()
		}
		view, err := s.View(nil)
		require.NoError(t, err)
		defer view.Close()
		return len(view.db.memo.Load().items)
	}
	require.Equal(t, 4, afterChanges(func() { list() }), "two shelves and their blocks")
	require.Equal(t, 2, afterChanges(func() { list("0") }))
	require.Zero(t, afterChanges(func() {}))
}
