package retention_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func onDisk(disk *storetest.Disk) func(*gateway) {
	return func(g *gateway) {
		s, err := disk.OpenStore(g.storeSettings, logger.NewMockClient())
		require.NoError(g, err)
		g.store = s
		g.Cleanup(func() { require.NoError(g, s.Close()) })
	}
}

func onMemory(g *gateway) { onDisk(storetest.NewDisk(1 << 30))(g) }

// outage is what a power cut leaves: the store's disk and the archive's files.
type outage struct {
	disk  *storetest.Disk
	files map[string][]byte
	wall  time.Time
}

// recordOutages cuts the power ahead of every operation on the disk, until stop is called.
func recordOutages(disk *storetest.Disk, archiveDir string, wall func() time.Time) (stop func() []outage) {
	var lock sync.Mutex
	var outages []outage
	random := rand.New(rand.NewPCG(1, 1))
	disk.Before(func(storetest.Op) error {
		lock.Lock()
		defer lock.Unlock()
		// The store cannot move on while this holds the lock, so the archive is at most as far ahead as it can be.
		outages = append(outages, outage{disk.AfterPowerCut(storetest.Cut(random.IntN(int(storetest.Cuts))), random), readFiles(archiveDir), wall()})
		return nil
	})
	return func() []outage {
		disk.Before(nil)
		lock.Lock()
		defer lock.Unlock()
		return outages
	}
}

// restart starts a gateway on what the outage left.
func (o outage) restart(t *testing.T, settings retention.Settings) *gateway {
	require.NoError(t, os.RemoveAll(settings.ArchiveDir))
	require.NoError(t, os.Mkdir(settings.ArchiveDir, 0o700))
	for name, data := range o.files {
		if filepath.Ext(name) == ".partial" {
			data = append(data, "\x1f\x8b half a step"...)
		}
		require.NoError(t, os.WriteFile(filepath.Join(settings.ArchiveDir, name), data, 0o600))
	}
	return newGateway(t, settings, func(g *gateway) { g.wall = o.wall }, onDisk(o.disk))
}

func readFiles(dir string) map[string][]byte {
	for {
		files := map[string][]byte{}
		entries, err := os.ReadDir(dir)
		for i := 0; i < len(entries) && err == nil; i++ {
			files[entries[i].Name()], err = os.ReadFile(filepath.Join(dir, entries[i].Name()))
		}
		if err == nil { // or else a file was renamed meanwhile
			return files
		}
	}
}

func purgeSettings(t *testing.T) retention.Settings {
	return retention.Settings{
		MaxAge: day, Overrides: map[string]retention.Override{"longer": {Resource: "t*", MaxAge: 3 * day}},
		ArchiveDir: t.TempDir(), Rollups: retention.Rollups{Enabled: true, MinuteAge: 5 * day},
	}
}

// fill commits events of more streams than one step takes, and returns them.
func (g *gateway) fill(r *storetest.Random) (all storetest.Model) {
	events := r.Events(150)
	for i := range 300 {
		events = append(events, g.event("d", r.Now, string(rune('a'+i%26))+string(rune('a'+i/26))))
	}
	all.Add(events, g.commit(events...))
	g.step()
	require.NoError(g, g.store.Settle())
	return all
}

func TestAPowerCutAtAnyWriteOfAPurgeLosesAndDoublesNothing(t *testing.T) {
	cutPurge(t, storetest.NewDisk(64<<20), 1)
}

func TestAPowerCutInAPurgeLeavesAWholeEncryptedArchive(t *testing.T) {
	disk := storetest.NewDisk(64 << 20)
	disk.StoreKey = storetest.Key("store")
	cutPurge(t, disk, 5)
}

// cutPurge tries one in every stride of the power cuts.
func cutPurge(t *testing.T, disk *storetest.Disk, stride int) {
	r, settings := storetest.NewRandom(1, 0), purgeSettings(t)
	g := newGateway(t, settings, func(g *gateway) { g.storeSettings.SegmentSize = 8 << 10 }, onDisk(disk))
	events := g.fill(r)
	want := totals{}.add(events, rollup.Hours)

	var wall atomic.Pointer[time.Time]
	wall.Store(new(g.wall))
	stop := recordOutages(disk, settings.ArchiveDir, func() time.Time { return *wall.Load() })
	for range 3 {
		g.pass(2 * day)
		wall.Store(new(g.wall))
		g.step()
		require.NoError(t, g.store.Settle())
	}
	outages := stop()
	require.Empty(t, g.raw())
	require.Empty(t, g.rollups(rollup.Minutes))
	require.Greater(t, len(outages), 50)

	for n := range storetest.Cases(len(outages) / stride) {
		i := n * stride
		after := outages[i].restart(t, settings)
		require.NoError(t, after.store.Check(t.Context()), "cut %d", i)
		requireTotals(t, want, after.everything(), false)
		after.step()
		after.run(6 * day)
		requireTotals(t, want, after.rollups(rollup.Hours), false)
		require.Equal(t, sorted(linesOf(events)), sorted(archived(t, settings.ArchiveDir)), "cut %d", i)
		require.NoError(t, after.store.Close())
	}
}

