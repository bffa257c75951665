package meaning

import (
	"cmp"
	"strings"
)

// Series is what the settings and core-metadata say about one resource of one device.
// The zero value says nothing, and leaves all to the readings.
type Series struct {
	Resource
	// Device is nil if core-metadata has never told of the device.
	Device *Device
	// Rollover is the value at which a counter shows 0 again. If it is 0, the width of its type decides.
	Rollover float64

	intervalIsSet bool   // by the user, so that the readings do not overrule it
	setUnits      string // by the user
}

// UnitsOf returns the units of a reading that was sent with these.
func (s *Series) UnitsOf(sent string) string {
	return cmp.Or(s.setUnits, strings.TrimSpace(sent), s.Units)
}

// Labels returns those of the series' device.
func (s *Series) Labels() []string {
	if s.Device == nil {
		return nil
	}
	return s.Device.Labels
}
