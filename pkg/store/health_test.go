package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func mustOpenOn(t *testing.T, disk *storetest.Disk, minFreeSpace int64) *store.Store {
	settings := storetest.Settings("")
	settings.MinFreeSpace = minFreeSpace
	s, err := disk.OpenStore(settings, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func awaitHealth(t *testing.T, s *store.Store) {
	t.Helper()
	require.Eventually(t, func() bool { return s.Health() == nil }, time.Minute, 10*time.Millisecond)
}

func requireEvents(t *testing.T, s *store.Store, n int) {
	t.Helper()
	got, err := storetest.ReadAll(s, everything)
	require.NoError(t, err)
	require.Equal(t, n, len(got))
}

// fill commits until the store refuses, and returns how many events it took.
func fill(t *testing.T, s *store.Store, r *storetest.Random) (stored int) {
	for ; ; stored += 1000 {
		if _, err := s.Commit(r.Events(1000)); err != nil {
			require.ErrorIs(t, err, store.ErrFull)
			return stored
		}
	}
}

func TestTheReserveIsNeverFilledAndADeleteMakesRoom(t *testing.T) {
	t.Parallel()
	plainAndEncrypted(t, 24<<20, fillAndDelete)
}

func fillAndDelete(t *testing.T, disk *storetest.Disk) {
	const size, reserve = 24 << 20, 6 << 20
	r := storetest.NewRandom(1, 0)
	s := mustOpenOn(t, disk, reserve)
	room, err := s.Room()
	require.NoError(t, err)
	require.False(t, room.Filling)
	stored := 0
	// The first refusals may pass, as compactions end.
	for more := 1; more > 0; stored += more {
		more = fill(t, s, r)
		require.NoError(t, s.Settle())
	}
	require.GreaterOrEqual(t, disk.LeastFree(), int64(reserve))
	room, err = s.Room()
	require.NoError(t, err)
	require.True(t, room.Filling && room.Full)
	// A full disk counts as full until a quarter of the working room is free on top of it.
	const workingRoom = 2<<20 + size/8
	require.Greater(t, room.Used, int64(size-reserve-workingRoom*5/4), "the store gave up early")
	require.ErrorIs(t, s.Health(), store.ErrFull)
	require.ErrorIs(t, s.DeadLetters().Append([]byte("x")), store.ErrFull)
	require.NoError(t, s.Update(func(tx *store.Tx) error { tx.Put("rules", "a", []byte("b")); return nil }))
	require.EqualValues(t, stored, s.Stats().Events)

	require.NoError(t, s.Delete(store.Deletion{Selection: store.Events(event.Filter{Span: event.Always}), LastSeq: uint64(stored / 2)}))
	require.Eventually(t, func() bool { now, _ := s.Room(); return now.Used < room.Used*2/3 }, time.Minute, 10*time.Millisecond)
	awaitHealth(t, s)
	commit(t, s, r.Events(10)...)
	require.NoError(t, s.Check(t.Context()))
	require.EqualValues(t, stored/2+10, s.Stats().Events)
	require.Zero(t, s.Stats().Reopens)
}

func TestADeleteFreesSpaceWhenOthersHaveTakenTheReserve(t *testing.T) {
	t.Parallel()
	plainAndEncrypted(t, 64<<20, deleteWithoutReserve)
}

func deleteWithoutReserve(t *testing.T, disk *storetest.Disk) {
	s := mustOpenOn(t, disk, 16<<20)
	commit(t, s, storetest.NewRandom(1, 0).Events(20_000)...)
	disk.Resize(12 << 20)
	require.ErrorIs(t, s.Health(), store.ErrFull)
	require.NoError(t, s.Delete(store.Deletion{Selection: store.Events(event.Filter{Span: event.Always})}))
	require.Eventually(t, func() bool { now, _ := s.Room(); return now.Used < 100<<10 }, time.Minute, 10*time.Millisecond)
}

func TestScatteredDeletesFitOnAFullDisk(t *testing.T) {
	t.Parallel()
	const reserve = 2 << 20
	disk := storetest.NewDisk(16 << 20)
	s := mustOpenOn(t, disk, reserve)
	fill(t, s, storetest.NewRandom(1, 0))
	before := s.Stats().Events
	// The first rewrites every block, and the second drops every third.
	require.NoError(t, s.DeleteReadings(event.Filter{Resources: []string{"on"}, Span: event.Always}))
	require.NoError(t, s.Settle())
	require.NoError(t, s.Delete(store.Deletion{Selection: store.Events(event.Filter{Devices: storetest.Devices[:1], Span: event.Always})}))
	require.NoError(t, s.Settle())
	require.Less(t, s.Stats().Events, before*3/4)
	require.NoError(t, s.Health())
	require.Positive(t, disk.LeastFree(), "a delete may borrow the reserve, and no more")
}

func TestTheWarningComesBeforeTheRefusal(t *testing.T) {
	t.Parallel()
	s, r := mustOpenOn(t, storetest.NewDisk(12<<20), 0), storetest.NewRandom(1, 0)
	var room store.Room
	for !room.Filling {
		commit(t, s, r.Events(200)...)
		room, _ = s.Room()
	}
	require.False(t, room.Full)
	require.Greater(t, room.Used, 3*room.Left)
}

func TestQueriesAreUndisturbedWhileTheDiskFails(t *testing.T) {
	t.Parallel()
	for name, isHit := range map[string]func(storetest.Op) bool{
		"every write":      func(storetest.Op) bool { return true },
		"only compactions": func(op storetest.Op) bool { return op.Name == "write" && op.File.Type != storage.TypeJournal },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk, r := storetest.NewDisk(16<<20), storetest.NewRandom(1, 0)
			s := mustOpenOn(t, disk, 0)
			commit(t, s, r.Events(100)...)
			disk.Before(func(op storetest.Op) error {
				if isHit(op) {
					return syscall.EIO
				}
				return nil
			})
			view, err := s.View(nil)
			require.NoError(t, err)
			stored := 100
			var events []*event.Event
			for ; err == nil; stored += 100 {
				events = r.Events(100)
				_, err = s.Commit(events)
			}
			for range 120 {
				_, err := s.Commit(events)
				require.ErrorIs(t, err, store.ErrUnavailable)
				require.ErrorIs(t, s.Health(), syscall.EIO)
				time.Sleep(10 * time.Millisecond)
			}
			held, err := storetest.ReadView(view, everything)
			require.NoError(t, err)
			require.Len(t, held, 100)
			view.Close()

			var readers sync.WaitGroup
			var healed atomic.Bool
			var readErr error
			readers.Go(func() {
				for readErr == nil && !healed.Load() {
					_, readErr = storetest.ReadAll(s, everything)
				}
			})
			disk.Before(nil)
			awaitHealth(t, s)
			healed.Store(true)
			readers.Wait()
			require.NoError(t, readErr)
			commit(t, s, events...)
			requireEvents(t, s, stored)
			require.EqualValues(t, 1, s.Stats().Reopens)
		})
	}
}

