package ingest

import (
	"errors"
	"time"
)

// Settings say when a group is committed, and how much may wait. All can change while the service runs.
type Settings struct {
	// FlushInterval is the longest that a message waits for company. A longer one
	// spares flash, and widens what a power cut costs of messages sent at QoS 0.
	FlushInterval time.Duration
	// GroupSize is how many bytes of messages fill a group.
	GroupSize int64
	// QueueSize bounds the bytes of messages not yet on disk, the group being
	// written included. The last message let in may exceed it.
	QueueSize int64
	// StallTimeout is how long one group may take before the store counts as stalled.
	StallTimeout time.Duration
	// DrainTimeout bounds the writing of what is queued at shutdown.
	DrainTimeout time.Duration
}

// Validate names the first setting that is out of range.
func (s Settings) Validate() error {
	switch {
	case s.FlushInterval < 0:
		return errors.New("FlushInterval must not be negative")
	case s.GroupSize < 1:
		return errors.New("GroupSize must be at least 1 byte")
	case s.QueueSize < s.GroupSize:
		return errors.New("QueueSize must be at least GroupSize")
	case s.StallTimeout <= 0:
		return errors.New("StallTimeout must be positive")
	case s.DrainTimeout <= 0:
		return errors.New("DrainTimeout must be positive")
	}
	return nil
}
