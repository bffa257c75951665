package query

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// Device says when a device last reported, and whether it is overdue.
type Device struct {
	Name     string
	LastSeen int64 // 0 if it has never reported
	Online   bool
	Interval time.Duration // its usual one; 0 if it has none
	Readings int64
	// Described is what core-metadata says of it, or nil.
	Described *meaning.Device
}

// Devices lists, by name, the devices that have readings and those that core-metadata has.
// It ignores the listing's resources and span. If online is set, it lists only those in that state.
func (e *Engine) Devices(ctx context.Context, listing Listing, online *bool) (Result[Device], error) {
	return viewing(e, listing.Devices, func(view *store.View) (page Result[Device], err error) {
		words, now := strings.Fields(strings.ToLower(listing.Search)), time.Now().UnixNano()
		stored, described := store.ByDevice(view.Streams), e.describedAmong(listing.Devices)
		if len(listing.Devices) == 0 {
			e.presences.trim(len(stored))
		}
		for len(stored) > 0 || len(described) > 0 {
			var device Device
			var streams []*store.Stream
			if len(described) == 0 || len(stored) > 0 && stored[0][0].Device <= described[0].Name {
				streams, stored = stored[0], stored[1:]
				device.Name = streams[0].Device
			}
			if len(described) > 0 && (streams == nil || described[0].Name == device.Name) {
				device.Described, described = described[0], described[1:]
				device.Name = device.Described.Name
			}
			if missingFrom(device.Name, words) != nil {
				continue
			}
			isListed, err := e.complete(ctx, view, &device, streams, online != nil || listing.shows(page.Total), now)
			if err != nil {
				return page, err
			}
			if isListed && (online == nil || *online == device.Online) {
				if listing.shows(page.Total) {
					page.Items = append(page.Items, device)
				}
				page.Total++
			}
		}
		page.Next = listing.next(len(page.Items), page.Total)
		return page, nil
	})
}

// describedAmong lists those of some devices, or of all, that core-metadata has told of.
func (e *Engine) describedAmong(names []string) []*meaning.Device {
	all := e.catalog.Devices()
	if len(names) == 0 {
		return all
	}
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	return slices.DeleteFunc(all, func(d *meaning.Device) bool { return !wanted[d.Name] })
}

// complete counts a device's readings and, if asked, judges its presence.
// It reports whether the device is to be listed.
func (e *Engine) complete(
	ctx context.Context, view *store.View, device *Device, streams []*store.Stream, withPresence bool, now int64,
) (bool, error) {
	var version deviceVersion
	for _, stream := range streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return false, err
		}
		device.Readings += totals.Readings
		version.events += totals.Events
		version.received = max(version.received, stream.LastReceived)
	}
	if version.events == 0 {
		return device.Described != nil && !device.Described.Deleted, nil
	}
	if !withPresence {
		return true, nil
	}
	presence, err := e.presenceOf(ctx, view, streams, version)
	device.LastSeen, device.Interval = presence.LastSeen, presence.Interval
	device.Online = presence.IsOnline(now, device.Described)
	return true, err
}
