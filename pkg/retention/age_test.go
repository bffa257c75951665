package retention_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestAWrongClockSetsOffNoPurge(t *testing.T) {
	steps := map[string]time.Duration{
		"to 1970": -1_700_000_000 * time.Second, "back an hour": -time.Hour, "a month ahead": 31 * day, "ten years ahead": 10 * year,
	}
	for name, jump := range steps {
		for _, how := range []string{"while running", "while off", "in a power cut"} {
			t.Run(name+" "+how, func(t *testing.T) {
				g := newGateway(t, retention.Settings{MaxAge: 30 * day})
				step := func(jump time.Duration) {
					if how == "while off" {
						require.NoError(t, g.Close())
					}
					if g.wall = g.wall.Add(jump); how != "while running" {
						g.boot()
					}
					g.step()
				}
				g.run(time.Hour)
				g.send("before")
				step(jump)
				g.runInSteps(2*day, time.Hour)
				g.send("during")
				step(-jump)
				g.run(time.Hour)
				g.send("after")
				g.runInSteps(20*day, 6*time.Hour)
				require.Equal(t, []string{"before", "during", "after"}, g.devices())
				g.runInSteps(13*day, 6*time.Hour)
				require.NotContains(t, g.devices(), "before")
				require.NotContains(t, g.devices(), "after")
			})
		}
	}
}

func TestAGatewayThatIsOftenOffStillPurges(t *testing.T) {
	for name, c := range map[string]struct {
		on, off     time.Duration
		sends       bool
		bootsIn1970 bool
		cycles      int
	}{
		"eight hours a day":      {on: 8 * time.Hour, off: 16 * time.Hour, sends: true, cycles: 4},
		"and with nothing new":   {on: 8 * time.Hour, off: 16 * time.Hour, cycles: 4},
		"and with no battery":    {on: 8 * time.Hour, off: 16 * time.Hour, sends: true, bootsIn1970: true, cycles: 4},
		"five minutes at a time": {on: 5 * time.Minute, off: 55 * time.Minute, sends: true, cycles: 250},
		"two years at a time":    {on: 8 * time.Hour, off: 2 * year, sends: true, cycles: 8},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, retention.Settings{MaxAge: 2 * day}, onMemory)
			g.send("first")
			start := g.wall
			for range c.cycles {
				right := g.wall
				if c.bootsIn1970 {
					g.wall = time.Unix(0, 0)
				}
				g.boot()
				g.step()
				g.wall = right
				g.run(time.Second)
				for range 16 {
					if g.run(c.on / 16); c.sends {
						g.send("later")
					}
				}
				if g.wall.Sub(start) < 2*day {
					require.Contains(t, g.devices(), "first")
				}
				g.wall = g.wall.Add(c.off)
			}
			require.NotContains(t, g.devices(), "first")
		})
	}
}

func TestWhatArrivesAfterAPowerOffDoesNotPayForIt(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxAge: 10 * day})
	g.send("old")
	g.wall = g.wall.Add(100 * day)
	g.boot()
	g.commit(g.event("imported", 1e18, "t"))
	g.step()
	require.InDelta(t, (100 * day).Seconds(), g.Status().ClockBehindSeconds, 1)
	g.runInSteps(9*day, 6*time.Hour)
	require.Equal(t, []string{"imported"}, g.devices())
	g.runInSteps(20*day, 6*time.Hour)
	require.Empty(t, g.devices())
}

func TestBothOriginAndArrivalMustBeOld(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxAge: 10 * day})
	soon := g.wall.Add(5 * day)
	g.commit(g.event("now", g.wall.UnixNano(), "t"), g.event("1970", 0, "t"), g.event("seconds", g.wall.Unix(), "t"),
		g.event("ahead", soon.UnixNano(), "t"), g.event("seconds ahead", soon.Unix(), "t"), g.event("milliseconds ahead", soon.UnixMilli(), "t"),
		g.event("2262", math.MaxInt64, "t"))
	g.step()
	g.run(9 * day)
	require.Len(t, g.devices(), 7)
	g.run(2 * day)
	require.Equal(t, []string{"ahead", "seconds ahead", "milliseconds ahead", "2262"}, g.devices())
	g.run(5 * day)
	require.Equal(t, []string{"2262"}, g.devices())
}

func TestAgesAreKnownWhenRetentionIsSwitchedOn(t *testing.T) {
	g := newGateway(t, retention.Settings{}, onMemory)
	for range 3000 {
		g.send("d")
		g.pass(time.Hour)
	}
	g.step()
	require.False(t, g.Status().Enabled)
	require.Len(t, g.raw(), 3000)
	g.settings.MaxAge = 2000 * time.Hour
	g.Update(g.settings)
	g.step()
	require.GreaterOrEqual(t, len(g.raw()), 1999)
	require.LessOrEqual(t, len(g.raw()), 2000+2000/64)
}

func TestAnIdleKeeperWritesNothing(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxAge: day, MaxSize: 16 << 20, ArchiveDir: t.TempDir(), Rollups: retention.Rollups{Enabled: true, MinuteAge: year}})
	g.send("old")
	g.commit(g.event("ahead", g.wall.Add(year).UnixNano(), "t"))
	g.step()
	g.run(2 * day)
	g.send("new")
	require.NoError(t, g.store.Settle())
	before := g.store.Stats().BytesWritten
	g.runInSteps(23*time.Hour, time.Minute)
	require.Equal(t, before, g.store.Stats().BytesWritten)
}

