package store

import (
	"os"
	"time"
)

// relistAfter is how long a file that LevelDB did not write may go unnoticed.
const relistAfter = 5 * time.Second

// listing is what the folder was found to hold beyond disk.Guarded.Growth.
type listing struct {
	rest int64
	at   time.Time
}

// FolderSize follows what LevelDB writes and removes, since listing thousands of files would cost more than a commit.
func (s *Store) FolderSize() int64 {
	last := s.listed.Load()
	if last == nil || time.Since(last.at) >= relistAfter {
		written, removed := s.files.Written.Load(), s.files.Removed.Load()
		size := sizeOfFiles(s.settings.Dir, func(string) bool { return true })
		rest := size - (written - removed)
		if last != nil {
			// The listing is off by at most what changed while it ran, so only a larger difference counts.
			rest = min(max(last.rest, rest-(s.files.Written.Load()-written)), rest+(s.files.Removed.Load()-removed))
		}
		last = &listing{rest, time.Now()}
		s.listed.Store(last)
	}
	return last.rest + s.files.Growth()
}

// sizeOfFiles adds up some of the files in dir. Files that vanish meanwhile count as empty.
func sizeOfFiles(dir string, counts func(name string) bool) (size int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() || !counts(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}
