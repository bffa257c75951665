package store_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestSweepsGiveEachEventOnceWhileBlocksMerge(t *testing.T) {
	for seed := range storetest.Cases(uint64(4)) {
		random, settings := storetest.NewRandom(seed, 0.2), storetest.Settings(t.TempDir())
		settings.SegmentSize = 32 << 10
		s := storetest.OpenWith(t, settings)
		commit := func() {
			_, err := s.Commit(random.Events(1 + random.IntN(60)))
			require.NoError(t, err)
		}
		viewing := func(devices []string, read func(*store.View) error) {
			view, err := s.View(devices)
			require.NoError(t, err)
			defer view.Close()
			require.NoError(t, read(view))
		}
		for range 30 {
			commit()
		}
		wanted := func(device string) bool { return seed%2 == 0 || device != "oven" }
		var got storetest.Model
		var sweep store.Sweep
		for changes := 0; sweep.Through < s.LastSeq(); {
			limits := store.FollowLimits{Events: 1 + random.IntN(500), Bytes: random.Int64N(100 << 10)}
			viewing(nil, func(v *store.View) error { return sweep.Plan(v, limits, 1+random.IntN(8), wanted) })
			for !sweep.Done() {
				if changes++; changes < 20 {
					commit()
					require.NoError(t, s.Settle())
				}
				viewing(sweep.Next(), func(v *store.View) error {
					return sweep.Step(v, func(e *event.Event) {
						require.True(t, sweep.After < e.Seq && e.Seq <= sweep.Through)
						kept := *e
						kept.Readings = slices.Clone(e.Readings)
						got = append(got, &kept)
					})
				})
			}
		}
		want, err := storetest.ReadAll(s, store.FollowLimits{Events: 1000, Bytes: 1 << 20})
		require.NoError(t, err)
		slices.SortFunc(got, func(a, b *event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
		require.Equal(t, slices.DeleteFunc(want, func(e *event.Event) bool { return !wanted(e.Device) }), got, "seed %d", seed)
	}
}

func TestASweepTakesAWideDeviceAFewStreamsAtATime(t *testing.T) {
	const resources, rounds = 100, 50
	s := storetest.OpenWith(t, storetest.Settings(t.TempDir()))
	var events []*event.Event
	for n := range int64(resources * rounds) {
		name := fmt.Sprint("r", n%resources)
		events = append(events, &event.Event{ID: fmt.Sprint(n), Device: "plc", Source: name, Origin: 1 + n,
			Readings: []event.Reading{{Origin: 1 + n, Resource: name, Type: "Int8", Value: "1"}}})
	}
	_, err := s.Commit(events)
	require.NoError(t, err)
	view, err := s.View(nil)
	require.NoError(t, err)
	defer view.Close()

	var sweep store.Sweep
	require.NoError(t, sweep.Plan(view, store.FollowLimits{Events: 1 << 20, Bytes: 64 << 10}, 64, func(string) bool { return true }))
	require.Equal(t, view.LastSeq(), sweep.Through, "one sweep opens each block once")
	newest := map[string]int64{}
	total := 0
	for !sweep.Done() {
		before := total
		require.Equal(t, []string{"plc"}, sweep.Next())
		require.NoError(t, sweep.Step(view, func(e *event.Event) {
			require.Greater(t, e.Origin, newest[e.Source])
			newest[e.Source] = e.Origin
			total++
		}))
		require.LessOrEqual(t, total-before, len(events)/10)
	}
	require.Equal(t, len(events), total)
}
