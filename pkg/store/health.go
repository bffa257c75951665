package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/kv"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// A failed write is retried by reopening the database. While that cannot
// succeed the store is degraded: it answers queries from the database as it
// was. Damage is never retried; it is mended, or needs a repair.

const (
	watchEvery = time.Second
	// stalledAfter is how long one write may take before the store counts as unhealthy.
	stalledAfter = 10 * time.Second
	// drainTime is how long a reopen waits for the queries under way.
	drainTime = 2 * time.Second
	// largestManifestGrowth sets off a reopen, the only thing that shortens LevelDB's manifest.
	largestManifestGrowth = 4 << 20
	// shortenEvery spaces the tries at that while a backup or a long query lasts.
	shortenEvery = 5 * time.Second
)

var errReopened = fmt.Errorf("%w: it was reopened during this read; try again", ErrUnavailable)

// Health returns why the store cannot do its job, or nil. It never waits for a write.
func (s *Store) Health() error {
	s.mu.RLock()
	failure, aside := s.failure, s.aside
	s.mu.RUnlock()
	if failure != nil {
		return failure
	}
	if len(aside) > 0 {
		cause := advise(aside[0], s.settings.Dir)
		return fmt.Errorf("merging goes on without %d of the streams, because %w", len(aside), cause)
	}
	if damage := s.damage.Load(); damage != nil {
		return *damage
	}
	if waited := s.files.Waited(); waited >= stalledAfter {
		return fmt.Errorf("the disk is stalled: a write has been waiting for %s", waited.Round(time.Second))
	}
	room, err := s.measure()
	if room.Full {
		return room.fullError()
	}
	return err
}

// advise adds what to do about damage.
func advise(err error, dir string) error {
	if !errors.Is(err, ErrDamaged) {
		return err
	}
	return fmt.Errorf("%w. With the service stopped, run `app-historian repair --dir %s`, or restore a backup", err, dir)
}

// noteDamage keeps the first damage that a read meets, so that it shows even if the reader says nothing.
func (s *Store) noteDamage(err error) {
	if err = advise(err, s.settings.Dir); s.damage.CompareAndSwap(nil, &err) {
		s.log.Errorf("A read failed: %v", err)
	}
}

// write puts t's batch on the disk. It needs the writer lock.
func (s *Store) write(t *Tx) error {
	if err := s.admit(t); err != nil {
		return err
	}
	s.files.BeginBatch()
	s.growSpare(len(t.batch.Dump()))
	err := t.db.Write(t.batch, &opt.WriteOptions{Sync: true})
	took := s.files.EndBatch()
	if took >= disk.SlowWrite {
		s.stalls.Add(1)
		s.stalledFor.Add(int64(took))
	}
	if err != nil {
		return s.degrade(kv.Classify(err))
	}
	return nil
}

