package store

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	// idleAfter is the silence after which the merger folds the commit log, if that is worth it.
	idleAfter = 2 * time.Second
	// leastGarbage is the fewest bytes that an idle store takes the trouble to free.
	leastGarbage = 512 << 10
	// stepBytes and stepStreams bound one batch of the merger, and so the time that a commit waits for it.
	stepBytes   = 512 << 10
	stepStreams = 256
)

// effort is how much the merger takes on.
type effort uint8

const (
	foldsOnly  effort = iota // full blocks and a full log
	urgent                   // and deletes
	whileIdle                // and the whole log, if it makes good blocks
	everything               // and all that could make the store smaller
)

// backlog is the merger's work. The writer lock guards it.
type backlog struct {
	full, marked map[streamID]bool
	// markedQueue is the marked streams as they once were, in the catalog's order, in which they share pages of the log.
	markedQueue []streamID

	// While the log is being closed, all of it up to closingThrough is folded, and no later event.
	closingThrough uint64
	closing        []streamID

	// folded is the bytes that have left tails since the log was last trimmed.
	folded int64
	// mustTrim says that the log is to be trimmed as far as it can be, however little that is.
	mustTrim bool
	// hasRemoved says that the log may hold readings which were deleted or have expired.
	hasRemoved bool
	// mustClose says that it has done so for long enough.
	mustClose bool
	// emptied has the streams that have lost all their events, and where the log ended then.
	// Such a stream's record stays while the log has any of its entries, which would otherwise come back
	// at the next start.
	emptied map[streamID]uint64

	aside      asideList
	asideSince time.Time
}

func newBacklog() backlog {
	return backlog{full: map[streamID]bool{}, marked: map[streamID]bool{}, emptied: map[streamID]uint64{}}
}

func (b *backlog) note(stream *Stream) {
	keep := func(set map[streamID]bool, member bool) {
		if member {
			set[stream.id()] = true
		} else if len(set) > 0 {
			delete(set, stream.id())
		}
	}
	keep(b.full, stream.tail.isFull() && !b.isAside(stream.id()))
	keep(b.marked, stream.marked)
}

// noteEmptied has the stream's record removed once the log is trimmed up to its present end.
func (b *backlog) noteEmptied(stream *Stream, logEnd uint64) {
	b.emptied[stream.id()] = logEnd
	b.folded++
}

func (b *backlog) isClosing() bool { return b.closingThrough > 0 }
func (b *backlog) stopClosing()    { b.closingThrough, b.closing = 0, nil }

// countPending needs the writer lock.
func (s *Store) countPending() int {
	b := &s.backlog
	count := len(b.full) + len(b.marked) + len(b.closing) + len(s.current.markers)
	for _, due := range [...]bool{
		b.isClosing(), s.logIsFull(), s.isWorthFolding(whileIdle), s.shouldTrimLog(whileIdle),
		s.hasDirtyLog(whileIdle), s.dirtySegment(whileIdle) != nil, s.hasDirtyRollups(whileIdle),
	} {
		if due {
			count++
		}
	}
	return count
}

func (s *Store) wakeMerger() {
	pause.Wake(s.wake)
}

func (s *Store) runMerger() {
	idle, retry := time.NewTimer(idleAfter), backoff.NewExponentialBackOff()
	defer idle.Stop()
	retry.MaxInterval = 10 * time.Second
	var failing bool
	for {
		level := urgent
		select {
		case <-s.stop:
			return
		case <-idle.C:
			level = whileIdle
		case <-s.wake:
			if failing {
				continue
			}
			idle.Reset(idleAfter)
		}
		err := s.maintain(level)
		if err != nil && !failing && !s.isClosed() {
			s.log.Errorf("Merging failed, and is tried again until it succeeds: %v", err)
		}
		failing = err != nil
		if failing {
			idle.Reset(retry.NextBackOff())
		} else {
			retry.Reset()
		}
	}
}

// Settle finishes all merges and deletes now, and frees the space that they leave.
func (s *Store) Settle() error { return s.maintain(everything) }

func (s *Store) maintain(level effort) error {
	s.merging.Lock()
	defer s.merging.Unlock()
	s.mu.RLock()
	pending := s.pending
	s.mu.RUnlock()
	if s.isFull() {
		level = everything
	}
	if pending == 0 && level < everything {
		return nil
	}
	if err := s.mergeAll(level); err != nil {
		return err
	}
	if err := s.freeGarbage(level); err != nil {
		return err
	}
	return s.foldLogInSlices()
}

// mergeAll takes steps until no work of that level is left.
func (s *Store) mergeAll(level effort) error {
	return s.repeat(func(t *Tx) (bool, error) { return t.mergeStep(level) })
}

// repeat makes one change after the other, until step reports that it has found no work.
func (s *Store) repeat(step func(*Tx) (found bool, err error)) (err error) {
	for found := true; found && err == nil; {
		err = s.updateOthers(func(t *Tx) (err error) {
			found, err = step(t)
			return err
		})
	}
	return err
}

// hasWrittenEnough ends a step. That is sooner on a small disk, where the working room must hold it
// twice over beside a compaction.
func (t *Tx) hasWrittenEnough() bool {
	return int64(len(t.batch.Dump())) >= min(stepBytes, 2*t.store.budget.tableSize)
}

// mergeStep does one batch of work, and reports whether it found any.
func (t *Tx) mergeStep(level effort) (bool, error) {
	s, b := t.store, &t.store.backlog
	if len(b.aside) > 0 && time.Since(b.asideSince) >= retryAsideAfter {
		s.retryAside()
	}
	switch {
	case level >= urgent && t.isDeleting() && !t.mustFreeFirst():
		return true, t.reclaim()
	case s.shouldTrimLog(level):
		t.trimLog(level)
		return true, nil
	case (b.isClosing() || s.logIsFull() || s.isWorthFolding(level)) && t.hasRoomToFoldLog():
		return true, t.foldForClosing()
	case len(b.full) > 0 && !s.isFull(): // a fold takes room before it frees any
		var streams []*Stream
		for _, id := range slices.SortedFunc(maps.Keys(b.full), streamID.compare) {
			streams = append(streams, t.stream(id))
		}
		return true, t.foldSome(streams, math.MaxUint64)
	}
	return false, nil
}
