package meaning

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Device is what core-metadata says about a device. Once a Catalog has it, it must not be changed.
type Device struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Profile     string   `json:"profile,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	// Locked is the admin state LOCKED, in which the device is not read.
	Locked bool `json:"locked,omitempty"`
	// Down is the operating state DOWN.
	Down bool `json:"down,omitempty"`
	// Deleted says that core-metadata had the device, and no longer has.
	Deleted bool `json:"deleted,omitempty"`
	// GoneSince is when the device became locked, down or deleted, in Unix
	// nanoseconds. It is 0 while it is none of these.
	GoneSince int64 `json:"goneSince,omitempty"`
	// Absences lists, oldest first, the latest stretches in which the device was gone and from which it came back.
	Absences []event.Span `json:"absences,omitempty"`
	// Resources holds the readable resources of its profile, by name. Devices may share one map.
	Resources map[string]Resource `json:"resources,omitempty"`
}

// Resource is what a device's profile and auto events say about one of its resources.
type Resource struct {
	Type        string   `json:"type,omitempty"`
	Units       string   `json:"units,omitempty"`
	Description string   `json:"description,omitempty"`
	Minimum     *float64 `json:"minimum,omitempty"`
	Maximum     *float64 `json:"maximum,omitempty"`
	// Sampling is Unknown if no auto event reads the resource.
	Sampling Sampling `json:"sampling,omitempty"`
	// Interval is that of the auto event.
	Interval time.Duration `json:"interval,omitempty"`
}

// IsGone reports whether the device is known not to report.
func (d *Device) IsGone() bool { return d.Locked || d.Down || d.Deleted }

// IsRetired reports whether someone has taken the device out of use, so that its silence is no fault.
func (d *Device) IsRetired() bool { return d.Locked || d.Deleted }
