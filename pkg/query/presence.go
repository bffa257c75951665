package query

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
)

// A device is judged by the streams that it last sent to: leastStreams of
// them, and up to mostStreams until one is polled.
const leastStreams, mostStreams = 3, 32

// deviceVersion changes with every event of a device, every deletion from it, and every change to the catalog.
type deviceVersion struct {
	events, received int64
	catalog          uint64
}

type knownPresence struct {
	meaning.Presence
	version deviceVersion
}

// presences spares reading the events of a device that has sent nothing since.
type presences struct {
	sync.Mutex
	byName map[string]knownPresence
}

// trim forgets everything once deleted devices outnumber the others.
func (c *presences) trim(devices int) {
	c.Lock()
	defer c.Unlock()
	if len(c.byName) > 2*devices {
		clear(c.byName)
	}
}

func (e *Engine) presenceOf(
	ctx context.Context, view *store.View, streams []*store.Stream, version deviceVersion,
) (meaning.Presence, error) {
	name := streams[0].Device
	version.catalog = e.catalog.Version()
	e.presences.Lock()
	known := e.presences.byName[name]
	e.presences.Unlock()
	if known.version == version {
		return known.Presence, nil
	}

	streams = slices.SortedFunc(slices.Values(streams), func(a, b *store.Stream) int {
		return cmp.Compare(b.LastSeq(), a.LastSeq())
	})
	var activities []meaning.Activity
	var isPolled bool
	for i, stream := range streams {
		if i == mostStreams || i >= leastStreams && isPolled {
			break
		}
		activity, err := e.activityOf(ctx, view, stream)
		if err != nil {
			return meaning.Presence{}, err
		}
		isFromBeforeAStepBack := i > 0 && activity.LastSeen > streams[0].LastReceived+meaning.ClockSlack
		if activity.Times != nil && !isFromBeforeAStepBack {
			activities = append(activities, activity)
			isPolled = isPolled || activity.Rhythm.Interval > 0
		}
	}
	presence := meaning.PresenceOf(activities)
	e.presences.Lock()
	defer e.presences.Unlock()
	e.presences.byName[name] = knownPresence{presence, version}
	return presence, nil
}

// activityOf reads a stream's latest events. It goes by their origins, so that importing a device's
// history does not bring it online, and by their arrival where its clock is plainly wrong.
func (e *Engine) activityOf(
	ctx context.Context, view *store.View, stream *store.Stream,
) (activity meaning.Activity, err error) {
	totals, err := view.Totals(stream)
	if err != nil || len(totals.Series) == 0 {
		return activity, err
	}
	arrivals, err := latestArrivals(ctx, view, stream, max(stream.LastOrigin, stream.LastReceived+meaning.ClockSlack))
	if err != nil || len(arrivals) == 0 {
		return activity, err
	}
	newest := arrivals[len(arrivals)-1]
	if newest.Origin != stream.LastOrigin && newest.Received < stream.LastReceived {
		// The last event is not the newest. If it and those before it keep pace, the clock has stepped back.
		stepped, err := latestArrivals(ctx, view, stream, stream.LastOrigin)
		if err != nil {
			return activity, err
		}
		stepped = slices.DeleteFunc(stepped, func(a meaning.Arrival) bool { return a.Received < newest.Received })
		if meaning.SteppedBack(newest, stepped, meaning.Rhythm{}) {
			newest.Origin = stream.LastReceived
		}
	}
	activity.LastSeen = min(newest.Origin, stream.LastReceived)
	isUnset := meaning.IsUnsetClock(newest.Origin) && meaning.IsUnsetClock(stream.LastOrigin)
	if isUnset || len(arrivals) > 2 && meaning.KeepPace(arrivals) {
		activity.LastSeen = stream.LastReceived
	}
	for i, arrival := range arrivals {
		activity.Times = append(activity.Times, meaning.Sample{Time: arrival.Origin, Value: float64(i)})
		if isUnset {
			activity.Times[i].Time = arrival.Received
		}
	}
	slices.SortFunc(activity.Times, func(a, b meaning.Sample) int { return cmp.Compare(a.Time, b.Time) })
	known := e.catalog.Series(stream.Device, totals.Series[0].Resource)
	activity.IsKnown = known.Sampling != meaning.Unknown
	activity.Rhythm = known.RhythmAfter(activity.Times, false)
	return activity, nil
}

// latestArrivals returns those of a stream's newest events up to an origin, oldest first.
func latestArrivals(
	ctx context.Context, view *store.View, stream *store.Stream, end int64,
) (arrivals []meaning.Arrival, err error) {
	selection := store.Events(event.Filter{Span: event.Span{Start: event.Always.Start, End: end}})
	recent := read.Scan{
		Streams: []*store.Stream{stream}, Selection: selection, Direction: store.Descending,
		Wanted: meaning.RhythmReach, NoIDs: true, NoReadings: true,
	}.Rows(ctx, view)
	for len(arrivals) <= meaning.RhythmReach {
		row, _, ok, err := recent.Next()
		if err != nil {
			return nil, err
		} else if !ok {
			break
		}
		arrivals = append(arrivals, meaning.Arrival{Origin: row.Event.Origin, Received: row.Event.Received})
	}
	slices.Reverse(arrivals)
	return arrivals, nil
}
