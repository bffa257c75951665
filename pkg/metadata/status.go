package metadata

import (
	"cmp"

	"github.com/edgehistorian/app-historian/pkg/bus"
)

// Status is the section of /status.
type Status struct {
	// Following is false if there is no core-metadata to ask. The stored copy is still used.
	Following bool   `json:"following"`
	URL       string `json:"url,omitempty"`
	// LastSync is when the last good sync began, in Unix nanoseconds. It is 0 if there was none since the start.
	LastSync int64 `json:"lastSync,omitempty"`
	// Error is why the latest sync failed, if it did.
	Error string `json:"error,omitempty"`
	// Live says that we are subscribed to the system events. BusError is why we are not.
	Live         bool   `json:"live"`
	BusError     string `json:"busError,omitempty"`
	SystemEvents int64  `json:"systemEvents"`
	// SaveError is why the copy in the store is behind, if it is.
	SaveError string `json:"saveError,omitempty"`

	Devices        int `json:"devices"`
	DeletedDevices int `json:"deletedDevices"`
	Profiles       int `json:"profiles"`
	// Problems names the first few things that the last good sync could not use.
	Problems []string `json:"problems,omitempty"`
}

// Status says how up to date the catalog is.
func (f *Follower) Status() Status {
	f.lock.Lock()
	defer f.lock.Unlock()
	return f.status
}

func (f *Follower) update(change func(*Status)) {
	f.lock.Lock()
	defer f.lock.Unlock()
	change(&f.status)
}

func (f *Follower) count() {
	deleted := 0
	for _, known := range f.inventory.devices {
		if known.Deleted {
			deleted++
		}
	}
	f.update(func(s *Status) {
		s.Devices = len(f.inventory.devices) - deleted
		s.DeletedDevices = deleted
		s.Profiles = len(f.inventory.profiles)
	})
}

func (f *Follower) noteBus(state bus.State) {
	cause := ""
	if !state.Connected && len(state.Outages) > 0 {
		outage := state.Outages[len(state.Outages)-1]
		cause = cmp.Or(outage.LastError, outage.Cause)
	}
	f.update(func(s *Status) {
		s.Live = state.Connected
		s.BusError = cause
	})
}

// noteSync logs the first of a run of failures, and its end.
func (f *Follower) noteSync(err error) {
	wasFailing := f.Status().Error != ""
	switch {
	case err != nil && !wasFailing:
		f.log.Warnf("Could not sync with core-metadata; we keep what we know and try again: %v", err)
	case err == nil && wasFailing:
		f.log.Info("In sync with core-metadata")
	}
	f.update(func(s *Status) { s.Error = textOf(err) })
}

func (f *Follower) noteSave(err error) {
	if err != nil && f.Status().SaveError == "" {
		f.log.Warnf("Could not save the copy of core-metadata; we try again: %v", err)
	}
	f.update(func(s *Status) { s.SaveError = textOf(err) })
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
