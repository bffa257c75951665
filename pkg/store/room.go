package store

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

const (
	// Without a setting, the reserve is a twentieth of the disk up to largestReserve.
	largestReserve = 256 << 20
	// fillingShare of the usable disk sets off the warning.
	fillingShare = 0.8
	// Tables are smaller on a small disk, and so is the room that compacting them takes.
	smallestTable, largestTable = 64 << 10, 4 << 20
	// compactionTables is the size of the largest usual compaction, in tables.
	compactionTables = 32
	// commitRoom is the part of the working room that is for the commit that fills the disk.
	commitRoom = 2 << 20
	// compactAgainAfter spares the flash a compaction that has just failed for want of room.
	compactAgainAfter = time.Minute
	// Growth is judged over the last day.
	growthStep, growthSteps = 10 * time.Minute, 144
	leastGrowthTime         = 10 * time.Second
	longestBacklog          = 7 * 24 * time.Hour
)

// Room describes the disk under the store.
type Room struct {
	disk.Usage
	// Reserve is the free space that the store leaves alone.
	Reserve int64
	// Left is what new events may still take: Free, less the reserve and the room to compact in.
	Left int64
	// Filling is set from 80% use on, and Full while new events are refused.
	Filling, Full bool
	// DaysLeft is how long Left lasts at the last day's growth, less what imports and backlogs from before have added. It is nil while the store does not grow.
	DaysLeft *float64
}

// budget shares out the disk.
type budget struct {
	reserve, tableSize int64
	// capacity is the most that the store could take if it had the disk to itself.
	capacity int64
	tables   atomic.Int64 // how many there were when they were last added up
	// unwritten is the size of the tables less all that had been written, when they were last added up.
	unwritten atomic.Int64

	mu            sync.Mutex
	filling, full bool
	warned        time.Time
	lastFull      time.Time // zero unless the log's last word is that the disk is full
	sizes         []sizeAt
	taken         taken
	// tooLittle is the free space with which a compaction last ran into the end of the disk, at ranOut.
	tooLittle int64
	ranOut    time.Time
}

type sizeAt struct {
	at    time.Time
	bytes int64
	taken
}

// taken counts the readings that have been committed, and those of them that were from before the time over which growth is judged.
type taken struct{ all, past int64 }

func (b *budget) plan(usage disk.Usage, minFreeSpace int64) {
	total := usage.Used + usage.Free
	b.tableSize = min(max(total/256, smallestTable), largestTable)
	if b.reserve = minFreeSpace; b.reserve == 0 {
		b.reserve = min(total/20, largestReserve)
	}
	// A quota is cut to the capacity, so a mistyped reserve must not bring that near 0.
	b.capacity = max(total-b.reserve-commitRoom-compactionTables*b.tableSize, total/2)
}

// workingRoom is kept above the reserve for compactions, which write before
// they free. None can need more than the store holds. A store under a quota is
// always being compacted, so half of this room is then in use without the disk being full.
func (s *Store) workingRoom() int64 {
	b := &s.budget
	room := commitRoom + min(compactionTables*b.tableSize, 2*b.tableSize+b.unwritten.Load()+s.files.Written.Load())
	if s.quota.Load() > 0 {
		return room / 2
	}
	return room
}

// addUpTables lets the working room shrink with the store.
func (s *Store) addUpTables() {
	v, err := s.acquire(nil)
	if err != nil {
		return
	}
	defer v.release()
	written := s.files.Written.Load()
	tables, err := v.db.TableSizes()
	if err == nil {
		s.budget.unwritten.Store(tables.Bytes - written)
		s.budget.tables.Store(tables.Count)
	}
}

