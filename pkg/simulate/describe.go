package simulate

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// profiles holds what the readings do not tell, by profile and resource.
var profiles = map[string]map[string]meaning.Resource{
	"oven": {
		"temp":     upTo("Baking chamber temperature", 300),
		"setpoint": upTo("Temperature asked for", 260),
		"doorOpen": {Description: "The door is open"},
	},
	"boiler": {
		"pressure": upTo("Steam pressure", 12),
		"temp":     {Description: "Steam temperature"},
		"level":    upTo("Water level", 100),
		"burnerOn": {Description: "The burner is firing"},
	},
	"chiller": {
		"supplyTemp": {Description: "Water leaving the chiller"},
		"returnTemp": {Description: "Water coming back"},
		"load":       upTo("Compressor load", 100),
	},
	"pump": {
		"flow":      {Description: "Flow at the outlet"},
		"speed":     upTo("Shaft speed", 3000),
		"vibration": {Description: "Bearing vibration"},
	},
	"energy-meter": {
		"power":   {Description: "Active power"},
		"energy":  {Description: "Energy drawn since installation"},
		"voltage": {Description: "Voltage between phases"},
	},
	"water-meter": {"volume": {Description: "Water drawn, in a 16-bit register"}},
	"room-climate": {
		"temp":     {Description: "Air temperature"},
		"humidity": upTo("Relative humidity", 100),
		"co2":      {Description: "Carbon dioxide"},
	},
	"packing-line": {
		"state":   {Description: "What the line is doing"},
		"running": {Description: "The line is packing"},
		"rate":    {Description: "Output"},
		"batch":   {Description: "The product in hand"},
	},
	"camera": {"snapshot": {Description: "A picture from above"}},
	"mixer": {
		"running": {Description: "The mixer is kneading"},
		"speed":   upTo("Hook speed", 250),
	},
	"door": {"open": {Description: "The door is open"}},
}

// upTo describes a resource that ranges from 0 to a maximum.
func upTo(description string, maximum float64) meaning.Resource {
	return meaning.Resource{Description: description, Minimum: new(0.0), Maximum: &maximum}
}

// Devices describes the plant's devices as core-metadata would.
func (p Plant) Devices() []*meaning.Device {
	var described []*meaning.Device
	for _, d := range plantDevices() {
		resources := map[string]meaning.Resource{}
		for _, reading := range p.anyReport(d) {
			resource := profiles[d.profile][reading.Resource]
			resource.Type = reading.Type
			resource.Units = reading.Units
			resource.Sampling = d.sampling
			resource.Interval = d.period
			resources[reading.Resource] = resource
		}
		described = append(described, &meaning.Device{
			Name: d.name, Description: d.description, Profile: d.profile,
			Labels: []string{d.area, d.profile}, Resources: resources,
		})
	}
	return described
}

// anyReport reads a device at the first time that it is online.
func (p Plant) anyReport(d device) []event.Reading {
	for at := int64(0); ; at += int64(d.period) {
		readings := d.report(p.moment(d.name, at))
		if len(readings) > 0 {
			return readings
		}
	}
}
