package retention

import "time"

// Status says what retention is set to, and what it has done since the start.
type Status struct {
	Enabled       bool    `json:"enabled"`
	MaxAgeSeconds float64 `json:"maxAgeSeconds"`
	// MaxSize is the quota in force, which is no more than the disk can hold.
	MaxSize int64 `json:"maxSize"`

	ByAge       Removed   `json:"removedByAge"`
	BySize      Removed   `json:"removedBySize"`
	LastRemoval time.Time `json:"lastRemoval,omitzero"`
	// TakenThrough is the sequence up to which the size quota has ever taken events.
	TakenThrough uint64 `json:"takenThrough"`

	RollupBytes   int64 `json:"rollupBytes"`
	MinutesMerged int64 `json:"minutesMerged"`
	HoursRemoved  int64 `json:"hoursRemoved"`
	ArchiveFiles  int64 `json:"archiveFiles"`
	ArchiveBytes  int64 `json:"archiveBytes"`

	// WaitingForForwarders says that old data is kept because it has yet to be sent.
	WaitingForForwarders bool `json:"waitingForForwarders"`
	// ClockBehindSeconds is the time of power-offs that does not yet count toward ages.
	ClockBehindSeconds float64 `json:"clockBehindSeconds"`
	// UnfinishedArchive is a file in an earlier ArchiveDir that could not be given its name.
	UnfinishedArchive string `json:"unfinishedArchive,omitempty"`
	// Error is why the last purge failed.
	Error string `json:"error,omitempty"`
}

// Removed counts what went. An event goes with its last reading.
type Removed struct {
	Events   int64 `json:"events"`
	Readings int64 `json:"readings"`
	Bytes    int64 `json:"bytes"`
}

// Status never waits for a purge.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	status := k.status
	k.mu.Unlock()
	settings := k.settings.Load()
	status.Enabled = settings.hasAges() || settings.MaxSize > 0
	status.MaxAgeSeconds, status.MaxSize = settings.MaxAge.Seconds(), min(settings.MaxSize, k.store.Capacity())
	status.LastRemoval = status.LastRemoval.UTC()
	if view, err := k.store.Tables(); err == nil {
		status.RollupBytes = view.RollupBytes()
		view.Close()
	}
	return status
}

func (k *Keeper) note(change func(*Status)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.status)
}

// report notes how a purge ended, and logs only the first failure of a run of them.
func (k *Keeper) report(err error) {
	k.note(func(s *Status) {
		switch {
		case err != nil && s.Error == "":
			k.log.Errorf("Retention failed, and keeps trying: %v", err)
		case err == nil && s.Error != "":
			k.log.Info("Retention works again")
		}
		if s.Error = ""; err != nil {
			s.Error = err.Error()
		}
	})
}
