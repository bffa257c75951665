package metadata

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// maxProblems is how many problems Status names.
const maxProblems = 20

var errEmpty = errors.New("core-metadata lists no device and no profile, as if it had lost its database")

// sync lists the profiles, the device services and the devices. What it could read counts even if it fails later,
// but only a complete list can delete.
func (f *Follower) sync(ctx context.Context) error {
	service, err := f.peer.Service(ctx)
	if err != nil {
		return err
	}
	f.update(func(s *Status) { s.URL = service.URL })
	began := f.now().UnixNano()
	lastSync := f.Status().LastSync
	problems := map[string]bool{}

	profiles, profileErr := profileListing.each(ctx, service, func(text json.RawMessage) string {
		name, p, err := parseProfile(text)
		if err != nil {
			problems[err.Error()] = true
		} else {
			f.inventory.putProfile(name, p)
		}
		return name
	})
	changedServices, serviceErr := f.syncServices(ctx, service)
	devices, deviceErr := deviceListing.each(ctx, service, func(text json.RawMessage) string {
		device, err := parseDevice(text)
		if err != nil {
			problems[err.Error()] = true
		} else {
			device.Modified = max(device.Modified, changedServices[device.ServiceName])
			f.inventory.putDevice(device, f.timeOfChange(device, lastSync))
		}
		return device.Name
	})
	if deviceErr != nil {
		return deviceErr
	}
	if len(devices) == 0 && len(profiles) == 0 && f.Status().Devices > 0 {
		return errEmpty
	}
	f.horizon = began
	f.deleteMissing(devices, began)
	if err := cmp.Or(profileErr, serviceErr); err != nil {
		return err
	}
	f.inventory.dropProfiles(profiles)
	f.noteProblems(problems)
	f.update(func(s *Status) { s.LastSync = began })
	return nil
}

// timeOfChange dates a change that no system event told of. It came after the last sync, and at the
// latest when the device was last modified.
func (f *Follower) timeOfChange(device edgexDevice, lastSync int64) int64 {
	now := f.now()
	if device.Modified <= 0 || device.Modified > now.UnixMilli() {
		return now.UnixNano()
	}
	return min(max(time.UnixMilli(device.Modified).UnixNano(), lastSync), now.UnixNano())
}

// deleteMissing takes a device for deleted once two lists in a row lack it.
// One could have skipped it, if others were added and deleted between its pages.
func (f *Follower) deleteMissing(listed map[string]bool, now int64) {
	missing := map[string]int64{}
	for name, known := range f.inventory.devices {
		if listed[name] || known.Deleted {
			continue
		}
		if since, ok := f.missing[name]; ok {
			f.inventory.deleteDevice(name, since)
			continue
		}
		missing[name] = now
		f.Resync()
	}
	f.missing = missing
}

// noteProblems adds the devices' own problems to those of the lists.
func (f *Follower) noteProblems(problems map[string]bool) {
	for name, known := range f.inventory.devices {
		if known.schedule.problem != "" && known.Profile != "" && !known.Deleted {
			problems[fmt.Sprintf("the device %.100q: %s", name, known.schedule.problem)] = true
		}
	}
	sorted := slices.Sorted(maps.Keys(problems))
	first := slices.Clone(sorted[:min(len(sorted), maxProblems)])
	if len(first) > 0 && !slices.Equal(first, f.Status().Problems) {
		f.log.Warnf("Not all of core-metadata can be used; /api/v3/status has more. First, %s", first[0])
	}
	f.update(func(s *Status) { s.Problems = first })
}
