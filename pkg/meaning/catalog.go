// Package meaning is the one home of what a series stands for: how it is sampled, how long its
// values hold, how its counter is read, and what its units are. It asks the user's settings first,
// then core-metadata, and then the readings themselves.
package meaning

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Sampling says when a series reports.
type Sampling string

// The ways to sample. Unknown leaves it to the readings.
const (
	Unknown  Sampling = ""
	Polled   Sampling = "polled"
	OnChange Sampling = "on-change"
)

// Catalog holds what is known of devices and series apart from their readings. It is safe for concurrent use.
type Catalog struct {
	lock      sync.RWMutex
	overrides []Override
	devices   map[string]*Device
	outages   []event.Span
	followers []func(*Device)
	version   uint64
}

// NewCatalog returns a catalog that knows nothing yet.
func NewCatalog() *Catalog {
	return &Catalog{devices: map[string]*Device{}}
}

// Configure replaces the user's settings, which must be valid.
func (c *Catalog) Configure(settings Settings) {
	overrides := settings.weakestFirst()
	c.lock.Lock()
	defer c.lock.Unlock()
	c.overrides = overrides
	c.version++
}

// Series returns what the user's settings and core-metadata say about a series.
func (c *Catalog) Series(device, resource string) Series {
	c.lock.RLock()
	defer c.lock.RUnlock()
	series := Series{Device: c.devices[device]}
	if series.Device != nil {
		series.Resource = series.Device.Resources[resource]
	}
	for _, override := range c.overrides {
		if override.Device.Matches(device) && override.Resource.Matches(resource) {
			override.applyTo(&series)
		}
	}
	return series
}

// PutDevice adds or replaces what core-metadata says about a device, and tells the followers.
func (c *Catalog) PutDevice(device *Device) {
	c.lock.Lock()
	c.devices[device.Name] = device
	c.version++
	followers := c.followers
	c.lock.Unlock()
	for _, follow := range followers {
		follow(device)
	}
}

// ForgetDevice removes all trace of a device.
func (c *Catalog) ForgetDevice(name string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	delete(c.devices, name)
	c.version++
}

// Version changes whenever Series may answer differently.
func (c *Catalog) Version() uint64 {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.version
}

// Device returns nil if core-metadata has never told of the device.
func (c *Catalog) Device(name string) *Device {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.devices[name]
}

// Devices lists the devices that core-metadata has told of, deleted ones too, in order of name.
func (c *Catalog) Devices() []*Device {
	c.lock.RLock()
	devices := slices.Collect(maps.Values(c.devices))
	c.lock.RUnlock()
	slices.SortFunc(devices, func(a, b *Device) int { return strings.Compare(a.Name, b.Name) })
	return devices
}

// Follow has a function called after each PutDevice. It must not wait for anything slow.
func (c *Catalog) Follow(changed func(*Device)) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.followers = append(c.followers, changed)
}

// SetOutages replaces the stretches in which the service was not listening, and that no catch-up has filled.
// They must be in order and apart, and must not be changed afterwards. One that goes on ends at event.Always.End.
func (c *Catalog) SetOutages(outages []event.Span) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.outages = outages
}

// Outages returns what SetOutages was last given. Callers must not change it.
func (c *Catalog) Outages() []event.Span {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.outages
}
