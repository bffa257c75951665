package store_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var everything = store.FollowLimits{Events: 1 << 20, Bytes: 1 << 30}

func openOn(disk *storetest.Disk) (*store.Store, error) {
	settings := storetest.Settings("")
	settings.SegmentSize, settings.MinFreeSpace = 12<<10, 1<<20
	return disk.OpenStore(settings, logger.NewMockClient())
}

// life takes a store through all that writes, and keeps what it should hold.
// Like a sender, it tries a step again until it succeeds.
type life struct {
	t     *testing.T
	disk  *storetest.Disk
	store *store.Store

	mu sync.Mutex
	// acked is what has been acknowledged, and ahead adds the step under way.
	acked, ahead storetest.Model
	lastSeq      uint64
}

func (l *life) persist(step func() error) {
	deadline := time.Now().Add(time.Minute)
	for err := step(); err != nil; err = step() {
		require.NotErrorIs(l.t, err, store.ErrDamaged)
		require.True(l.t, time.Now().Before(deadline), "%v", err)
		time.Sleep(time.Millisecond)
	}
}

func (l *life) change(plan func(*storetest.Model), step func() error) {
	ahead := slices.Clone(l.acked)
	plan(&ahead)
	l.mu.Lock()
	l.ahead = ahead
	l.mu.Unlock()
	l.persist(step)
	l.mu.Lock()
	l.acked = ahead
	l.mu.Unlock()
}

func (l *life) commit(events []*event.Event) {
	l.change(func(m *storetest.Model) {
		for _, e := range events {
			l.lastSeq++
			e.Seq = l.lastSeq
		}
		m.Add(events, make([]store.Outcome, len(events)))
	}, func() error { _, err := l.store.Commit(events); return err })
}

func (l *life) delete(d store.Deletion) {
	l.change(func(m *storetest.Model) { m.Delete(d) }, func() error {
		return l.store.Update(func(tx *store.Tx) error { tx.Delete(d); return nil })
	})
}

func (l *life) open() {
	l.persist(func() (err error) { l.store, err = openOn(l.disk); return err })
}

func (l *life) run(rounds int) {
	r := storetest.NewRandom(7, 0.02)
	l.open()
	for round := range rounds {
		for _, n := range []int{1, 70, 3, 50} {
			l.commit(r.Events(n))
		}
		if round%2 == 0 {
			l.delete(store.Deletion{Selection: store.Readings(event.Filter{Devices: storetest.Devices[:1], Resources: []string{"t"}, Span: event.Always})})
		} else {
			l.delete(store.Deletion{Selection: store.Events(event.Filter{Span: event.Always}), LastSeq: l.lastSeq - 100})
		}
		l.persist(l.store.Settle)
		l.commit(r.Events(2))
		if round == 0 {
			_ = l.store.Close() // it may meet the fault
			l.open()
		}
	}
}

// holdsOneOf opens a disk, and requires a sound store that equals one of the models.
func holdsOneOf(disk *storetest.Disk, models ...storetest.Model) error {
	s, err := openOn(disk)
	if err != nil {
		return err
	}
	defer s.Close()
	got, err := storetest.ReadAll(s, everything)
	if err := errors.Join(err, s.Check(context.Background()), s.Health()); err != nil {
		return err
	}
	for _, e := range got {
		e.Received = 0
	}
	for _, model := range models {
		if reflect.DeepEqual(model, got) {
			return nil
		}
	}
	return fmt.Errorf("the store holds %d events, and they are not the %d acknowledged", len(got), len(models[0]))
}

// cutEverywhere returns what went wrong after a power cut ahead of each operation in turn.
func cutEverywhere(t *testing.T, disk *storetest.Disk, rounds int) (failures []error) {
	l, r, seen := &life{t: t, disk: disk}, rand.New(rand.NewPCG(1, 2)), map[string]int{}
	disk.Before(func(op storetest.Op) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		seen[fmt.Sprint(op.Name, " ", op.File.Type)]++
		for cut := range storetest.Cuts {
			if err := holdsOneOf(disk.AfterPowerCut(cut, r), l.acked, l.ahead); err != nil {
				failures = append(failures, fmt.Errorf("cut %d before %v: %w", cut, op, err))
			}
		}
		return nil
	})
	l.run(rounds)
	require.Greater(t, l.store.Stats().Segments, 1, "no segment was closed")
	require.NoError(t, l.store.Close())
	for _, kind := range []string{"journal", "table", "manifest"} {
		for _, name := range []string{"create", "write", "sync", "remove"} {
			require.Positive(t, seen[name+" "+kind], "%s %s", name, kind)
		}
	}
	t.Log(seen)
	return failures
}

func TestAPowerCutAtAnyMomentLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	require.Empty(t, cutEverywhere(t, storetest.NewDisk(16<<20), 3))
}

func TestThePowerCutTestFailsWithoutTheSync(t *testing.T) {
	t.Parallel()
	disk := storetest.NewDisk(16 << 20)
	disk.SkipJournalSync = true
	require.ErrorContains(t, errors.Join(cutEverywhere(t, disk, 1)...), "acknowledged")
}

func TestAFailureOfAnyWriteIsRecoveredFromUnaided(t *testing.T) {
	t.Parallel()
	failEach(t, 1, storetest.NewDisk)
}

func TestAnEncryptedStoreRecoversFromFailedWrites(t *testing.T) {
	t.Parallel()
	failEach(t, 7, encryptedDisk)
}

// failEach lives through a failure of the first operation, then of the one that is stride later, and so on.
func failEach(t *testing.T, stride int64, newDisk func(size int64) *storetest.Disk) {
	var passed atomic.Bool
	var workers sync.WaitGroup
	var next atomic.Int64
	// Most of a run is spent waiting for LevelDB's retry.
	for range 16 {
		workers.Go(func() {
			for !passed.Load() && !t.Failed() {
				n := next.Add(stride)
				t.Run(fmt.Sprint("operation ", n), func(t *testing.T) {
					var count atomic.Int64
					l := &life{t: t, disk: newDisk(16 << 20)}
					l.disk.Before(func(storetest.Op) error {
						if count.Add(1) == n {
							return syscall.EIO
						}
						return nil
					})
					l.run(2)
					require.NoError(t, holdsOneOf(l.disk.AfterPowerCut(storetest.Drop, nil), l.acked))
					_ = l.store.Close() // it may meet the fault
					require.NoError(t, holdsOneOf(l.disk.AfterPowerCut(storetest.Drop, nil), l.acked))
					if count.Load() < n {
						passed.Store(true)
					}
				})
			}
		})
	}
	workers.Wait()
	require.Greater(t, next.Load(), int64(100))
}