// degrade stops all writing until a reopen, and returns the reason. It needs the writer lock.
func (s *Store) degrade(cause error) error {
	s.files.Fail(cause)
	var failure error = writesStoppedError{advise(cause, s.settings.Dir)}
	if !errors.Is(cause, ErrDamaged) {
		failure = fmt.Errorf("%w: a write failed, and is tried again until the disk takes it: %w", ErrUnavailable, cause)
	}
	if s.failure == nil {
		s.log.Errorf("Only queries are served: %v", failure)
	}
	if s.current != nil {
		// This ends LevelDB's endless retries of a compaction, and frees what that had written.
		_ = s.current.db.SetReadOnly() // fails if it is so already
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = failure
	return failure
}

// ready returns nil once the database takes writes, reopening it if that is due. It needs the writer lock.
func (s *Store) ready() error {
	if s.isClosed() {
		return ErrClosed
	}
	if cause := s.files.Err(); cause != nil && s.failure == nil {
		_ = s.degrade(cause) // a compaction failed
	}
	if s.failure == nil || s.readOnly || time.Now().Before(s.nextReopen) {
		return s.failure
	}
	if errors.Is(s.failure, ErrDamaged) {
		return s.mend()
	}
	if s.current != nil && s.probe() != nil {
		s.nextReopen = time.Now().Add(watchEvery / 2)
		return s.failure
	}
	if time.Since(s.nextReopen) > time.Minute {
		s.reopenDelay.Reset()
	}
	err := s.reopen()
	s.nextReopen = time.Now().Add(s.reopenDelay.NextBackOff())
	if err == nil {
		s.log.Info("The disk takes writes again")
	}
	return err
}

// probe finds out whether a reopen is likely to succeed, without disturbing any query.
func (s *Store) probe() error {
	needed := s.roomToOpen(0) + leastSpare/2
	free, err := s.releaseSpareIfShort(needed)
	if err != nil {
		return err
	} else if free < needed {
		return ErrFull
	}
	fd := storage.FileDesc{Type: storage.TypeTemp}
	return errors.Join(ldb.WriteFile(s.files.Disk, fd, make([]byte, 4<<10)), s.files.Disk.Remove(fd))
}

// reopen is the only way on after a failed write, which may yet have landed. It needs the writer lock.
func (s *Store) reopen() error {
	defer s.drain(drainTime)()
	return s.reload()
}

// drain waits that long at most for the queries under way. New ones, and compactions, wait until resume is called.
func (s *Store) drain(patience time.Duration) (resume func()) {
	release := s.holdCompactions() // first, as a compaction that has its turn would wait like a query
	reopened := make(chan struct{})
	s.mu.Lock()
	s.reopened = reopened
	s.mu.Unlock()
	s.awaitReaders(patience)
	return func() {
		s.mu.Lock()
		s.reopened = nil
		s.mu.Unlock()
		close(reopened)
		release()
	}
}

func (s *Store) awaitReaders(patience time.Duration) {
	deadline := time.After(patience)
	for s.isBeingRead() {
		select {
		case <-s.current.db.released:
		case <-deadline:
			return
		}
	}
}

func (s *Store) reload() error {
	_ = s.unload(errReopened) // it can only repeat the failure being cured
	s.reopens.Add(1)
	return s.loadOrDegrade()
}

func (s *Store) isBeingRead() bool {
	return s.current != nil && (s.current.users.Load() > 1 || s.current.db.versions.Load() > 1)
}

// loadOrDegrade leaves the store readable if the disk takes no writes.
func (s *Store) loadOrDegrade() error {
	s.files.Resume()
	largest := s.withinLimit(largestSpare, sparesInLimit)
	if free, err := s.releaseSpareIfShort(largest); err == nil && free <= largest { // opening fails if the disk does
		s.budget.noteTooLittle(free) // what the spare has freed is for a delete, and not for a compaction
	}
	err := s.load(false)
	if err == nil {
		return nil
	}
	if !errors.Is(err, ErrDamaged) {
		if unreadable := s.load(true); errors.Is(unreadable, ErrDamaged) {
			err = unreadable
		}
	}
	return s.degrade(err)
}

// watch lets the store notice trouble, and its end, while nobody writes.
func (s *Store) watch() {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	var shortened time.Time
	var written int64
	for {
		s.addUpTables()
		_, _ = s.Room() // it logs, and keeps the record of growth
		if s.files.Err() == nil {
			s.growSpare(0)
			if s.files.Written.Load() == written {
				s.shrinkSpare()
			}
		}
		written = s.files.Written.Load()
		select {
		case <-s.stop:
			return
		case <-tick.C:
		}
		if s.files.Err() != nil {
			s.writer.Lock()
			_ = s.ready() // Health reports it
			s.writer.Unlock()
		} else if s.files.ManifestWritten.Load() > s.withinLimit(largestManifestGrowth, manifestsInQuota) &&
			time.Since(shortened) >= shortenEvery && s.shortenManifest() {
			shortened = time.Now()
		}
	}
}

// shortenManifest reopens the database if that ends no query, and reports whether it held any up.
// It makes a gap between queries, as a busy store may never have one.
func (s *Store) shortenManifest() (tried bool) {
	if !s.merging.TryLock() {
		return false
	}
	defer s.merging.Unlock()
	s.writer.Lock()
	defer s.writer.Unlock()
	if s.ready() != nil || s.isFull() {
		return false
	}
	defer s.drain(drainTime / 10)()
	if !s.isBeingRead() {
		_ = s.reload() // Health reports it
	}
	return true
}