type followers struct {
	unsent uint64
	taken  []uint64
}

func (f *followers) Unsent() uint64       { return f.unsent }
func (f *followers) Taken(through uint64) { f.taken = append(f.taken, through) }

func TestAgeWaitsForForwarders(t *testing.T) {
	f := &followers{unsent: 2}
	g := newGateway(t, retention.Settings{MaxAge: day}, func(g *gateway) { g.followers = f })
	g.send("sent")
	g.send("unsent")
	g.run(2 * day)
	require.Equal(t, []string{"unsent"}, g.devices())
	require.True(t, g.Status().WaitingForForwarders)
	f.unsent = 3
	g.run(time.Minute)
	require.Empty(t, g.devices())
	require.False(t, g.Status().WaitingForForwarders)
	require.Empty(t, f.taken)
}

func TestRollupsGoFromMinutesToHoursToNothing(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxAge: day, Rollups: retention.Rollups{Enabled: true, MinuteAge: 10 * day, HourAge: 100 * day}})
	var events storetest.Model
	send := func(count int, from time.Time) {
		for i := range count {
			events = append(events, g.event("d", from.Add(-time.Duration(i)*20*time.Second).UnixNano(), "a", "b"))
		}
		g.commit(events[len(events)-count:]...)
		g.step()
	}
	start := g.wall
	send(3000, start)
	g.run(2 * day)
	require.Empty(t, g.raw())
	requireTotals(t, totals{}.add(events, rollup.Minutes), g.rollups(rollup.Minutes), true)
	require.Less(t, g.Status().RollupBytes, int64(2000*8), "bytes for 2,000 minutes")

	send(100, start.Add(time.Second)) // late
	g.run(2 * day)
	requireTotals(t, totals{}.add(events, rollup.Minutes), g.rollups(rollup.Minutes), true)
	g.run(10 * day)
	require.Empty(t, g.rollups(rollup.Minutes))
	send(100, start.Add(2*time.Second)) // later still
	g.run(11 * day)
	requireTotals(t, totals{}.add(events, rollup.Hours), g.rollups(rollup.Hours), true)

	g.run(100 * day)
	require.Empty(t, g.everything())
	require.Zero(t, g.Status().RollupBytes)
	require.Positive(t, g.Status().HoursRemoved)
}

func TestDeletingOneEventLeavesRollupsAndDeletingADeviceDoesNot(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxAge: day, Rollups: retention.Rollups{Enabled: true}})
	origin := g.wall.UnixNano()
	g.send("a")
	g.send("b")
	g.run(2 * day)
	late := g.event("a", origin, "t")
	g.commit(late)
	require.NoError(t, g.store.DeleteEvent(t.Context(), late.ID))
	require.Len(t, g.everything(), 2)
	require.NoError(t, g.store.Delete(store.Deletion{Selection: store.Events(event.Filter{Devices: []string{"a"}, Span: event.Always})}))
	require.Len(t, g.everything(), 1)
	require.Contains(t, g.everything(), bucketOf("b", "t", origin, rollup.Hours))
}

func TestNothingExpiresWhileTheArchiveFails(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "archive")
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	g := newGateway(t, retention.Settings{MaxAge: day, ArchiveDir: dir})
	g.send("d")
	want := linesOf(g.raw())
	g.pass(2 * day)
	require.ErrorContains(t, g.Step(t.Context()), dir)
	require.Contains(t, g.Status().Error, "ArchiveDir")
	require.Len(t, g.raw(), 1)

	require.NoError(t, os.Remove(dir))
	g.run(time.Minute)
	require.Empty(t, g.raw())
	require.Equal(t, want, archived(t, dir))
	require.Empty(t, g.Status().Error)
	require.EqualValues(t, 1, g.Status().ArchiveFiles)
	names, err := filepath.Glob(filepath.Join(dir, "2023-11-14_2023-11-14_*"))
	require.NoError(t, err)
	require.Len(t, names, 1)
}

func TestADraftInAnEarlierArchiveDirHoldsUpNothing(t *testing.T) {
	earlier := filepath.Join(t.TempDir(), "archive")
	g := newGateway(t, retention.Settings{MaxAge: day, ArchiveDir: earlier})
	g.send("d")
	// A crash has left a draft on record, and its folder has since become a file.
	require.NoError(t, os.WriteFile(earlier, nil, 0o600))
	path := filepath.Join(earlier, ".draft.partial")
	require.NoError(t, g.store.Update(func(tx *store.Tx) error {
		tx.Put("retention", "draft", record.AppendSpan(record.AppendCount(record.AppendText(nil, path), 10), event.At(1), 0))
		return nil
	}))
	want := linesOf(g.raw())
	g.settings.ArchiveDir = t.TempDir()
	g.boot()
	g.step()
	g.run(2 * day)
	require.Equal(t, want, archived(t, g.settings.ArchiveDir))
	require.Equal(t, path, g.Status().UnfinishedArchive)
}
