package store

import "sync"

const (
	// leastSpare is enough to record a delete.
	leastSpare = 32 << 10
	// largestSpare and sparesInLimit bound the spare after a very large commit.
	largestSpare  = 16 << 20
	sparesInLimit = 32
	// manifestPerTable is more than a table's entry in LevelDB's manifest.
	manifestPerTable = 256
	// freeBesideSpare must be left, or the spare does not grow.
	freeBesideSpare = 1 << 20
)

// spare is disk space that the store holds back, so that it can open and record
// a delete when other programs have taken every free byte.
type spare struct {
	mu   sync.Mutex
	held int64
}

// roomToOpen is what LevelDB writes when it opens after a batch of that size:
// a new manifest, and the journal as a table.
func (s *Store) roomToOpen(batch int) int64 {
	journal := s.files.JournalBytes.Load() + int64(batch)
	return journal + journal/4 + s.budget.tables.Load()*manifestPerTable
}

func (s *Store) spareNeeded(batch int) int64 {
	return leastSpare + min(s.roomToOpen(batch), s.withinLimit(largestSpare, sparesInLimit))
}

// growSpare runs before each batch is written. It grows the spare by more than is needed, and so rarely has work to do.
func (s *Store) growSpare(batch int) {
	s.spare.mu.Lock()
	defer s.spare.mu.Unlock()
	needed := s.spareNeeded(batch)
	if s.spare.held >= needed {
		return
	}
	needed += needed / 8
	usage, err := s.files.Usage()
	if err == nil && usage.Free > needed+freeBesideSpare && s.files.HoldSpare(needed) == nil {
		s.spare.held = needed
	}
}

// shrinkSpare gives back what a burst of writes has left the spare with.
func (s *Store) shrinkSpare() {
	s.spare.mu.Lock()
	defer s.spare.mu.Unlock()
	needed := s.spareNeeded(0)
	if s.spare.held > needed+needed/2 && s.files.HoldSpare(needed) == nil {
		s.spare.held = needed
	}
}

// releaseSpareIfShort gives up the spare if fewer bytes than that are free, and returns how many are free then.
func (s *Store) releaseSpareIfShort(needed int64) (free int64, err error) {
	s.spare.mu.Lock()
	defer s.spare.mu.Unlock()
	usage, err := s.files.Usage()
	if err == nil && usage.Free < needed && s.files.HoldSpare(0) == nil {
		s.spare.held = 0
		usage, err = s.files.Usage()
	}
	return usage.Free, err
}
