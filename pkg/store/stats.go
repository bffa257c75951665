package store

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

// Stats describes the store. The counts include data whose deletion the merger has yet to finish.
type Stats struct {
	Bytes            int64 // of the data folder
	Events, Readings int64
	Devices, Series  int
	Segments         int
	// PendingMerges is the merger's backlog. It reaches 0 a few seconds after
	// the last commit, and a moment later Bytes is as small as it will get.
	PendingMerges int
	LastSeq       uint64
	LastCommit    time.Time // zero if there was none since the start
	// BytesWritten and Syncs count since the start.
	BytesWritten, Syncs int64
	// Stalls are the writes that took over a second, and Stalled is their time, with that of one still waiting.
	Stalls  int64
	Stalled time.Duration
	Reopens int64
}

// SeriesCount is Stats().Series without ever listing the folder.
func (s *Store) SeriesCount() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.catalog.series
}

// Stats never waits for a write.
func (s *Store) Stats() Stats {
	s.mu.RLock()
	stats := Stats{
		Events: s.catalog.events, Readings: s.catalog.readings, Devices: len(s.catalog.devices), Series: s.catalog.series,
		PendingMerges: s.pending, LastCommit: s.lastCommit, BytesWritten: s.files.Written.Load(), Syncs: s.files.Syncs.Load(),
	}
	if s.current != nil {
		stats.Segments, stats.LastSeq = len(s.current.segments), s.current.lastSeq
	}
	s.mu.RUnlock()
	stats.Stalls, stats.Stalled, stats.Reopens = s.stalls.Load(), time.Duration(s.stalledFor.Load()), s.reopens.Load()
	if waited := s.files.Waited(); waited >= disk.SlowWrite {
		stats.Stalls, stats.Stalled = stats.Stalls+1, stats.Stalled+waited
	}
	stats.Bytes = s.FolderSize()
	return stats
}
