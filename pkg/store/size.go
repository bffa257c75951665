package store

import (
	"os"
	"time"
)

// relistAfter is how long a file that LevelDB did not write may go unnoticed.
const relistAfter = 5 * time.Second

// listing is what the folder was found to hold beyond guardedDisk.held.
type listing struct {
	rest int64
	at   time.Time
}

// FolderSize follows what LevelDB writes and removes, since listing thousands of files would cost more than a commit.
func (s *Store) FolderSize() int64 {
	last := s.listed.Load()
	if last == nil || time.Since(last.at) >= relistAfter {
		before := s.files.held()
		fresh := &listing{sizeOfFiles(s.settings.Dir, func(string) bool { return true }) - before, time.Now()}
		if last != nil && s.files.held() != before {
			fresh.rest = last.rest // a listing of files that were changing is the less exact
		}
		last = fresh
		s.listed.Store(last)
	}
	return last.rest + s.files.held()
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
