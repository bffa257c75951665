package store

import (
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	// idleAfter is the silence after which the merger tidies the tail.
	idleAfter = 2 * time.Second
	// Gathers wait for gatherEvery, or for gatherStreams of their kind, so that
	// they share a sync, which spares the flash.
	gatherEvery   = 15 * time.Second
	gatherStreams = 32
	// leastUnsettled is the least change to the tail that is worth tidying.
	leastUnsettled = 512 << 10
	// stepBytes and stepStreams bound one batch of the merger, and so the time that a commit waits for it.
	stepBytes   = 512 << 10
	stepStreams = 256
)

var errTailMissing = errors.New("the stream's tail is missing")

// effort is how much the merger takes on.
type effort uint8

const (
	foldsOnly  effort = iota // full blocks, full segments and many gathers
	urgent                   // and deletes
	routine                  // and all gathers
	whileIdle                // and tidying the tail, if enough has changed
	everything               // and all that could make the store smaller
)

// backlog is the merger's work. The writer lock guards it.
type backlog struct {
	full, scattered, marked map[streamID]bool

	// While a segment closes, no later event is folded.
	closingThrough uint64
	closing        []streamID

	aside      asideList
	asideSince time.Time
}

func newBacklog() backlog {
	return backlog{full: map[streamID]bool{}, scattered: map[streamID]bool{}, marked: map[streamID]bool{}}
}

func (b *backlog) note(stream *Stream) {
	keep := func(set map[streamID]bool, member bool) {
		if member {
			set[stream.id()] = true
		} else if len(set) > 0 {
			delete(set, stream.id())
		}
	}
	full, workable := stream.tail.fills(1), !b.isAside(stream.id())
	keep(b.full, workable && full)
	keep(b.scattered, workable && !full && stream.tail.needsGathering())
	keep(b.marked, stream.marked)
}

// countPending needs the writer lock.
func (s *Store) countPending() int {
	b := &s.backlog
	count := len(b.full) + len(b.scattered) + len(b.marked) + len(b.closing) + len(s.current.markers)
	for _, due := range [...]bool{s.segmentIsFull(), s.isUnsettled(), s.dirtySegment(whileIdle) != nil, s.hasDirtyRollups(whileIdle)} {
		if due {
			count++
		}
	}
	return count
}

// isUnsettled asks for a change in proportion to the tail, so that a slow
// sensor does not make the merger rewrite the tail at every pause.
func (s *Store) isUnsettled() bool {
	return s.current.unsettled >= max(leastUnsettled, s.catalog.tailBytes/2)
}

func (s *Store) wakeMerger() {
	pause.Wake(s.wake)
}

func (s *Store) runMerger() {
	idle, retry := time.NewTimer(idleAfter), backoff.NewExponentialBackOff()
	defer idle.Stop()
	retry.MaxInterval = 10 * time.Second
	gathered := time.Now()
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
			if time.Since(gathered) >= gatherEvery {
				level, gathered = routine, time.Now()
			}
		}
		err := s.maintain(level)
		if err != nil && !failing && !s.isClosed() {
			s.log.Errorf("Merging failed, and is tried again until it succeeds: %v", err)
		}
		if failing = err != nil; failing {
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
	if level >= whileIdle {
		return s.tidyTail(level == everything)
	}
	return nil
}

// mergeAll takes steps until no work of that level is left.
func (s *Store) mergeAll(level effort) (err error) {
	for more := true; more && err == nil; {
		err = s.updateOthers(func(t *Tx) (err error) {
			more, err = t.mergeStep(level)
			return err
		})
	}
	return err
}

func (t *Tx) isLarge() bool { return len(t.batch.Dump()) >= stepBytes || len(t.edited) >= stepStreams }

// mergeStep does one batch of work, and reports whether it found any.
func (t *Tx) mergeStep(level effort) (bool, error) {
	b := &t.store.backlog
	if len(b.aside) > 0 && time.Since(b.asideSince) >= retryAsideAfter {
		t.store.retryAside()
	}
	switch {
	case level >= urgent && t.isDeleting() && !t.mustFreeFirst():
		return true, t.reclaim()
	case t.store.isFull():
		return false, nil // a fold takes room before it frees any
	case b.closingThrough > 0 || t.store.segmentIsFull() && t.lastSeq > t.openSegment().after:
		return true, t.foldForClosing()
	case len(b.full) > 0:
		return true, t.eachOf(b.full, func(stream *Stream) error { return t.fold(stream, stream.lastSeq) })
	case len(b.scattered) >= gatherStreams || level >= routine && len(b.scattered) > 0:
		return true, t.eachOf(b.scattered, func(stream *Stream) error { return t.gather(stream, stream.tail.gatheredSeq) })
	}
	return false, nil
}

// eachOf works on streams of the set until the batch is large.
func (t *Tx) eachOf(set map[streamID]bool, work func(*Stream) error) error {
	for id := range set {
		if err := work(t.stream(id)); err != nil || t.isLarge() {
			return err
		}
	}
	return nil
}

// foldForClosing folds all that the tail held when the segment filled, and then closes the segment.
func (t *Tx) foldForClosing() error {
	b := &t.store.backlog
	if b.closingThrough == 0 {
		b.closingThrough = t.lastSeq
		for _, stream := range t.store.catalog.of(nil) {
			b.closing = append(b.closing, stream.id())
		}
	}
	// A stream leaves the list only once it is seen to be done, as this batch may yet fail.
	isDone := func(id streamID) bool {
		stream := t.stream(id)
		return stream == nil || stream.tail.blocks == 0 || stream.tail.firstSeq > b.closingThrough
	}
	isPassed := func(id streamID) bool { return isDone(id) || b.isAside(id) }
	for len(b.closing) > 0 && isPassed(b.closing[0]) {
		b.closing = b.closing[1:]
	}
	if len(b.closing) == 0 {
		if !slices.ContainsFunc(b.aside, func(failure streamError) bool { return !isDone(failure.id) }) {
			t.closeSegment(b.closingThrough)
		}
		b.closingThrough, b.closing = 0, nil
	}
	for _, id := range b.closing {
		if !isPassed(id) {
			if err := t.fold(t.stream(id), b.closingThrough); err != nil || t.isLarge() {
				return err
			}
		}
	}
	return nil
}
