package metadata

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/models"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// maxAbsences is how many of a device's latest absences are kept.
	maxAbsences = 100
	// keepDeleted is how long a deleted device is known even if the store has nothing of it.
	keepDeleted = time.Hour
)

// The inventory is what we know of core-metadata. It passes each change on to the
// catalog at once, and to the store at the next save. It is not safe for concurrent use.
type inventory struct {
	store   *store.Store
	catalog *meaning.Catalog

	devices   map[string]knownDevice
	profiles  map[string]*profile
	schedules map[scheduleKey]*schedule
	unsaved   map[row]bool

	lockedServices map[string]bool
}

type knownDevice struct {
	*meaning.Device
	schedule *schedule
}

type scheduleKey struct{ profile, autoEvents string }

func newInventory(s *store.Store, catalog *meaning.Catalog) *inventory {
	return &inventory{
		store:     s,
		catalog:   catalog,
		devices:   map[string]knownDevice{},
		profiles:  map[string]*profile{},
		schedules: map[scheduleKey]*schedule{},
		unsaved:   map[row]bool{},

		lockedServices: map[string]bool{},
	}
}

// putDevice takes in a device as it is since the time given.
func (inv *inventory) putDevice(edgex edgexDevice, since int64) {
	device := meaning.Device{
		Name:        edgex.Name,
		Description: edgex.Description,
		Profile:     edgex.ProfileName,
		Locked:      edgex.AdminState == models.Locked || inv.lockedServices[edgex.ServiceName],
		Down:        edgex.OperatingState == models.Down,
	}
	if len(edgex.Labels) > 0 { // an empty list would differ from the stored one, which is nil
		device.Labels = edgex.Labels
	}
	inv.change(device, inv.schedule(edgex.ProfileName, edgex.AutoEvents), since)
}

// deleteDevice keeps all that was known, since the device's readings still need it.
func (inv *inventory) deleteDevice(name string, since int64) {
	known, ok := inv.devices[name]
	if !ok {
		return
	}
	device := *known.Device
	device.Deleted = true
	inv.change(device, known.schedule, since)
}

func (inv *inventory) change(device meaning.Device, s *schedule, since int64) {
	before, existed := inv.devices[device.Name]
	if !existed {
		before.Device = &meaning.Device{}
	}
	trackAbsence(&device, before.Device, since)
	device.Resources = before.Resources // they follow from the schedule
	if s == before.schedule && reflect.DeepEqual(&device, before.Device) {
		return
	}
	inv.publish(device, s)
	inv.unsaved[row{deviceTable, device.Name}] = true
}

// trackAbsence carries a device's absences over from its earlier state, and begins or ends one.
// They stay in order and apart even if the clock has stepped back.
func trackAbsence(device, before *meaning.Device, since int64) {
	device.GoneSince = before.GoneSince
	device.Absences = before.Absences
	switch {
	case device.IsGone() && !before.IsGone():
		device.GoneSince = since
		if len(before.Absences) > 0 {
			device.GoneSince = max(since, before.Absences[len(before.Absences)-1].End+1)
		}
	case !device.IsGone() && before.IsGone():
		device.GoneSince = 0
		if since > before.GoneSince {
			kept := before.Absences[max(0, len(before.Absences)+1-maxAbsences):]
			device.Absences = slices.Concat(kept, []event.Span{{Start: before.GoneSince, End: since - 1}})
		}
	}
}

func (inv *inventory) publish(device meaning.Device, s *schedule) {
	device.Resources = s.resources
	inv.devices[device.Name] = knownDevice{&device, s}
	inv.catalog.PutDevice(&device)
}

func (inv *inventory) schedule(profileName string, autoEvents []autoEvent) *schedule {
	key := scheduleKey{profile: profileName}
	if len(autoEvents) > 0 {
		text, _ := json.Marshal(autoEvents) // strings and booleans cannot fail
		key.autoEvents = string(text)
	}
	if inv.schedules[key] == nil {
		inv.schedules[key] = newSchedule(inv.profiles[profileName], autoEvents)
	}
	return inv.schedules[key]
}

// putProfile also passes a change on to the profile's devices.
func (inv *inventory) putProfile(name string, p *profile) {
	if reflect.DeepEqual(p, inv.profiles[name]) {
		return
	}
	inv.profiles[name] = p
	inv.unsaved[row{profileTable, name}] = true
	maps.DeleteFunc(inv.schedules, func(key scheduleKey, _ *schedule) bool { return key.profile == name })
	for _, known := range inv.devices {
		if known.Profile == name {
			inv.publish(*known.Device, inv.schedule(name, known.schedule.autoEvents))
		}
	}
}

// dropProfiles forgets the profiles that core-metadata no longer lists, unless a device still needs them.
func (inv *inventory) dropProfiles(listed map[string]bool) {
	needed := maps.Clone(listed)
	for _, known := range inv.devices {
		needed[known.Profile] = true
	}
	for name := range inv.profiles {
		if !needed[name] {
			delete(inv.profiles, name)
			inv.unsaved[row{profileTable, name}] = true
		}
	}
}

// tidy forgets the deleted devices of which the store has nothing, and the schedules that no device uses.
func (inv *inventory) tidy(now int64) {
	used := map[*schedule]bool{}
	for name, known := range inv.devices {
		if known.Deleted && now-known.GoneSince > int64(keepDeleted) && !inv.mayHoldHistory(name) {
			delete(inv.devices, name)
			inv.catalog.ForgetDevice(name)
			inv.unsaved[row{deviceTable, name}] = true
			continue
		}
		used[known.schedule] = true
	}
	maps.DeleteFunc(inv.schedules, func(_ scheduleKey, s *schedule) bool { return !used[s] })
}

// mayHoldHistory is true if the store has events or rollups of the device, or cannot tell.
func (inv *inventory) mayHoldHistory(device string) bool {
	devices := []string{device}
	view, err := inv.store.View(devices)
	if err != nil {
		return true
	}
	defer view.Close()
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil || totals.Events > 0 {
			return true
		}
	}
	rolled, err := view.RolledSeries(event.Filter{Devices: devices, Span: event.Always})
	return err != nil || len(rolled) > 0
}
