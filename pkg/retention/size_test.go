package retention_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

const quota = 8 << 20

// load commits that many more events of ten readings and a hundred devices, and calls each after every commit.
func (g *gateway) load(events int, each func()) {
	w, err := simulate.FindWorkload("B")
	require.NoError(g, err)
	for end := g.sent + events; g.sent < end; g.sent += 500 {
		g.commit(slices.Collect(w.Events(int64(g.sent), int64(g.sent+500)))...)
		each()
	}
}

// awaitSize waits, as LevelDB removes files a little after it is done with them.
func (g *gateway) awaitSize(most int64) {
	g.Helper()
	require.EventuallyWithT(g, func(t *assert.CollectT) { require.LessOrEqual(t, g.store.Stats().Bytes, most) }, 30*time.Second, 10*time.Millisecond)
}

// requireNewest holds the store to all events after those that the quota took.
func (g *gateway) requireNewest() {
	status, stats := g.Status(), g.store.Stats()
	require.Empty(g, status.Error)
	require.Positive(g, status.TakenThrough)
	require.EqualValues(g, stats.LastSeq-status.TakenThrough, stats.Events)
	require.Equal(g, status.TakenThrough+1, g.raw()[0].Seq)
}

func TestTheQuotaHoldsDuringFullRateIngest(t *testing.T) {
	f := &followers{unsent: 1}
	g := newGateway(t, retention.Settings{MaxSize: quota})
	var err error
	g.Keeper, err = retention.New(g.store, g.settings, f, retention.SystemTime(), logger.NewMockClient())
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { g.Keeper.Run(ctx) })
	defer running.Wait()
	defer stop()

	var largest int64
	g.load(50_000, func() { largest = max(largest, g.store.Stats().Bytes) })
	require.Eventually(t, func() bool {
		stats := g.store.Stats()
		return stats.Bytes <= quota && stats.LastSeq-g.Status().TakenThrough == uint64(stats.Events)
	}, time.Minute, 10*time.Millisecond)
	stop()
	running.Wait()
	g.step()

	t.Logf("largest %d, now %d, %d events", largest, g.store.Stats().Bytes, g.store.Stats().Events)
	require.Less(t, largest, int64(quota*3/2))
	require.Greater(t, g.store.Stats().Bytes, int64(quota*3/4))
	g.requireNewest()
	require.EqualValues(t, g.sent, g.Status().BySize.Events+g.store.Stats().Events)
	require.IsIncreasing(t, f.taken)
	require.Equal(t, g.Status().TakenThrough, f.taken[len(f.taken)-1])

	taken := f.taken[len(f.taken)-1]
	f.taken, g.followers = nil, f
	g.restart()
	require.Equal(t, []uint64{taken}, f.taken)
}

func TestALoweredQuotaCutsALargeSegmentAndRollsItUp(t *testing.T) {
	g := newGateway(t, retention.Settings{Overrides: map[string]retention.Override{"for ever": {Device: "*"}}, Rollups: retention.Rollups{Enabled: true}})
	g.load(40_000, func() {})
	require.NoError(t, g.store.Settle())
	want := g.everything()
	g.settings.MaxSize = 4 << 20
	g.Update(g.settings)
	g.step()
	g.awaitSize(4 << 20)
	require.Greater(t, g.store.Stats().Bytes, int64(3<<20))
	g.requireNewest()
	requireTotals(t, want, g.everything(), true)
}

func TestALongLivedViewCostsNoReadingAndLeaksNoSpace(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxSize: 4 << 20})
	step := func() { g.run(time.Second) }
	g.load(16_000, step)
	held := g.store.Stats().Events
	view, err := g.store.View(nil)
	require.NoError(t, err)
	g.load(12_000, step)
	require.Greater(t, g.store.Stats().Bytes, int64(6<<20))
	require.Greater(t, g.store.Stats().Events, held/2)
	view.Close()
	g.run(time.Minute)
	g.awaitSize(4 << 20)
	require.Greater(t, g.store.Stats().Events, held/2)
}

func TestRollupsKeepAQuarterOfTheQuota(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxSize: 4 << 20, Rollups: retention.Rollups{Enabled: true}})
	r := storetest.NewRandom(1, 0)
	for range 70 {
		events := r.Events(1000)
		for _, e := range events {
			g.wall = g.wall.Add(time.Minute + time.Duration(r.IntN(1e9)))
			e.Origin = g.wall.UnixNano()
			for i := range e.Readings {
				e.Readings[i].Origin = e.Origin
			}
		}
		g.commit(events...)
		g.step()
	}
	g.awaitSize(4 << 20)
	require.InDelta(t, 1<<20, g.Status().RollupBytes, 1<<18)
	require.Positive(t, g.Status().MinutesMerged)
	require.Zero(t, g.Status().HoursRemoved)
	var count int64
	for _, s := range g.everything() {
		count += s.Count
	}
	require.EqualValues(t, 70*1000*4, count)
}

func TestWhatIsNoReadingCannotEmptyTheStore(t *testing.T) {
	g := newGateway(t, retention.Settings{})
	g.load(10_000, func() {})
	require.NoError(t, g.store.DeadLetters().Append(make([]byte, 3<<20), make([]byte, 3<<20)))
	g.settings.MaxSize = 4 << 20
	g.Update(g.settings)
	require.Eventually(t, func() bool { return g.Step(t.Context()) != nil }, time.Minute, time.Millisecond)
	require.Contains(t, g.Status().Error, "dead letters")
	require.Greater(t, g.store.Stats().Events, int64(3000))

	require.NoError(t, g.store.DeadLetters().Append([]byte("the next letter evicts them")))
	g.run(time.Minute)
	require.Empty(t, g.Status().Error)
}

func TestTheQuotaHoldsWhereBlocksAreMostlyHeaders(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxSize: 4 << 20})
	w, err := simulate.FindWorkload("fleet")
	require.NoError(t, err)
	w.Devices = 2000
	for ; g.sent < 8000; g.sent += 500 {
		g.commit(slices.Collect(w.Events(int64(g.sent), int64(g.sent+500)))...)
		g.step()
	}
	require.NoError(t, g.store.Settle())
	g.step()
	g.awaitSize(4 << 20)
	g.requireNewest()
	require.Greater(t, g.store.Stats().Events, int64(1000))
}

func TestAgeFreesTheDisk(t *testing.T) {
	g := newGateway(t, retention.Settings{MaxAge: day, Rollups: retention.Rollups{Enabled: true}}, func(g *gateway) { g.wall = time.Unix(4e9, 0) })
	g.load(20_000, g.step)
	require.Greater(t, g.store.Stats().Bytes, int64(3<<20))
	g.run(2 * day)
	g.awaitSize(600 << 10)
	require.NoError(t, g.store.Delete(store.Deletion{Selection: store.Readings(event.Filter{Span: event.Always})}))
	require.Empty(t, g.everything())
	require.NoError(t, g.store.Settle())
	g.awaitSize(100 << 10)
}

func TestAQuotaCountsTheTailThatAFullDiskCannotFold(t *testing.T) {
	s := storetest.Open(t)
	random := storetest.NewRandom(1, 0)
	for range 20 {
		_, err := s.Commit(random.Events(100))
		require.NoError(t, err)
	}
	footprint, err := s.Footprint()
	require.NoError(t, err)
	view, err := s.View(nil)
	require.NoError(t, err)
	defer view.Close()
	through, err := view.Earliest(footprint.Blocks/4, 0)
	require.NoError(t, err)
	require.InDelta(t, 500, through, 100)
}
