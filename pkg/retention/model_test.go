package retention_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// model is retention done the plain way, a reading at a time.
type model struct {
	raw      storetest.Model
	arrived  map[uint64]time.Time
	rollups  totals
	tier     rollup.Tier
	archive  map[uint64]*event.Event
	readings int64
}

var modelOverrides = map[string]retention.Override{
	"long":     {Device: "oven*", MaxAge: time.Hour},
	"short":    {Device: "oven-*", Resource: "t*", MaxAge: 5 * time.Minute},
	"for ever": {Resource: "count"},
}

func modelAge(device, resource string) time.Duration {
	switch {
	case resource == "count":
		return math.MaxInt64
	case device == "oven-2" && resource[0] == 't':
		return 5 * time.Minute
	case device != "炉温":
		return time.Hour
	}
	return 20 * time.Minute
}

func (m *model) expire(now time.Time) {
	var left storetest.Model
	for _, e := range m.raw {
		kept, gone := *e, *e
		kept.Readings, gone.Readings = nil, nil
		for _, r := range e.Readings {
			origin := time.Unix(0, r.Origin)
			if 1e9 < r.Origin && r.Origin < 2e9 {
				origin = time.Unix(r.Origin, 0)
			}
			if age := modelAge(e.Device, r.Resource); age < year && now.Sub(m.arrived[e.Seq]) >= age && now.Sub(origin) >= age {
				gone.Readings = append(gone.Readings, r)
			} else {
				kept.Readings = append(kept.Readings, r)
			}
		}
		if gone.Readings != nil && m.archive[e.Seq] == nil {
			m.archive[e.Seq] = e
		}
		m.rollups.add(storetest.Model{&gone}, m.tier)
		if m.readings += int64(len(gone.Readings)); kept.Readings != nil {
			left = append(left, &kept)
		}
	}
	m.raw = left
}

func (m *model) delete(f event.Filter) {
	m.raw.Delete(store.Deletion{Selection: store.Readings(f)})
	maps.DeleteFunc(m.rollups, func(name bucketName, s event.Summary) bool {
		origins := event.Span{Start: s.FirstAt, End: s.LastAt}
		if s.Count == 0 {
			origins = event.Span{Start: name.start * 1e9, End: name.start*1e9 + m.tier.Width() - 1}
		}
		return f.HasDevice(name.device) && f.HasResource(name.resource) && (f.Span == event.Always || f.Overlaps(origins))
	})
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

func TestAgesRollupsAndTheArchiveAgreeWithAPlainModel(t *testing.T) {
	for seed := range storetest.Cases(uint64(8)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := storetest.NewRandom(seed, []float64{0, 0.003, 0.1, 0.02}[seed%4])
			m := model{arrived: map[uint64]time.Time{}, rollups: totals{}, archive: map[uint64]*event.Event{}}
			settings := retention.Settings{MaxAge: 20 * time.Minute, Overrides: modelOverrides, ArchiveDir: t.TempDir(), Rollups: retention.Rollups{Enabled: true}}
			if seed >= 4 {
				settings.Rollups.MinuteAge, m.tier = 30*time.Minute, rollup.Hours
			}
			g := newGateway(t, settings, func(g *gateway) { g.storeSettings.SegmentSize = storetest.Pick[int64](r, 20<<10, 64<<20) })
			var removed int64
			for range 30 {
				switch r.IntN(10) {
				case 0:
					removed += g.Status().ByAge.Readings
					g.restart()
				case 1:
					require.NoError(t, g.store.Settle())
				case 2:
					f := r.Filter()
					if m.tier == rollup.Hours || len(f.Devices) == 0 { // the model does not know which minutes are hours by now
						f.Devices, f.Resources, f.Span = storetest.Devices[:1], storetest.Resources[1:3], event.Always
					}
					m.delete(f)
					// The marker alone, so that the next reads may meet it.
					require.NoError(t, g.store.Update(func(tx *store.Tx) error { tx.Delete(store.Deletion{Selection: store.Readings(f)}); return nil }))
					requireTotals(t, m.rollups, g.rollups([]rollup.Tier{rollup.Minutes, rollup.Hours}[:m.tier+1]...), false)
				default:
					events := r.Events(storetest.Pick(r, 1, 30, 700))
					m.raw.Add(events, g.commit(events...))
					for _, e := range events {
						m.arrived[e.Seq] = g.wall.Add(time.Unix(0, r.Now).Sub(g.wall))
					}
				}
				g.run(time.Unix(0, r.Now).Sub(g.wall))
				r.Now += storetest.Pick[int64](r, 1, 200, 900) * 1e9
				g.run(time.Unix(0, r.Now).Sub(g.wall))
				m.expire(g.wall)
				require.Equal(t, m.readings, removed+g.Status().ByAge.Readings)
			}
			require.Equal(t, linesOf(m.raw), linesOf(g.raw()))
			require.NotEmpty(t, m.rollups)
			requireTotals(t, m.rollups, g.rollups([]rollup.Tier{rollup.Minutes, rollup.Hours}[:m.tier+1]...), false)
			require.Equal(t, m.tier == rollup.Hours, len(g.rollups(rollup.Hours)) > 0)
			require.Equal(t, sorted(linesOf(slices.Collect(maps.Values(m.archive)))), sorted(archived(t, settings.ArchiveDir)))
		})
	}
}

func TestAnImportedArchiveIsNeverCountedTwice(t *testing.T) {
	for seed := range storetest.Cases(uint64(4)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := storetest.NewRandom(seed, 0.02)
			g := newGateway(t, retention.Settings{MaxAge: day, Rollups: retention.Rollups{Enabled: true, MinuteAge: 10 * day}})
			events := r.Events(4000)
			g.commit(events...)
			want := totals{}.add(events, rollup.Hours)
			g.step()
			for round := range 4 {
				g.run([]time.Duration{2 * day, 20 * day}[round%2])
				require.Less(t, len(g.raw()), 100) // those stamped with the end of time
				requireTotals(t, want, g.everything(), false)
				for range 3 { // in parts that overlap
					from := r.IntN(len(events))
					var again []*event.Event
					for _, e := range events[from:min(from+r.IntN(2500), len(events))] {
						again = append(again, new(*e))
					}
					held := slices.Repeat([]event.Provenance{{Held: true}}, len(again))
					_, err := g.store.CommitWith(again, held, func(*store.Tx, []store.Outcome) error { return nil })
					require.NoError(t, err)
					requireTotals(t, want, g.everything(), false)
				}
				g.step()
			}
		})
	}
}
