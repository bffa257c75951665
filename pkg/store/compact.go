package store

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// LevelDB frees deleted records only when it compacts them, which it may not
// do for a long time. This file asks it to, where that pays.

// dirtySegment returns a segment with garbage worth freeing, or nil. Freeing
// rewrites the live blocks among the dead ones.
func (s *Store) dirtySegment(level effort) *segment {
	least := s.withinLimit(s.settings.SegmentSize, segmentsInQuota) / 16
	if level >= whileIdle {
		least = min(least, leastGarbage)
	}
	for i := range s.current.segments {
		g := &s.current.segments[i]
		if g.garbage == 0 {
			continue
		}
		share := float64(g.lastDirty-g.firstDirty+1) / float64(s.current.endBlock(i)-g.firstBlock)
		pays := g.garbage >= least && float64(g.garbage) >= share*float64(g.bytes+g.garbage)/8
		if pays || g.bytes == 0 && g.through != stillOpen || level == everything {
			return g
		}
	}
	return nil
}

// compact runs beside commits. It fails if the database is closed under it.
func (s *Store) compact(keys *util.Range) error {
	// CompactRange overlooks the deletes in a full journal that is not yet a table, unless
	// the new journal has a key in the range too. This one is no record's.
	if journals, _ := s.files.List(storage.TypeJournal); len(journals) > 1 {
		if err := s.Update(func(t *Tx) error { t.batch.Delete(append(slices.Clip(keys.Start), 0)); return nil }); err != nil {
			return err
		}
	}
	select {
	case s.compaction <- struct{}{}:
		defer func() { <-s.compaction }()
	case <-s.stop:
		return ErrClosed
	}
	v, err := s.acquire(nil)
	if err != nil {
		return err
	}
	v.release()
	free, err := s.admitCompaction()
	if err != nil {
		return err
	}
	defer s.files.Borrow()() // it gives back more than it takes
	s.awaitLevelOne(v.db)
	for _, piece := range s.piecesThatFit(v.db, *keys, free) {
		if err = v.db.Noted(v.db.CompactRange(piece)); err != nil {
			break
		}
	}
	if errors.Is(s.files.Err(), syscall.ENOSPC) {
		s.budget.noteTooLittle(free)
	}
	return err
}

// piecesThatFit cuts a range into pieces of a few tables, if the disk has no room for a second copy of it.
// LevelDB would take the small tables of many deletes together, and rewrite all that lies under them at once.
func (s *Store) piecesThatFit(db *database, keys util.Range, free int64) (pieces []util.Range) {
	const tablesInPiece = 4
	tables, err := db.TableSizes(keys)
	if err != nil || 2*tables.OfKeys < free-s.budget.reserve {
		return []util.Range{keys}
	}
	starts, _ := ldb.FirstKeys(s.files) // with fewer, the pieces are only larger
	starts = slices.DeleteFunc(starts, func(key []byte) bool {
		return bytes.Compare(key, keys.Start) <= 0 || bytes.Compare(key, keys.Limit) >= 0
	})
	slices.SortFunc(starts, bytes.Compare)
	for i := tablesInPiece; i < len(starts); i += tablesInPiece {
		pieces = append(pieces, util.Range{Start: keys.Start, Limit: starts[i]})
		keys.Start = starts[i]
	}
	return append(pieces, keys)
}

// awaitLevelOne lets LevelDB move an overgrown level 1 down, which it does a table at a time, if the disk
// has no room for a second copy of that level. CompactRange would begin by making one.
// A lowered quota leaves such a level.
func (s *Store) awaitLevelOne(db *database) {
	const patience = 30 * time.Second
	for start := time.Now(); time.Since(start) < patience && s.files.Err() == nil && !s.isClosed(); {
		changed := s.files.Changed()
		tables, err := db.TableSizes()
		if err != nil || tables.LevelOne <= db.levelOneLimit {
			return
		}
		usage, err := s.files.Usage()
		if err != nil || usage.Free-s.budget.reserve > 2*tables.LevelOne {
			return
		}
		select {
		case <-changed:
		case <-s.stop:
		case <-time.After(100 * time.Millisecond): // LevelDB may move a table down as it is, which removes no file
		}
	}
}

// holdCompactions gives compact a moment to end, and lets none start until release is called.
// Closed under CompactRange, goleveldb loses nothing but races with itself on a channel.
func (s *Store) holdCompactions() (release func()) {
	select {
	case s.compaction <- struct{}{}:
		return func() { <-s.compaction }
	case <-time.After(drainTime):
		return func() {}
	}
}

func (s *Store) freeGarbage(level effort) error {
	for {
		var dirty *segment
		var step uint64
		if err := s.Update(func(t *Tx) error {
			if dirty = s.dirtySegment(level); dirty != nil {
				step = t.blocksPerCompaction(dirty)
			}
			return nil
		}); err != nil {
			return err
		} else if dirty == nil {
			return errors.Join(s.freeLog(level), s.freeRollups(level))
		} else if !s.waitForViews(dirty.dirtiedBy) {
			return nil
		}
		// LevelDB rewrites its last level only where something new comes down, and
		// the tombstones may be there already. These ones are for pages that no block has.
		err := s.Update(func(t *Tx) error {
			for number := dirty.firstDirty; number <= dirty.lastDirty; number++ {
				t.batch.Delete(pageKey(number, labelPage-1))
			}
			return nil
		})
		for first := dirty.firstDirty; first <= dirty.lastDirty && err == nil; first += step {
			err = s.compact(&util.Range{Start: pageKey(first, 0), Limit: pageKey(min(first+step, dirty.lastDirty+1), 0)})
		}
		if err == nil {
			err = s.Update(func(t *Tx) error {
				t.segmentOf(dirty.firstBlock).garbage -= dirty.garbage
				return nil
			})
		}
		if err == nil {
			err = s.mergeAll(urgent)
		}
		if err != nil {
			return err
		}
	}
}

// blocksPerCompaction keeps a compaction within the working room. LevelDB would
// take all the tables under scattered deletes at once, and write them anew before it frees one.
func (t *Tx) blocksPerCompaction(g *segment) uint64 {
	i := slices.IndexFunc(t.segments, func(other segment) bool { return other.firstBlock == g.firstBlock })
	share := float64(compactionTables/4*t.store.budget.tableSize) / float64(g.bytes+1)
	return 1 + uint64(min(share, 1)*float64(t.endBlock(i)-g.firstBlock))
}

// hasDirtyRollups asks for garbage in proportion to the rollups, which freeing it rewrites.
func (s *Store) hasDirtyRollups(level effort) bool {
	least := s.withinLimit(leastGarbage, tablesInQuota)
	if level == everything {
		least = 1
	}
	return s.current.rollupGarbage >= max(least, s.current.rollupBytes/8)
}

func (s *Store) freeRollups(level effort) error {
	var garbage int64
	var change uint64
	err := s.Update(func(t *Tx) error {
		if s.hasDirtyRollups(level) {
			garbage, change = t.rollupGarbage, s.current.changes
		}
		return nil
	})
	if err != nil || garbage == 0 {
		return err
	}
	s.waitForViews(change) // what a View still holds goes the next time
	if err := s.compact(&util.Range{Start: []byte{prefixRolled}, Limit: []byte{prefixRollup + 1}}); err != nil {
		return err
	}
	return s.Update(func(t *Tx) error { t.rollupGarbage -= garbage; return nil })
}
