package retention

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// LeastMaxSize is the smallest quota. A purge and a compaction each take a few MiB, whatever its size.
const LeastMaxSize = 16 << 20

// Settings say what is kept. An age or a size of 0 is no limit.
type Settings struct {
	MaxAge time.Duration
	// MaxSize bounds the data folder, whatever the ages say.
	MaxSize int64
	// Interval is the time between looks for old data. The size is watched all the time.
	Interval time.Duration
	// ArchiveDir, unless empty, gets events before they go.
	ArchiveDir string
	Overrides  map[string]Override
	Rollups    Rollups
	// ChangeDelay is how long a Guard holds back a change that would remove most of the history.
	ChangeDelay time.Duration

	earlier *limits // while a change is held back, what these keep is kept too
}

// Override gives the series that match both patterns an age of their own.
type Override struct {
	Device, Resource event.Pattern
	MaxAge           time.Duration
}

// Rollups say whether expired readings leave minutes behind, when those become hours, and when the hours go.
type Rollups struct {
	Enabled            bool
	MinuteAge, HourAge time.Duration
}

// Validate names the first setting that cannot work.
func (s Settings) Validate() error {
	switch {
	case s.MaxSize != 0 && s.MaxSize < LeastMaxSize:
		return fmt.Errorf("MaxSize is %d bytes; it must be at least %s, or 0 for no limit", s.MaxSize, humanize.IBytes(LeastMaxSize))
	case s.Interval < 10*time.Millisecond:
		return errors.New("Interval must be at least 10ms")
	}
	return nil
}

// Validate refuses an override that would stand in for MaxAge by accident.
func (o Override) Validate() error {
	if o.Device == "" && o.Resource == "" {
		return errors.New("Device or Resource must be set")
	}
	return nil
}

// Validate names the first setting that cannot work.
func (r Rollups) Validate() error {
	if r.HourAge > 0 && (r.MinuteAge == 0 || r.MinuteAge > r.HourAge) {
		return errors.New("MinuteAge must be above 0 and no longer than HourAge, since hours are made from minutes")
	}
	return nil
}

// hasAges reports whether any reading can expire by age.
func (s *Settings) hasAges() bool {
	for _, o := range s.Overrides {
		if o.MaxAge > 0 {
			return true
		}
	}
	return s.MaxAge > 0
}

func (o Override) matches(device, resource string) bool {
	return o.Device.Matches(device) && o.Resource.Matches(resource)
}

// includes reports whether o matches every series that other does.
func (o Override) includes(other Override) bool {
	name := func(p event.Pattern) string { return string(cmp.Or(p, "*")) }
	return o.matches(name(other.Device), name(other.Resource))
}

// ownAgeOf returns how long a series is kept. An override yields to a narrower one,
// and where that does not decide, the longest age does.
func (s *Settings) ownAgeOf(device, resource string) time.Duration {
	var matching []Override
	for _, o := range s.Overrides {
		if o.matches(device, resource) {
			matching = append(matching, o)
		}
	}
	if matching == nil {
		return s.MaxAge
	}
	var longest time.Duration
	for _, o := range matching {
		if slices.ContainsFunc(matching, func(other Override) bool { return o.includes(other) && !other.includes(o) }) {
			continue
		}
		if o.MaxAge == 0 {
			return 0
		}
		longest = max(longest, o.MaxAge)
	}
	return longest
}
