package store

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Contains reports which events the store holds: the same device, id and
// rounded origin. It reads nothing for an origin newer than its device's newest.
func (s *Store) Contains(events []*event.Event) ([]bool, error) {
	var late []lateEvents
	v, err := s.acquire(func(c *catalog) { late = c.lateAmong(events) })
	if err != nil {
		return nil, err
	}
	defer v.release()
	if v.db.readOnly {
		// It shows what the journal holds, synced or not, and a duplicate is acknowledged.
		return nil, cmp.Or(s.Health(), ErrUnavailable)
	}
	return v.contains(late, events)
}

// lateEvents are events of one device that its streams might hold.
type lateEvents struct {
	streams []*Stream
	newest  int64
	indexes []int
}

func (c *catalog) lateAmong(events []*event.Event) (late []lateEvents) {
	devices := map[string]*lateEvents{}
	for i, e := range events {
		device := devices[e.Device]
		if device == nil {
			device = &lateEvents{streams: c.devices[e.Device], newest: math.MinInt64}
			for _, stream := range device.streams {
				device.newest = max(device.newest, stream.totals.EventSpan.End)
			}
			devices[e.Device] = device
		}
		if event.Rounded(e.Origin) <= event.Rounded(device.newest) {
			device.indexes = append(device.indexes, i)
		}
	}
	for _, device := range devices {
		if device.indexes != nil {
			device.streams = slices.Clone(device.streams)
			late = append(late, *device)
		}
	}
	return late
}

func (v *version) contains(late []lateEvents, events []*event.Event) ([]bool, error) {
	known := make([]bool, len(events))
	within := func(indexes []int, span event.Span) []int {
		indexes = startingAt(indexes, events, span.Start)
		last := event.Rounded(span.End)
		end := sort.Search(len(indexes), func(i int) bool { return event.Rounded(events[indexes[i]].Origin) > last })
		return indexes[:end]
	}
	for _, device := range late {
		slices.SortFunc(device.indexes, func(a, b int) int { return cmp.Compare(events[a].Origin, events[b].Origin) })
		for _, stream := range device.streams {
			for _, stretch := range stream.occupied() {
				indexes := within(device.indexes, stretch)
				if len(indexes) == 0 {
					continue
				}
				span := event.Span{Start: events[indexes[0]].Origin, End: events[indexes[len(indexes)-1]].Origin}
				err := v.Each(stream, span.WithRounding(), func(ref Ref) error {
					return v.findIn(ref, within(indexes, ref.EventSpan), events, known)
				})
				if err != nil {
					return nil, err
				}
			}
		}
	}
	return known, nil
}

// noteGap keeps Stream.gap for the origins of events about to be added. A device's resources
// are often polled together and arrive shuffled, each a little late for its
// siblings' streams; the gap spares reading all of those.
func (s *Stream) noteGap(origins []int64) {
	newest := s.totals.EventSpan.End
	for _, origin := range origins {
		if origin > newest {
			s.gap, newest = uint64(origin-newest), origin
		} else if origin < newest {
			s.gap = min(s.gap, uint64(newest-origin))
		}
	}
}

// occupied covers the origins of the stream's events.
func (s *Stream) occupied() [2]event.Span {
	span := s.totals.EventSpan
	if s.gap == 0 {
		return [2]event.Span{span, event.Never}
	}
	return [2]event.Span{{Start: span.Start, End: span.End - int64(s.gap)}, event.At(span.End)}
}

// findIn sets known for the events at indexes, in order of origin, that the block holds.
func (v *version) findIn(ref Ref, indexes []int, events []*event.Event, known []bool) error {
	indexes, err := v.passingFilter(ref, indexes, events)
	if len(indexes) == 0 {
		return err
	}
	b, err := v.Open(ref)
	if err != nil {
		return err
	}
	// It leaps through both lists, since a device's other streams may bring far more events than the block holds.
	origins := b.Origins()
	for len(indexes) > 0 {
		wanted := event.Rounded(events[indexes[0]].Origin)
		first := sort.Search(len(origins), func(i int) bool { return event.Rounded(origins[i]) >= wanted })
		if first == len(origins) {
			break
		}
		if event.Rounded(origins[first]) > wanted {
			indexes = startingAt(indexes, events, origins[first])
			continue
		}
		end := sort.Search(len(origins), func(i int) bool { return event.Rounded(origins[i]) > wanted })
		count := sort.Search(len(indexes), func(i int) bool { return event.Rounded(events[indexes[i]].Origin) > wanted })
		found, err := b.HasEventIDs(first, end, idsAt(indexes[:count], events))
		if err != nil {
			return err
		}
		for i, index := range indexes[:count] {
			known[index] = known[index] || found[i]
		}
		indexes = indexes[count:]
	}
	return nil
}

// passingFilter drops the indexes of the events that a large block's id filter rules out. It does so only for a
// device whose clock stands still, as the origins then rule out nothing, and each commit meets all its blocks.
func (v *version) passingFilter(ref Ref, indexes []int, events []*event.Event) (passing []int, err error) {
	isFrozen := event.Rounded(ref.EventSpan.Start) == event.Rounded(ref.EventSpan.End)
	if !isFrozen || ref.number == 0 || len(indexes) == 0 {
		return indexes, nil
	}
	may, err := ref.MayHoldEach(v.source(ref), idsAt(indexes, events))
	for i := range may {
		if may[i] {
			passing = append(passing, indexes[i])
		}
	}
	return passing, err
}

func idsAt(indexes []int, events []*event.Event) []string {
	ids := make([]string, len(indexes))
	for i, index := range indexes {
		ids[i] = events[index].ID
	}
	return ids
}

// startingAt drops the indexes, which are in order of origin, of the events whose origins round to less than this one.
func startingAt(indexes []int, events []*event.Event, origin int64) []int {
	first := event.Rounded(origin)
	at := sort.Search(len(indexes), func(i int) bool { return event.Rounded(events[indexes[i]].Origin) >= first })
	return indexes[at:]
}
