package alert

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// deviceChanges is what has happened to devices since the last tick. A tick goes
// through the watches once for all of them, however many devices come or go.
type deviceChanges struct {
	// configured is the devices that core-metadata has told of.
	configured map[string]bool
	// erased is the devices whose readings a user has deleted, each with the store's sequence then.
	erased map[string]uint64
}

func newDeviceChanges() deviceChanges {
	return deviceChanges{configured: map[string]bool{}, erased: map[string]uint64{}}
}

func (e *Engine) followDevices() {
	note := func(device *meaning.Device) {
		e.lock.Lock()
		defer e.lock.Unlock()
		e.changes.configured[device.Name] = true
	}
	e.catalog.Follow(note)
	for _, device := range e.catalog.Devices() {
		note(device)
	}
}

// Forget ends the alerts of devices whose readings have all been deleted, unless core-metadata still has them.
func (e *Engine) Forget(devices []string) {
	seq := e.service.Store.LastSeq()
	e.lock.Lock()
	defer e.lock.Unlock()
	for _, device := range devices {
		if known := e.catalog.Device(device); known == nil || known.Deleted {
			e.changes.erased[device] = seq
		}
	}
}

func (e *Engine) isRetired(device string) bool { return e.retirement(device) != "" }

// retirement says why a device's alerts have ended, or is empty while it is in use.
func (e *Engine) retirement(device string) string {
	switch known := e.catalog.Device(device); {
	case known == nil || !known.IsRetired():
		return ""
	case known.Deleted:
		return "The device was deleted from core-metadata."
	}
	return "The device was locked in core-metadata."
}

// reviewDevices brings the watches in line with the changes to devices.
func (e *Engine) reviewDevices(now time.Time) {
	changes := e.changes
	if len(changes.configured)+len(changes.erased) == 0 {
		return
	}
	e.changes = newDeviceChanges()
	before := e.watches
	for _, r := range e.rules {
		for _, w := range r.watches {
			e.reviewWatch(w, changes, now)
		}
	}
	if e.watches != before {
		e.reindex()
	}
	for _, r := range e.rules {
		if r.active && r.silent > 0 {
			for device := range changes.configured {
				e.expectAll(r, e.dueFrom(r.plan, device), now)
			}
		}
	}
}

func (e *Engine) reviewWatch(w *watch, changes deviceChanges, now time.Time) {
	erasedAt, erased := changes.erased[w.Device]
	configured := changes.configured[w.Device]
	switch {
	case configured && e.isRetired(w.Device):
		e.dropWatch(w, e.retirement(w.Device))
	case erased && w.seq <= erasedAt && !w.rule.namesItsSubject():
		e.dropWatch(w, "The device's readings were deleted.")
	case configured && w.rule.silent > 0 && w.isFiring() && e.mayBeSilent(w):
		e.resolve(w, "It reports only changes, so its silence is no fault.", now)
	}
}
