package store

import (
	"bytes"
	"slices"
	"time"
	"weak"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// The commit log can lose pages only at its start, and a slow stream holds on to that. So when the log is full it
// is closed: every tail is folded, however short. The pages are then trimmed, and LevelDB is made to free them.
// All here needs the writer lock, unless it says otherwise.

const (
	// mostLogEntries bounds the memory that the tails take.
	mostLogEntries = 2 << 20
	// logInQuota keeps the log, and the blocks that it becomes, within the room that a compaction has.
	logInQuota = 8
	// leastFolded is the fewest events and readings worth a large block when the store is idle.
	leastFolded = 1024
	// blockOverhead is about what a large block and its stream's record take beside the events.
	blockOverhead = 512
	// removedStaysFor is how long removed readings may stay in the log, and so on the disk and in backups.
	// Closing it for each delete would cut every stream's blocks short.
	removedStaysFor = time.Hour
	// stepPages bounds one step of trimming.
	stepPages = 1024
)

// commitLog describes the pages from logStart to logEnd. Versions share pages, which is only ever appended to.
type commitLog struct {
	pages    []pageSummary
	nextPage pageSummary // of the entries since the last page
	logBytes int64
}

func (l *commitLog) addPage(data []byte) {
	const keyAndLengths = 20
	size := len(data) + keyAndLengths
	l.nextPage.size = int32(size)
	l.pages, l.nextPage = append(l.pages, l.nextPage), pageSummary{}
	l.logBytes += int64(size)
}

// logLimit is the size at which the log is closed.
func (s *Store) logLimit() int64 { return s.withinLimit(s.segmentLimit(), logInQuota) }

func (s *Store) logIsFull() bool {
	tails := &s.catalog.tails
	if len(s.backlog.aside) > 0 {
		// The log cannot be trimmed, but the other streams are still folded as often.
		return tails.bytes-s.asideTailBytes() >= s.logLimit()
	}
	return tails.streams > 0 && (s.current.logBytes >= s.logLimit() || tails.entries >= mostLogEntries) ||
		s.current.openSegment().bytes+tails.bytes >= s.segmentLimit()
}

// logIsOverfull reports whether commits are outrunning a closing.
func (s *Store) logIsOverfull() bool {
	return len(s.backlog.aside) == 0 && s.current.logBytes >= s.logLimit()+s.logLimit()/4
}

// isWorthFolding reports whether to close the log early: if its streams would make good blocks, or if
// much of it is dead weight.
func (s *Store) isWorthFolding(level effort) bool {
	const leastBytes, leastDeadBytes = 64 << 10, 32 * blockOverhead // for each stream
	tails, logBytes := s.catalog.tails, s.current.logBytes
	for _, failure := range s.backlog.aside {
		if stream := s.catalog.get(failure.id); stream != nil {
			tails.count(&stream.tail, -1)
		}
	}
	if s.backlog.mustClose && tails.streams > 0 {
		return true
	}
	if level < whileIdle || tails.streams == 0 || level == whileIdle && logBytes < leastGarbage {
		return false
	}
	if tails.items >= tails.streams*leastFolded || tails.bytes >= tails.streams*leastBytes {
		return true
	}
	wantsSpace := level == everything || s.backlog.hasRemoved
	return wantsSpace && len(s.backlog.aside) == 0 && logBytes-tails.bytes >= tails.streams*leastDeadBytes ||
		s.isFull() && level == everything && len(s.backlog.aside) == 0 && s.foldingFreesRoom()
}

// noteRemoval has the log closed within removedStaysFor.
func (s *Store) noteRemoval() {
	if !s.backlog.hasRemoved {
		s.backlog.hasRemoved = true
		store := weak.Make(s) // the timer must not keep a closed store in memory
		time.AfterFunc(removedStaysFor, func() {
			if s := store.Value(); s != nil {
				s.closeLogAfterRemoval()
			}
		})
	}
}

// closeLogAfterRemoval takes the writer lock. If the store takes no change, its next load notes the removal again.
func (s *Store) closeLogAfterRemoval() {
	_ = s.Update(func(*Tx) error {
		b := &s.backlog
		b.mustClose = b.mustClose || b.hasRemoved && s.catalog.tails.streams > 0
		b.hasRemoved = false
		return nil
	})
	s.wakeMerger()
}

// foldedSize is the most that the tails should take as large blocks.
func (s *Store) foldedSize() int64 {
	return s.catalog.tails.bytes + s.catalog.tails.streams*blockOverhead
}

func (s *Store) foldingFreesRoom() bool { return s.foldedSize() <= s.current.logBytes*3/4 }

// hasRoomToFoldLog lets a closing go on with a full disk only if it is sure to end, and to leave more room.
// A log that grew on a larger disk must be sure to end too.
func (t *Tx) hasRoomToFoldLog() bool {
	s := t.store
	if !s.isFull() && s.current.logBytes <= 2*s.logLimit() {
		return true
	}
	room, err := s.measure()
	fits := err == nil && room.Free-room.Reserve >= s.foldedSize()+4*s.budget.tableSize
	return fits && (!room.Full || s.foldingFreesRoom())
}

// foldForClosing takes one step of a closing, which it starts if need be.
func (t *Tx) foldForClosing() error {
	b := &t.store.backlog
	if !b.isClosing() {
		b.closingThrough, b.hasRemoved, b.mustClose = t.lastSeq, false, false
		for _, stream := range t.store.catalog.of(nil) {
			b.closing = append(b.closing, stream.id())
		}
	}
	isDone := func(id streamID) bool {
		stream := t.stream(id)
		return stream == nil || !stream.tail.startsBy(b.closingThrough)
	}
	var streams []*Stream
	for rest := b.closing; len(rest) > 0 && len(streams) < stepStreams; rest = rest[1:] {
		if !isDone(rest[0]) && !b.isAside(rest[0]) {
			streams = append(streams, t.stream(rest[0]))
		} else if len(streams) == 0 {
			b.closing = rest[1:] // only once it is seen to be done, as this batch may yet fail
		}
	}
	if len(streams) > 0 {
		return t.foldSome(streams, b.closingThrough)
	}
	allDone := !slices.ContainsFunc(b.aside, func(failure streamError) bool { return !isDone(failure.id) })
	if allDone && t.openSegment().bytes >= t.store.segmentLimit()/3 {
		t.closeSegment(b.closingThrough)
	}
	b.stopClosing()
	b.folded, b.mustTrim = b.folded+1, true
	return nil
}

// shouldTrimLog spaces the tries, each of which looks at every stream.
func (s *Store) shouldTrimLog(level effort) bool {
	b := &s.backlog
	if b.folded == 0 || b.isClosing() && !s.isFull() {
		return false
	}
	return s.mustTrimLog(level) || b.folded > s.logLimit()/16+1
}

func (s *Store) mustTrimLog(level effort) bool {
	return level >= whileIdle || s.backlog.mustTrim || s.logIsFull()
}

// trimLog removes some of the pages that come before every tail, and then the records of emptied
// streams that went with them.
func (t *Tx) trimLog(level effort) {
	b := &t.store.backlog
	keptPage := t.logEnd
	for _, streams := range t.store.catalog.devices {
		for _, stream := range streams {
			if !stream.tail.isEmpty() {
				_, at := stream.tail.first()
				keptPage = min(keptPage, at.page())
			}
		}
	}
	if 4*(keptPage-t.logStart) < 3*(t.logEnd-t.logStart) && !t.store.mustTrimLog(level) {
		b.folded = 1 // LevelDB would rewrite all the pages that stay, so they had better be few
		return
	}
	if t.logStart < keptPage {
		b.mustTrim = true
		for end := min(keptPage, t.logStart+stepPages); t.logStart < end; t.logStart++ {
			t.batch.Delete(layout.LogKey(t.logStart))
			t.logBytes -= int64(t.pages[0].size)
			t.logGarbage += int64(t.pages[0].size)
			t.pages = t.pages[1:]
		}
		return
	}
	for id, logEnd := range b.emptied {
		if logEnd > t.logStart {
			continue
		}
		if t.stream(id) == nil { // or else it has events again
			t.batch.Delete(layout.StreamRecordKey(layout.StreamKeyOf(id.device, id.lane)))
		}
		t.forgotten = append(t.forgotten, id)
		if len(t.forgotten) >= stepPages {
			return
		}
	}
	if t.forgotten == nil {
		b.folded, b.mustTrim = 0, false
	}
}

func (s *Store) hasDirtyLog(level effort) bool {
	least := s.logLimit() / 2
	switch level {
	case everything:
		least = 1
	case whileIdle:
		least = min(least, leastGarbage)
	default:
	}
	return s.current.logGarbage >= max(least, 1)
}

// freeLog has LevelDB free the trimmed pages. They lie at the end of all keys, so it rewrites little else.
// It takes the writer lock for each step.
func (s *Store) freeLog(level effort) error {
	var garbage int64
	var change uint64
	var keys util.Range
	err := s.repeat(func(t *Tx) (bool, error) {
		if s.shouldTrimLog(level) {
			t.trimLog(level)
			return true, nil
		}
		if s.hasDirtyLog(level) {
			garbage, change = t.logGarbage, s.current.changes
			keys = util.Range{Start: layout.LogKey(t.logStart - 1), Limit: layout.LogKey(0)}
		}
		return false, nil
	})
	if err != nil || garbage == 0 || !s.waitForViews(change) {
		return err
	}
	if err := s.compact(&keys); err != nil {
		return err
	}
	if err := s.compactLeftovers(&keys); err != nil {
		return err
	}
	return s.Update(func(t *Tx) error {
		t.logGarbage -= garbage
		return nil
	})
}

// compactLeftovers frees the trimmed pages that a View held while they reached LevelDB's last level. That is
// rewritten only under something new, so it deletes a key that no record has from each table that is still there.
func (s *Store) compactLeftovers(keys *util.Range) error {
	found := false
	err := s.Update(func(t *Tx) error {
		tables, err := t.db.TableSizes(*keys)
		if err != nil || tables.OfKeys <= 2*pageSize {
			return err
		}
		found = true
		t.batch.Delete(keys.Start)
		starts, err := ldb.FirstKeys(s.files)
		for _, key := range starts {
			if bytes.Compare(key, keys.Start) > 0 {
				t.batch.Delete(append(key, 0))
			}
		}
		return err
	})
	if err != nil || !found {
		return err
	}
	return s.compact(keys)
}

// foldLogInSlices packs a log that is too large to close on this disk, if each slice makes good blocks.
// A quota then judges the events by their size in blocks. It takes the writer lock for each step.
func (s *Store) foldLogInSlices() error {
	for end := s.LastSeq(); ; {
		ends, folded := s.slicesOfLog(), false // the slices grow as room is freed
		if len(ends) == 0 || ends[0] > end {
			return nil
		}
		err := s.repeat(func(t *Tx) (bool, error) {
			tails := &s.catalog.tails
			if !folded && tails.bytes/int64(len(ends)+1) < tails.streams*8*blockOverhead {
				return false, nil
			}
			streams := slices.DeleteFunc(s.catalog.of(nil), func(stream *Stream) bool {
				return !stream.tail.startsBy(ends[0]) || s.backlog.isAside(stream.id())
			})
			if len(streams) == 0 {
				return false, nil
			}
			folded = true
			return true, t.foldSome(streams, ends[0])
		})
		if err != nil || !folded {
			return err
		}
		if err := s.freeLog(everything); err != nil {
			return err
		}
	}
}
