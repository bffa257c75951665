package store

import (
	"math"
	"path/filepath"
	"sort"
	"syscall"
	"time"

	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// The store does not enforce a quota: retention does, with Expire and Free.
// The store keeps its own slack in proportion to it or, without one, to a small disk.
const (
	segmentsInQuota  = 32
	tablesInQuota    = 256
	logsInQuota      = 8
	manifestsInQuota = 32

	leastQuotaTable = 128 << 10
	smallQuota      = 256 << 20
	// smallDisk is the capacity below which the default sizes would outgrow the working room.
	smallDisk = 1 << 30
	// commitsInLimit keeps commits small, as the folder holds several of them twice during a compaction.
	commitsInLimit = 128
	// mostBraking is how long one commit waits for a purge.
	mostBraking = 2 * time.Second
)

// SetQuota fits segments, logs and LevelDB's files to a data folder of that
// size, or of any size if it is 0. A change reopens LevelDB, which long-lived Views do not survive.
// It returns the quota in force, which is no more than the disk could hold.
func (s *Store) SetQuota(bytes int64) int64 {
	bytes = min(bytes, s.budget.capacity)
	if s.quota.Load() == bytes {
		return bytes
	}
	defer s.wakeMerger()
	s.merging.Lock()
	defer s.merging.Unlock()
	s.writer.Lock()
	defer s.writer.Unlock()
	s.quota.Store(bytes)
	if s.ready() == nil {
		_ = s.reopen() // Health reports it
	}
	return bytes
}

// Capacity is the most that the data folder could take if it had the disk to itself.
func (s *Store) Capacity() int64 { return s.budget.capacity }

// sizeLimit is the size that the folder is fitted to, or 0 if it has room for the default sizes.
func (s *Store) sizeLimit() int64 { return s.limitUnder(s.quota.Load()) }

func (s *Store) limitUnder(quota int64) int64 {
	if quota == 0 && s.budget.capacity < smallDisk {
		return s.budget.capacity
	}
	return min(quota, s.budget.capacity)
}

// withinLimit lowers a size to that share of the size limit.
func (s *Store) withinLimit(size, share int64) int64 {
	if limit := s.sizeLimit(); limit > 0 {
		return min(size, limit/share)
	}
	return size
}

// FitCommit lowers the bytes of one commit to what suits the disk and a quota, which may be 0.
func (s *Store) FitCommit(size, quota int64) int64 {
	if limit := s.limitUnder(quota); limit > 0 {
		return min(size, limit/commitsInLimit)
	}
	return size
}

// segmentWithinLimit lets a segment take more of the limit where there are so many
// series or streams that much of their blocks would otherwise be headers.
func (s *Store) segmentWithinLimit(size int64) int64 {
	const leastPerSeries, leastPerStream = 4 << 10, 8 << 10
	forSeries := min(s.withinLimit(size, 16), int64(s.catalog.series)*leastPerSeries)
	forStreams := min(s.withinLimit(size, 4), int64(s.catalog.streams)*leastPerStream)
	return max(s.withinLimit(size, segmentsInQuota), forSeries, forStreams)
}

// fitToQuota keeps level 1 small and level 2 unbounded. The tombstones of the
// oldest blocks share a table with the newest blocks, so each purge rewrites all of level 1.
func fitToQuota(quota int64, options *opt.Options) *opt.Options {
	if quota > 0 {
		table := int(min(max(quota/tablesInQuota, leastQuotaTable), int64(options.CompactionTableSize)))
		options.WriteBuffer, options.CompactionTableSize, options.CompactionTotalSize = table, table, table
		options.CompactionTotalSizeMultiplierPerLevel = []float64{1, min(max(2, float64(quota)/64/float64(table)), 25), math.MaxInt32}
		options.CompactionGPOverlapsFactor = 2
		if quota < smallQuota {
			// A table of level 0 is as large as a commit, and they are all compacted at once.
			options.CompactionL0Trigger, options.WriteL0SlowdownTrigger, options.WriteL0PauseTrigger = 2, 3, 3
		}
	}
	return options
}

// Footprint says what the data folder is made of, in bytes.
type Footprint struct {
	Folder int64
	// Blocks are the events, and Rollups what is left of expired ones.
	Blocks, Rollups int64
	// Garbage is removed blocks that are still in the folder.
	Garbage int64
	// Other is what removing events would not free. The rest of the folder is the blocks' headers and index.
	Other int64
}

// Footprint leaves out what goes by itself: the tables that a compaction is writing or has replaced, and the spare.
func (s *Store) Footprint() (f Footprint, err error) {
	v, err := s.acquire(nil)
	if err != nil {
		return f, err
	}
	defer v.release()
	f.Blocks, f.Garbage = v.logBytes, v.logGarbage
	for i := range v.segments {
		f.Blocks, f.Garbage = f.Blocks+v.segments[i].bytes, f.Garbage+v.segments[i].garbage
	}
	tables, err := v.db.TableSizes(util.Range{Start: []byte{prefixTable}, Limit: []byte{prefixRollup + 1}})
	files := sizeOfFiles(s.settings.Dir, func(name string) bool { return filepath.Ext(name) != ".ldb" && name != disk.SpareFile })
	f.Folder, f.Rollups, f.Other = tables.Bytes+files, v.rollupBytes, files+max(tables.OfKeys-v.rollupBytes, 0)
	return f, err
}

// Earliest returns the sequence up to which the blocks hold about that many bytes. It goes on to the end of
// a segment, where no block must be rewritten, if that takes at most slack more. It needs a view of all devices.
func (v *View) Earliest(bytes, slack int64) (through uint64, err error) {
	for i := range v.segments {
		g := &v.segments[i]
		if g.bytes > bytes+slack || g.through == stillOpen {
			return v.cutSegment(i, bytes)
		}
		bytes -= g.bytes
		if bytes <= 0 {
			return g.through, nil
		}
	}
	return 0, nil
}

// cutSegment takes the events of each block, and of each stream's tail, to be evenly spread over their sequences.
func (v *View) cutSegment(i int, bytes int64) (uint64, error) {
	type stretch struct{ after, length, bytes float64 }
	var stretches []stretch
	add := func(firstSeq, lastSeq uint64, bytes int64) {
		stretches = append(stretches, stretch{float64(firstSeq - 1), float64(lastSeq - firstSeq + 1), float64(bytes)})
	}
	for _, stream := range v.Streams {
		if !stream.tail.isEmpty() {
			firstSeq, _ := stream.tail.first()
			add(firstSeq, stream.lastSeq, stream.tail.bytes)
		}
	}
	err := v.eachInSegment(i, 0, math.MaxUint64, func(ref Ref) error {
		add(ref.FirstSeq, ref.LastSeq, int64(ref.Size))
		return nil
	})
	after, last := v.segments[i].after, min(v.segments[i].through, v.lastSeq)
	return after + uint64(sort.Search(int(min(last-after, math.MaxInt32)), func(n int) bool {
		taken := 0.0
		for _, s := range stretches {
			taken += s.bytes * min(max((float64(after)+float64(n)-s.after)/s.length, 0), 1)
		}
		return taken >= float64(bytes)
	})), err
}

// Free gives the space of all removed and merged blocks back to the disk now,
// and says what is left. It is not exact if a long-lived View holds some.
func (s *Store) Free() (left Footprint, exact bool, err error) {
	s.merging.Lock()
	defer s.merging.Unlock()
	var change uint64
	// LevelDB gets round to the directory and the index by itself, as each new block passes through them.
	keys := &util.Range{Start: []byte{layout.Stream}, Limit: []byte{prefixRolled}}
	if s.wasPinned {
		keys.Start = []byte{prefixDirectory}
	}
	err = s.mergeAll(urgent)
	if err == nil {
		err = s.foldLogInSlices()
	}
	if err == nil {
		err = s.mergeAll(urgent) // which may now have the room to close the log
	}
	if err == nil {
		err = s.Update(func(*Tx) error { change = s.current.changes; return nil })
	}
	if err == nil {
		exact, err = s.waitForViews(change), s.freeGarbage(everything)
	}
	if err == nil && exact {
		err = s.compact(keys)
	}
	if err == nil && exact && s.wasPinned {
		err = s.compactAgain(keys)
	}
	if s.wasPinned = !exact || s.wasPinned && err != nil; err == nil {
		left, err = s.Footprint()
	}
	return left, exact, err
}

// FreeRemoved is the cheap part of Free: it leaves alone what merges have shed.
func (s *Store) FreeRemoved() error {
	s.merging.Lock()
	defer s.merging.Unlock()
	return s.freeGarbage(everything)
}

// compactAgain frees what a View held in LevelDB's last level, which is rewritten only under
// something new. The range must just have been compacted, so that its two ends come down together.
func (s *Store) compactAgain(keys *util.Range) error {
	err := s.Update(func(t *Tx) error {
		t.batch.Delete(keys.Start)
		t.batch.Delete(keys.Limit)
		return nil
	})
	if err != nil {
		return err
	}
	return s.compact(keys)
}

// AdmitFileIn returns ErrFull if dir is on the store's disk, and that is down to its reserve.
func (s *Store) AdmitFileIn(dir string) error {
	var ours, theirs syscall.Stat_t
	if syscall.Stat(s.settings.Dir, &ours) != nil || syscall.Stat(dir, &theirs) != nil || ours.Dev != theirs.Dev {
		return nil //nolint:nilerr // writing the file will say what is wrong
	}
	room, err := s.measure()
	if err == nil && room.Free <= room.Reserve {
		return room.fullError()
	}
	return err
}

// Brake slows commits while the folder is over a size, until release is called.
// It is for the one purge that is under way, so that ingest cannot outrun it.
func (s *Store) Brake(size int64) (release func()) {
	b := &brake{size: size, released: make(chan struct{})}
	s.brake.Store(b)
	return func() {
		s.brake.Store(nil)
		close(b.released)
	}
}

type brake struct {
	size     int64
	released chan struct{}
}

func (s *Store) waitForPurge() {
	b := s.brake.Load()
	if b == nil {
		return
	}
	patience := time.After(mostBraking)
	for {
		changed := s.files.Changed()
		if s.FolderSize() <= b.size {
			return
		}
		select {
		case <-changed:
		case <-b.released:
			return
		case <-patience:
			return
		}
	}
}
