package metadata

import (
	"encoding/json"
	"errors"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/bus"
)

const (
	// A system event past either limit is dropped, and a sync makes up for it.
	maxWaitingEvents = 64
	maxEventBytes    = 256 << 10
)

// Topics are those of core-metadata's system events, under the bus's base topic.
var Topics = []string{
	"system-events/core-metadata/device/#",
	"system-events/core-metadata/deviceprofile/#",
	"system-events/core-metadata/deviceservice/#", // each leads to a sync
}

type systemEvent struct {
	Type, Action string
	Timestamp    int64 // in Unix nanoseconds
	Details      json.RawMessage
}

// Receive takes a message on one of the Topics. It never waits, and keeps nothing of the payload.
// A message that it cannot read, such as one in CBOR, still says that something has changed.
func (f *Follower) Receive(m bus.Message) {
	f.update(func(s *Status) { s.SystemEvents++ })
	e, err := parseEvent(m)
	if err != nil {
		f.Resync()
		return
	}
	select {
	case f.events <- e:
	default:
		f.Resync()
	}
}

// parseEvent reads an envelope whose payload is in base64 (3.1) or in place (4.0), or a bare event (NATS).
func parseEvent(m bus.Message) (e systemEvent, err error) {
	if len(m.Payload) > maxEventBytes {
		return e, errors.New("the system event is too large")
	}
	var envelope struct{ Payload json.RawMessage }
	if err := json.Unmarshal(m.Payload, &envelope); err != nil {
		return e, err
	}
	content := []byte(envelope.Payload)
	switch {
	case len(content) == 0:
		content = m.Payload
	case content[0] == '"':
		content = nil
		if err := json.Unmarshal(envelope.Payload, &content); err != nil {
			return e, err
		}
	}
	err = json.Unmarshal(content, &e)
	return e, err
}

// apply asks for a sync in place of an event that it cannot trust. A broker may send an old one
// again, and core-metadata does not keep the order of those that it sends in quick succession.
func (f *Follower) apply(e systemEvent) {
	if e.Timestamp <= 0 || e.Timestamp < f.horizon {
		f.Resync()
		return
	}
	f.horizon = e.Timestamp
	applied := false
	switch e.Type {
	case common.DeviceSystemEventType:
		applied = f.applyToDevice(e)
	case common.DeviceProfileSystemEventType:
		applied = f.applyToProfile(e)
	}
	if !applied {
		f.Resync()
	}
}

// applyToDevice reports whether all about the device is now known.
func (f *Follower) applyToDevice(e systemEvent) bool {
	device, err := parseDevice(e.Details)
	if err != nil {
		return false
	}
	delete(f.missing, device.Name)
	since := min(e.Timestamp, f.now().UnixNano())
	switch e.Action {
	case common.SystemEventActionAdd, common.SystemEventActionUpdate:
		if len(f.inventory.devices) >= maxListed {
			return false
		}
		f.inventory.putDevice(device, since)
		return device.ProfileName == "" || f.inventory.profiles[device.ProfileName] != nil
	case common.SystemEventActionDelete:
		f.inventory.deleteDevice(device.Name, since)
		return true
	}
	return false
}

// applyToProfile leaves a deletion to the next sync, which knows whether a deleted device still needs the profile.
func (f *Follower) applyToProfile(e systemEvent) bool {
	name, p, err := parseProfile(e.Details)
	if err != nil || len(f.inventory.profiles) >= maxListed {
		return false
	}
	if e.Action != common.SystemEventActionDelete {
		f.inventory.putProfile(name, p)
	}
	return true
}
