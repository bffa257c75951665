package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// A device is offline after missedReports of its usual intervals, and clockSlack.
	missedReports = 3
	// assumedInterval stands for the usual one until a device has reported twice.
	assumedInterval = int64(5 * time.Minute)
	// The usual interval is judged by the last recentEvents of a device's last recentStreams.
	recentEvents, recentStreams = 10, 3
	// leastPlausible is the year 2000. An earlier origin is in the wrong unit, or from a clock that was never set.
	leastPlausible = int64(946_684_800 * time.Second)
)

// Device says when a device last reported, and whether it is overdue.
type Device struct {
	Name     string
	LastSeen int64
	Online   bool
	Interval time.Duration // its usual one; 0 until it has reported twice
	Readings int64
}

// presence is what a device's recent events showed when it had that many, the last received then.
type presence struct {
	events, received          int64
	lastSeen, interval, until int64
}

// presences spares reading the events of a device that has sent nothing since.
type presences struct {
	sync.Mutex
	byName map[string]presence
}

// Devices lists devices by name. It ignores the listing's resources and span.
// If online is set, it lists only those in that state.
func (e *Engine) Devices(ctx context.Context, listing Listing, online *bool) (Result[Device], error) {
	return viewing(e, listing.Devices, func(view *store.View) (page Result[Device], err error) {
		words, now, all := strings.Fields(strings.ToLower(listing.Search)), time.Now().UnixNano(), store.ByDevice(view.Streams)
		if len(listing.Devices) == 0 {
			e.presences.trim(len(all))
		}
		for _, streams := range all {
			device, p := Device{Name: streams[0].Device}, presence{}
			for _, stream := range streams {
				totals, err := view.Totals(stream)
				if err != nil {
					return page, err
				}
				device.Readings += totals.Readings
				p.events, p.received = p.events+totals.Events, max(p.received, stream.LastReceived)
			}
			if p.events == 0 || missingFrom(device.Name, words) != nil {
				continue
			}
			if online != nil || listing.shows(page.Total) {
				if err := e.presences.complete(ctx, view, streams, &p); err != nil {
					return page, err
				}
				device.LastSeen, device.Interval = p.lastSeen, time.Duration(p.interval)
				device.Online = now <= p.until && p.lastSeen <= shifted(now, p.until-p.lastSeen)
			}
			if online == nil || *online == device.Online {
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

// trim forgets everything once deleted devices outnumber the others.
func (c *presences) trim(devices int) {
	c.Lock()
	defer c.Unlock()
	if len(c.byName) > 2*devices {
		clear(c.byName)
	}
}

// complete fills in the rest of p from its events and received.
func (c *presences) complete(ctx context.Context, view *store.View, streams []*store.Stream, p *presence) error {
	name := streams[0].Device
	c.Lock()
	known := c.byName[name]
	c.Unlock()
	if known.events == p.events && known.received == p.received {
		*p = known
		return nil
	}
	streams = slices.SortedFunc(slices.Values(streams), func(a, b *store.Stream) int { return cmp.Compare(b.LastSeq(), a.LastSeq()) })
	for _, stream := range streams[:min(len(streams), recentStreams)] {
		seen, interval, err := rhythmOf(ctx, view, stream)
		if err != nil {
			return err
		}
		if p.lastSeen != 0 && seen > streams[0].LastReceived+clockSlack {
			continue // from before the clock stepped back
		}
		if p.lastSeen = max(p.lastSeen, seen); interval > 0 && (p.interval == 0 || interval < p.interval) {
			p.interval = interval
		}
		p.until = max(p.until, seen+missedReports*cmp.Or(interval, assumedInterval)+clockSlack)
	}
	c.Lock()
	defer c.Unlock()
	c.byName[name] = *p
	return nil
}

// rhythmOf gives the time of a stream's newest event, and the usual time
// between its events. Both go by origin, so that importing a device's history
// does not bring it online, and by arrival where its clock is plainly wrong.
func rhythmOf(ctx context.Context, view *store.View, stream *store.Stream) (seen, interval int64, err error) {
	span := event.Span{Start: event.Always.Start, End: max(stream.LastOrigin, stream.LastReceived+clockSlack)}
	recent := newScan(ctx, view, []*store.Stream{stream}, store.Events(event.Filter{Span: span}), store.Descending, nil, recentEvents-1)
	recent.noIDs, recent.noReadings = true, true
	var origins, arrivals []int64
	for len(origins) < recentEvents {
		row, _, ok, err := recent.next()
		if err != nil {
			return 0, 0, err
		} else if !ok {
			break
		}
		origins, arrivals = append(origins, row.Event.Origin), append(arrivals, row.Event.Received)
	}
	if origins == nil {
		return 0, 0, nil
	}
	stamped, arrived := usualStep(origins), usualStep(arrivals)
	keepsPace := len(origins) > 2 && arrivals[0]-arrivals[len(arrivals)-1] >= max(stamped*int64(len(origins)-1)/2, int64(time.Second))
	switch {
	case origins[0] < leastPlausible && stream.LastOrigin < leastPlausible:
		return stream.LastReceived, arrived, nil
	case keepsPace:
		return stream.LastReceived, stamped, nil
	}
	return min(origins[0], stream.LastReceived), stamped, nil
}

// usualStep is the second longest step between descending times, which allows
// for bursts and for one outage. It is 0 if there is none.
func usualStep(times []int64) int64 {
	var steps []int64
	for i := 1; i < len(times); i++ {
		if times[i] < times[i-1] {
			steps = append(steps, int64(min(distance(times[i], times[i-1]), float64(366*day))))
		}
	}
	if slices.Sort(steps); steps == nil {
		return 0
	}
	return steps[max(len(steps)-2, 0)]
}