// measure looks at the disk, and logs the changes between roomy, filling and full.
func (s *Store) measure() (Room, error) {
	b := &s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	usage, err := s.files.Usage()
	if err != nil {
		return Room{}, fmt.Errorf("measure the free space: %w", err)
	}
	working := s.workingRoom()
	room := Room{Usage: usage, Reserve: b.reserve, Left: max(0, usage.Free-b.reserve-working)}
	// Each state is left a little later than it is entered, so that it does not flicker.
	share := float64(usage.Used) / float64(max(1, usage.Used+room.Left))
	room.Full = room.Left == 0 || b.full && room.Left < working/4
	room.Filling = room.Full || share >= fillingShare || b.filling && share >= fillingShare-0.02
	if room.Full != b.full {
		s.wakeMerger()
	}
	switch {
	case room.Full:
		if b.lastFull.IsZero() {
			s.log.Errorf("No events are taken until there is room: %v", room.fullError())
		}
		b.lastFull = time.Now()
	case !b.lastFull.IsZero():
		// The room that a compaction gives back is soon used up, and is not worth a line.
		if room.Left > working || time.Since(b.lastFull) >= time.Minute {
			b.lastFull = time.Time{}
			s.log.Infof("The disk has room again, %s for new events", size(room.Left))
		}
	case room.Filling && !b.filling && time.Since(b.warned) >= time.Hour:
		b.warned = time.Now()
		s.log.Warnf("The disk is filling: %s is left for new events. Free some space, or set HISTORIAN_RETENTION_MAXSIZE", size(room.Left))
	}
	b.filling, b.full = room.Filling, room.Full
	return room, nil
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func (r Room) fullError() error {
	return fmt.Errorf("%w: %s of space is free, and the store keeps a reserve of %s (HISTORIAN_STORE_MINFREESPACE) "+
		"and room to compact; free some space, delete readings, or set a lower HISTORIAN_RETENTION_MAXSIZE",
		ErrFull, size(r.Free), size(r.Reserve))
}

// isFull is what the last measure found.
func (s *Store) isFull() bool {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	return s.budget.full
}

// admit decides whether there is room for t. On a full disk it refuses what
// senders bring, and lets deletes and small state through while they fit at all.
func (s *Store) admit(t *Tx) error {
	room, err := s.measure()
	if err != nil {
		return err
	}
	if t.takesIn || t.lastSeq != s.current.lastSeq {
		return s.admitIntake(room, int64(len(t.batch.Dump())))
	}
	if !room.Full {
		return nil
	}
	const block = 4 << 10
	need := int64(len(t.batch.Dump())) + 2*block
	if len(t.markers) <= len(s.current.markers) {
		need += leastSpare // which is for deletes alone
	} else {
		room.Free, err = s.releaseSpareIfShort(need)
		s.budget.noteTooLittle(0) // a compaction has less to write after a delete
	}
	if err == nil && room.Free < need {
		return room.fullError()
	}
	return err
}

// admitIntake wants room for a batch twice over, as it is in the journal while it becomes a table.
// A batch that is out of proportion to the disk might wait for that for ever, and so is refused for good.
func (s *Store) admitIntake(room Room, batch int64) error {
	switch {
	case room.Full:
		return room.fullError()
	case 2*batch <= room.Free-room.Reserve:
		return nil
	case batch > (commitRoom+compactionTables*s.budget.tableSize)/4:
		return fmt.Errorf("a write of %s is %w, which has %s free", size(batch), ErrTooLarge, size(room.Free))
	}
	return room.fullError()
}

// mustFreeFirst holds up a delete on a full disk, as the blocks that it rewrites take room until the old ones are freed.
func (t *Tx) mustFreeFirst() bool { return t.store.hasMuchGarbage(&t.version) && t.store.isFull() }

func (s *Store) hasMuchGarbage(v *version) bool {
	var garbage int64
	for i := range v.segments {
		garbage += v.segments[i].garbage
	}
	return garbage >= compactionTables/4*s.budget.tableSize
}

// makeRoomToRewrite frees removed blocks if the disk is full or nearly so.
func (s *Store) makeRoomToRewrite() error {
	room, err := s.measure()
	if err != nil || room.Left > s.workingRoom() {
		return err
	}
	v, err := s.acquire(nil)
	if err != nil {
		return err
	}
	v.release()
	if !s.hasMuchGarbage(v) {
		return nil
	}
	return s.FreeRemoved()
}

// admitCompaction refuses a compaction that would only run into the end of the disk.
func (s *Store) admitCompaction() (free int64, err error) {
	room, err := s.measure()
	if err == nil && room.Free < s.budget.leastToCompact() {
		err = room.fullError()
	}
	return room.Free, err
}

func (b *budget) leastToCompact() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.ranOut) < compactAgainAfter {
		return b.tooLittle + 2*b.tableSize
	}
	return 2 * b.tableSize
}

func (b *budget) noteTooLittle(free int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tooLittle, b.ranOut = free, time.Now()
}

// storedBytes is the size of the blocks, which unlike the folder's does not swing with compactions.
func (s *Store) storedBytes() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	bytes := s.catalog.tails.bytes
	if s.current != nil {
		for i := range s.current.segments {
			bytes += s.current.segments[i].bytes
		}
	}
	return bytes
}

// noteSize records the size if it is due, and returns it with the oldest on record.
func (b *budget) noteSize(bytes int64) (then, now sizeAt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now = sizeAt{time.Now(), bytes, b.taken}
	if len(b.sizes) == 0 || now.at.Sub(b.sizes[len(b.sizes)-1].at) >= growthStep {
		b.sizes = append(b.sizes[max(0, len(b.sizes)-growthSteps):], now)
	}
	return b.sizes[0], now
}

// noteCommit puts a live event that is older than any backlog down to its device's clock.
func (b *budget) noteCommit(events []*event.Event, from []event.Provenance, outcomes []Outcome) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.sizes) == 0 {
		return
	}
	since := b.sizes[0].at.UnixNano()
	for i, e := range events {
		if outcomes[i] != Stored {
			continue
		}
		b.taken.all += int64(len(e.Readings))
		if at := event.LikelyTime(e.Origin); at < since && (from[i].History || at > since-int64(longestBacklog)) {
			b.taken.past += int64(len(e.Readings))
		}
	}
}

func daysLeft(left int64, then, now sizeAt) *float64 {
	elapsed, grown := now.at.Sub(then.at), float64(now.bytes-then.bytes)
	if all := now.all - then.all; all > 0 {
		grown *= 1 - float64(now.past-then.past)/float64(all)
	}
	switch {
	case left == 0:
		return new(0.0)
	case grown <= 0 || elapsed < leastGrowthTime:
		return nil
	}
	return new(float64(left) / grown * elapsed.Hours() / 24)
}

// Room never waits for a write.
func (s *Store) Room() (Room, error) {
	room, err := s.measure()
	if err == nil {
		then, now := s.budget.noteSize(s.storedBytes())
		room.DaysLeft = daysLeft(room.Left, then, now)
	}
	return room, err
}
