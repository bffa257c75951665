package store

import (
	"slices"
	"time"
)

// While a View is open, LevelDB keeps all that was deleted since, and it never
// comes back to old blocks by itself. So freeing them waits for older Views.

// mostPinned is how long after its version was replaced a View is waited for.
const mostPinned = time.Second

// retired is a version that has been replaced, and that a View may still use.
type retired struct {
	*version
	at time.Time
}

// retire replaces the current version. It needs both locks.
func (s *Store) retire(next *version) {
	s.current.release()
	s.retired = append(s.retired, retired{s.current, time.Now()})
	s.retired = slices.DeleteFunc(s.retired, func(r retired) bool { return r.users.Load() == 0 || r.db != next.db })
	s.current = next
}

// waitForViews reports whether every View from before that change has been closed.
// If not, the merger is woken later.
func (s *Store) waitForViews(change uint64) bool {
	s.mu.RLock()
	older := slices.Clone(s.retired)
	s.mu.RUnlock()
	for _, r := range older {
		if r.changes >= change || r.users.Load() == 0 || r.db.Err() != nil {
			continue
		}
		select {
		case <-r.unused:
		case <-time.After(mostPinned - time.Since(r.at)):
			time.AfterFunc(mostPinned, s.wakeMerger)
			return false
		}
	}
	return true
}
