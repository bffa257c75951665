package alert

import (
	"errors"
	"fmt"
	"time"

	"github.com/edgehistorian/app-historian/pkg/alert/channel"
	"github.com/edgehistorian/app-historian/pkg/config"
)

const (
	longestHistory = 100_000
	leastReminder  = time.Second
)

// Settings configure an Engine.
type Settings struct {
	// MaxLateness is the age at arrival from which a reading is history.
	MaxLateness time.Duration
	// HistoryLength is how many resolved alerts are kept.
	HistoryLength int
	// OutboxSize is the bytes of notices that wait for each channel, before the oldest go.
	OutboxSize int64
	BuiltIn    BuiltIns
}

// Validate names the first setting that cannot work.
func (s Settings) Validate() error {
	switch {
	case s.MaxLateness < time.Second:
		return errors.New("MaxLateness must be at least 1s")
	case s.HistoryLength < 0 || s.HistoryLength > longestHistory:
		return fmt.Errorf("HistoryLength must be from 0 to %d", longestHistory)
	case s.OutboxSize < 4<<10:
		return errors.New("OutboxSize must be at least 4KiB")
	}
	return nil
}

// BuiltIns are the alerts about the service itself.
type BuiltIns struct {
	// Channels get their notices. * stands for all.
	Channels []string
	// Remind is the time between reminders, or 0 for none.
	Remind time.Duration

	BusDown, IngestStalled, DiskFilling, DeadLetters, ForwarderBehind, ForwarderGap BuiltIn
	SettingsFallback, RetentionHeld                                                 BuiltIn
}

// Validate names the first setting that cannot work.
func (b BuiltIns) Validate() error {
	if b.Remind != 0 && b.Remind < leastReminder {
		return fmt.Errorf("Remind must be 0, or at least %s", leastReminder)
	}
	return nil
}

// BuiltIn fires once its trouble has lasted For, and resolves once it has been over for ClearFor.
type BuiltIn struct {
	Enabled       bool
	For, ClearFor time.Duration
}

// Channels are the channels' settings, by name.
type Channels map[string]channel.Settings

// Validate keeps the bus's name free.
func (c Channels) Validate() error {
	for name := range c {
		if config.SameName(name, busChannel) {
			return fmt.Errorf("the name %q is taken: every notice is published on the message bus", name)
		}
	}
	return nil
}
