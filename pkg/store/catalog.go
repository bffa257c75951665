package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// catalog holds every stream. It grows with the series, not with the history.
type catalog struct {
	devices map[string][]*Stream // in order of lane
	// names lists the devices in order. It is made by the first reader after one has come or gone.
	names            *atomic.Pointer[[]string]
	streams, series  int
	events, readings int64
	tails            tailTotals
	ends             ends
}

func newCatalog() catalog {
	return catalog{devices: map[string][]*Stream{}, names: new(atomic.Pointer[[]string])}
}

// streamID names a stream across its versions.
type streamID struct {
	device string
	lane   uint32
}

func (s *Stream) id() streamID { return streamID{s.Device, s.key.Lane()} }

// compare gives the catalog's order.
func (id streamID) compare(other streamID) int {
	return cmp.Or(strings.Compare(id.device, other.device), cmp.Compare(id.lane, other.lane))
}

// findStream searches streams that are in the catalog's order. It returns nil for an unknown one.
func findStream(streams []*Stream, id streamID) *Stream {
	at, ok := slices.BinarySearchFunc(streams, id, func(s *Stream, id streamID) int { return s.id().compare(id) })
	if !ok {
		return nil
	}
	return streams[at]
}

func findLane(streams []*Stream, lane uint32) (int, bool) {
	return slices.BinarySearchFunc(streams, lane, func(s *Stream, lane uint32) int { return cmp.Compare(s.key.Lane(), lane) })
}

// get returns nil for an unknown stream.
func (c *catalog) get(id streamID) *Stream {
	streams := c.devices[id.device]
	if at, ok := findLane(streams, id.lane); ok {
		return streams[at]
	}
	return nil
}

// put adds or replaces a stream, or removes it if it is empty.
func (c *catalog) put(stream *Stream) {
	streams, before := c.devices[stream.Device], len(c.devices)
	at, known := findLane(streams, stream.key.Lane())
	if known {
		c.count(streams[at], -1)
		c.ends.remove(streams[at])
		streams[at] = stream
	} else {
		streams = slices.Insert(streams, at, stream)
	}
	if stream.totals.Events > 0 {
		c.count(stream, 1)
		c.ends.add(stream)
	} else {
		streams = slices.Delete(streams, at, at+1)
	}
	if c.devices[stream.Device] = streams; len(streams) == 0 {
		delete(c.devices, stream.Device)
	}
	if len(c.devices) != before {
		c.names.Store(nil)
	}
}

func (c *catalog) count(s *Stream, sign int) {
	c.streams += sign
	c.series += sign * len(s.totals.Series)
	c.events += int64(sign) * s.totals.Events
	c.readings += int64(sign) * s.totals.Readings
	c.tails.count(&s.tail, int64(sign))
}

// tailTotals sums up the tails that are not empty.
type tailTotals struct {
	streams, entries, bytes int64
	items                   int64 // events and readings
}

func (all *tailTotals) count(t *tail, sign int64) {
	if t.isEmpty() {
		return
	}
	all.streams += sign
	all.entries += sign * int64(t.entries)
	all.bytes += sign * t.bytes
	all.items += sign * int64(t.events+t.readings)
}

// of lists the streams of some devices, or of all if none is named, in order of device.
func (c *catalog) of(devices []string) (streams []*Stream) {
	if devices = sortedSet(devices); len(devices) == 0 {
		devices, streams = c.allDevices(), make([]*Stream, 0, c.streams)
	}
	for _, device := range devices {
		streams = append(streams, c.devices[device]...)
	}
	return streams
}

func (c *catalog) allDevices() []string {
	names := c.names.Load()
	if names == nil {
		names = new(slices.Sorted(maps.Keys(c.devices)))
		c.names.Store(names)
	}
	return *names
}

func sortedSet(names []string) []string {
	if len(names) < 2 {
		return names
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
