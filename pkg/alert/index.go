package alert

import (
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

// device holds the watches of one device, so that a reading meets no rule that it does not match.
type device struct {
	name, profile string
	rules         []*liveRule // those that may match its series
	watches       []*watch    // for the silence of the device as a whole

	series map[string]*series
	// byPlace is the series at each place of an earlier event, which saves hashing the name.
	byPlace []*series
}

type series struct {
	resource string
	watches  []*watch
	// oldName is the name under which its last renamed reading came, and quotedOldName the same in JSON.
	oldName, quotedOldName string
}

// deviceOf matches an event's device against the rules, once.
func (e *Engine) deviceOf(ev *event.Event) *device {
	d := e.devices[ev.Device]
	if d != nil && (d.profile == ev.Profile || !e.byProfile) {
		return d
	}
	if len(e.devices) >= maxWatches {
		clear(e.devices) // names that come and go must not fill it
	}
	d = &device{name: strings.Clone(ev.Device), profile: strings.Clone(ev.Profile)}
	for _, r := range e.rules {
		switch {
		case !r.active || !r.Device.Matches(d.name) || !r.Profile.Matches(d.profile):
		case r.silent == 0 || r.Resource != "":
			d.rules = append(d.rules, r)
		default:
			d.watches = e.appendWatch(d.watches, r, subject{Device: d.name})
		}
	}
	e.devices[d.name] = d
	return d
}

func (e *Engine) seriesOf(d *device, place int, resource string) *series {
	if place < len(d.byPlace) && d.byPlace[place].resource == resource {
		return d.byPlace[place]
	}
	s := d.series[resource]
	if s == nil {
		s = &series{resource: strings.Clone(resource)}
		for _, r := range d.rules {
			if r.Resource.Matches(resource) {
				s.watches = e.appendWatch(s.watches, r, subject{d.name, s.resource})
			}
		}
		if d.series == nil {
			d.series = map[string]*series{}
		}
		d.series[s.resource] = s
	}
	if place == len(d.byPlace) {
		d.byPlace = append(d.byPlace, s)
	}
	return s
}

func (e *Engine) appendWatch(list []*watch, r *liveRule, s subject) []*watch {
	if w := e.watchOf(r, s); w != nil {
		return append(list, w)
	}
	return list
}

// arrival is an event in a commit.
type arrival struct {
	event          *event.Event
	from           event.Provenance
	now            time.Time
	wall, lateness int64
	values         map[string]any
	kept           *event.Event // a copy of the event, once one of its readings is held
}

// wholeEvent stands for the place of a reading where a watch is about a device.
const wholeEvent = -1

func (e *Engine) newArrival(now time.Time) *arrival {
	return &arrival{now: now, wall: now.UnixNano(), lateness: int64(e.settings.MaxLateness)}
}

// reading returns nil for the wholeEvent.
func (in *arrival) reading(place int) *event.Reading {
	if place == wholeEvent {
		return nil
	}
	return &in.event.Readings[place]
}

// readings is the variable of that name, worked out once for the event.
func (in *arrival) readings() map[string]any {
	if in.values == nil {
		in.values = expression.ValuesOf(in.event.Readings)
	}
	return in.values
}