func TestAFailedWriteInAPurgeLosesAndDoublesNothing(t *testing.T) {
	for failing := range 10 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			disk, settings := storetest.NewDisk(64<<20), purgeSettings(t)
			if failing%3 == 2 {
				disk.StoreKey = storetest.Key("store")
			}
			g := newGateway(t, settings, onDisk(disk))
			events := g.fill(storetest.NewRandom(1, 0))
			var once sync.Mutex
			ops := 0
			disk.Before(func(storetest.Op) error {
				once.Lock()
				defer once.Unlock()
				if ops++; ops == failing+1 {
					return errors.New("input/output error")
				}
				return nil
			})
			g.pass(6 * day)
			for deadline := time.Now().Add(time.Minute); g.Step(t.Context()) != nil || len(g.rollups(rollup.Hours)) == 0; g.pass(time.Minute) {
				require.True(t, time.Now().Before(deadline))
				time.Sleep(20 * time.Millisecond)
			}
			g.run(time.Minute)
			requireTotals(t, totals{}.add(events, rollup.Hours), g.rollups(rollup.Hours), false)
			require.Equal(t, sorted(linesOf(events)), sorted(archived(t, settings.ArchiveDir)))
			require.NoError(t, g.store.Check(t.Context()))
		})
	}
}

// meddler is an archive that has the store changed under a step.
type meddler struct {
	meddle       func()
	step, landed []string
}

func (m *meddler) Add(e *event.Event) error { m.step = append(m.step, e.ID); return nil }
func (m *meddler) Record(*store.Tx)         {}
func (m *meddler) Undo() error              { m.step = nil; return nil }
func (m *meddler) Sync() error {
	m.meddle()
	m.meddle = func() {}
	return nil
}

func TestAStepThatIsOvertakenIsTakenAgain(t *testing.T) {
	gone := store.Deletion{Selection: store.Events(event.Filter{Span: event.At(1)})}
	for name, c := range map[string]struct {
		meddle func(*store.Store) error
		want   []string
	}{
		"by a merge":  {(*store.Store).Settle, []string{"e1", "e2"}},
		"by a delete": {func(s *store.Store) error { return s.Delete(gone) }, []string{"e2"}},
		"by a marker": {func(s *store.Store) error { return s.Update(func(tx *store.Tx) error { tx.Delete(gone); return nil }) }, []string{"e2"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, retention.Settings{})
			g.commit(g.event("d", 1, "t"))
			g.commit(g.event("d", 2, "t"))
			m := &meddler{meddle: func() { require.NoError(t, c.meddle(g.store)) }}
			require.NoError(t, g.store.Expire(t.Context(), store.Expiry{
				Cutoff: func(_, _ string) store.Cutoff { return store.Cutoff{Seq: 2, Origin: 2} }, Rollups: true, Archive: m,
				Removed: func(store.Expired) { m.landed, m.step = slices.Concat(m.landed, m.step), nil },
			}))
			require.Equal(t, c.want, m.landed)
			require.Empty(t, g.raw())
			require.EqualValues(t, len(c.want), g.everything()[bucketName{"d", "t", 0}].Count)
		})
	}
}

func TestAPowerCutWhileTheQuotaPurgesLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	// The quota measures a real folder, so the simulated disk gets one that is over it.
	const size = 256 << 10
	disk, settings := storetest.NewDisk(64<<20), retention.Settings{ArchiveDir: t.TempDir(), Rollups: retention.Rollups{Enabled: true}}
	g := newGateway(t, settings, func(g *gateway) { g.storeSettings.SegmentSize = 32 << 10 }, onDisk(disk))
	require.NoError(t, os.WriteFile(filepath.Join(g.storeSettings.Dir, "000000.ldb"), make([]byte, size), 0o600))
	var events storetest.Model
	for r := storetest.NewRandom(1, 0); len(events) < 3000; {
		some := r.Events(500)
		events.Add(some, g.commit(some...))
		require.NoError(t, g.store.Settle())
	}
	want, lines := totals{}.add(events, rollup.Hours), sorted(linesOf(events))

	stop := recordOutages(disk, settings.ArchiveDir, func() time.Time { return g.wall })
	g.settings.MaxSize = size
	g.Update(g.settings)
	require.NoError(t, g.Step(t.Context()))
	require.Positive(t, g.Status().BySize.Events)

	outages := stop()
	for i := range storetest.Cases(len(outages)) {
		after := outages[i].restart(t, settings)
		require.NoError(t, after.store.Check(t.Context()), "cut %d", i)
		requireTotals(t, want, after.everything(), false)
		after.step()
		raw, taken := after.raw(), after.Status().TakenThrough
		require.Len(t, slices.DeleteFunc(slices.Clone(raw), func(e *event.Event) bool { return e.Seq <= taken }), len(events)-int(taken), "cut %d", i)
		require.True(t, slices.Equal(lines, sorted(append(linesOf(raw), archived(t, settings.ArchiveDir)...))), "cut %d", i)
		require.NoError(t, after.store.Close())
	}
}