func TestAStoreStartsOnADiskThatTakesNoWrites(t *testing.T) {
	t.Parallel()
	first, events := storetest.NewDisk(16<<20), storetest.NewRandom(1, 0).Events(100)
	commit(t, mustOpenOn(t, first, 0), events...)
	disk := first.AfterPowerCut(storetest.Drop, nil)
	disk.Before(func(storetest.Op) error { return syscall.ENOSPC })
	s := mustOpenOn(t, disk, 0)
	requireEvents(t, s, 100)
	require.ErrorIs(t, s.Health(), syscall.ENOSPC)
	_, err := s.Contains(events)
	require.Error(t, err, "a duplicate must not be acknowledged from a journal that may be unsynced")
	disk.Before(nil)
	awaitHealth(t, s)
	commit(t, s, eventOf("1", "a"))
	requireEvents(t, s, 101)
}

func TestAStalledDiskShowsAndHoldsUpNoQuery(t *testing.T) {
	t.Parallel()
	disk, moves := storetest.NewDisk(16<<20), make(chan struct{})
	s := mustOpenOn(t, disk, 0)
	commit(t, s, eventOf("1", "a"))
	disk.Before(func(storetest.Op) error { <-moves; return nil })
	done := make(chan error)
	go func() { _, err := s.Commit([]*event.Event{eventOf("2", "a")}); done <- err }()
	require.Eventually(t, func() bool { return s.Health() != nil }, time.Minute, 50*time.Millisecond)
	require.ErrorContains(t, s.Health(), "stalled")
	requireEvents(t, s, 1)
	close(moves)
	require.NoError(t, <-done)
	require.NoError(t, s.Health())
	require.Positive(t, s.Stats().Stalls)
	require.Greater(t, s.Stats().Stalled, 9*time.Second)
	room, err := s.Room()
	require.NoError(t, err)
	require.NotNil(t, room.DaysLeft)
	require.Positive(t, *room.DaysLeft)
}

func TestAnIdleStoreTouchesNoFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := storetest.OpenWith(t, storetest.Settings(dir))
	commit(t, s, storetest.NewRandom(1, 0).Events(100)...)
	require.NoError(t, s.Settle())
	touched := func() (times []time.Time) {
		for _, name := range append(filesIn(t, dir, "*"), dir) {
			if info, err := os.Stat(name); err == nil {
				times = append(times, info.ModTime())
			}
		}
		return times
	}
	require.Eventually(t, func() bool {
		before, syncs := touched(), s.Stats().Syncs
		time.Sleep(3 * time.Second)
		return slices.Equal(before, touched()) && syncs == s.Stats().Syncs
	}, 30*time.Second, time.Millisecond)
}

func filesIn(t *testing.T, dir, pattern string) []string {
	names, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(t, err)
	return names
}

func TestAReopenWaitsForACompaction(t *testing.T) {
	t.Parallel()
	disk, compacting := storetest.NewDisk(16<<20), make(chan struct{})
	s := mustOpenOn(t, disk, 0)
	require.NoError(t, s.DeadLetters().Append([]byte("x")))
	slowly := sync.OnceFunc(func() { close(compacting); time.Sleep(50 * time.Millisecond) })
	disk.Before(func(op storetest.Op) error {
		if op.File.Type == storage.TypeTable {
			slowly()
		}
		return nil
	})
	cleared := make(chan error)
	go func() { cleared <- s.DeadLetters().Clear() }()
	<-compacting
	start := time.Now()
	s.SetQuota(8 << 20)
	if err := <-cleared; time.Since(start) < 2*time.Second { // after which a reopen goes ahead
		require.NoError(t, err)
	}
	require.EqualValues(t, 1, s.Stats().Reopens)
}

func TestTheManifestIsShortenedAmongQueriesThatOverlap(t *testing.T) {
	t.Parallel()
	s, r := mustOpenOn(t, storetest.NewDisk(64<<20), 0), storetest.NewRandom(1, 0)
	s.SetQuota(32 << 10)
	var readers sync.WaitGroup
	var done atomic.Bool
	failures := make([]error, 4)
	for i := range failures {
		readers.Go(func() {
			for failures[i] == nil && !done.Load() {
				var view *store.View
				if view, failures[i] = s.View(nil); failures[i] == nil {
					time.Sleep(20 * time.Millisecond)
					_, failures[i] = view.FirstAfter(0)
					view.Close()
				}
			}
		})
	}
	for range 10 {
		commit(t, s, r.Events(200)...)
		require.NoError(t, s.Settle())
	}
	require.Eventually(t, func() bool { return s.Stats().Reopens > 1 }, time.Minute, 10*time.Millisecond)
	done.Store(true)
	readers.Wait()
	require.NoError(t, errors.Join(failures...))
}

// news counts the lines that tell of a full disk, and of room.
type news struct {
	logger.MockLogger
	full, room atomic.Int32
}

func (n *news) Infof(string, ...any) { n.room.Add(1) }

func (n *news) Errorf(format string, _ ...any) {
	if strings.HasPrefix(format, "No events") {
		n.full.Add(1)
	}
}

func TestADiskAtTheBrimIsLoggedOnce(t *testing.T) {
	t.Parallel()
	const size = 16 << 20
	disk, log, settings := storetest.NewDisk(size), &news{}, storetest.Settings("")
	settings.MinFreeSpace = size
	s, err := store.OpenOn(disk, settings, log)
	require.NoError(t, err)
	defer s.Close()
	for range 3 {
		disk.Resize(size)
		require.ErrorIs(t, s.Health(), store.ErrFull)
		disk.Resize(size + 5<<19)
		require.ErrorIs(t, s.Health(), store.ErrFull, "a few tables' worth of room")
		disk.Resize(size + 7<<19)
		require.NoError(t, s.Health())
	}
	require.Equal(t, []int32{1, 0}, []int32{log.full.Load(), log.room.Load()})
	disk.Resize(2 * size)
	require.NoError(t, s.Health())
	require.Equal(t, []int32{1, 1}, []int32{log.full.Load(), log.room.Load()})
}
