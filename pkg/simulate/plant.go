package simulate

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// Plant is a small bakery: a mixer, ovens, a boiler, a chiller, pumps, meters, room climate,
// a packing line with its camera, and a door. What it reports depends on its fields
// and the time alone, so history joins live data, and a restart goes on
// where the last run stopped. Events made twice are equal, ids included.
type Plant struct {
	Seed uint64
	Zone *time.Location // whose clock the shifts follow; nil is UTC
	// Outage is a time in which the utilities' network is down. They run on, and their meters count on.
	Outage event.Span
}

const (
	// beat divides the period of every device.
	beat = 5 * time.Second
	// Coarse history has one round of polls in each coarseStep, at coarseOffset into it.
	coarseStep   = 15 * time.Minute
	coarseOffset = time.Minute
)

// device is one of the plant's.
type device struct {
	name, profile, area string
	description         string
	// period is how often it is read. On change, it sends only what differs from the last read.
	period   time.Duration
	sampling meaning.Sampling
	// report returns nothing while the device is offline.
	report func(moment) []event.Reading
}

// Events yields the events whose origins lie in span, oldest first. It does
// not wait for the clock, so the span may be endless; Live does.
func (p Plant) Events(span event.Span) iter.Seq[*event.Event] { return p.History(span, 0) }

// History is Events, except that before detailFrom it has only one round of polls every quarter of
// an hour, which leaves out the camera. No report on change is left out. Months take little time to make.
func (p Plant) History(span event.Span, detailFrom int64) iter.Seq[*event.Event] {
	devices := plantDevices()
	first := max(span.Start, 0) / int64(beat)
	last := min(span.End, math.MaxInt64-int64(beat)) / int64(beat)
	return func(yield func(*event.Event) bool) {
		for n := first; n <= last; n++ {
			start := n * int64(beat)
			hasPolls := start >= detailFrom || start%int64(coarseStep) == int64(coarseOffset)
			for i := range devices {
				d := &devices[i]
				if !hasPolls && d.sampling == meaning.Polled || start%int64(d.period) != 0 {
					continue
				}
				// The devices take turns through the beat, so live data trickles in.
				turn := int64(beat) * int64(i) / int64(len(devices))
				e := p.event(d, start+turn)
				if e != nil && span.Has(e.Origin) && !yield(e) {
					return
				}
			}
		}
	}
}

// readings returns what a device sends when it is read.
func (p Plant) readings(d *device, due int64) []event.Reading {
	if d.area == utilities && p.Outage.Has(due) {
		return nil
	}
	readings := d.report(p.moment(d.name, due))
	if d.sampling == meaning.OnChange {
		before := d.report(p.moment(d.name, due-int64(d.period)))
		if slices.EqualFunc(readings, before, func(a, b event.Reading) bool { return a.Value == b.Value }) {
			return nil
		}
	}
	return readings
}

func (p Plant) event(d *device, due int64) *event.Event {
	readings := p.readings(d, due)
	if len(readings) == 0 {
		return nil
	}
	own := key(p.Seed).named(d.name).at(due)
	e := &event.Event{
		ID: own.id(), Device: d.name, Profile: d.profile, Source: "all", Tags: `{"area":"` + d.area + `"}`,
		Origin: due + own.below(int64(2*time.Millisecond)), Readings: readings,
	}
	for i := range readings {
		readings[i].ID, readings[i].Origin = own.at(int64(2+i)).id(), e.Origin
	}
	return e
}

const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour
)

// moment is an instant as one device sees it.
type moment struct {
	plant, key key
	seconds    float64 // since 1970
	hour       float64 // of the local day, with its fraction
}

func (p Plant) moment(device string, origin int64) moment {
	offset := 0
	if p.Zone != nil {
		_, offset = time.Unix(0, origin).In(p.Zone).Zone()
	}
	seconds := float64(origin/int64(time.Millisecond)) / 1000
	return moment{
		plant: key(p.Seed), key: key(p.Seed).named(device),
		seconds: seconds, hour: math.Mod(seconds+float64(offset), day) / hour,
	}
}

// drift wanders within ±1 and turns about once a period.
func (m moment) drift(name string, period float64) float64 {
	return m.key.named(name).drift(m.seconds / period)
}

// noise is new at every instant, with deviation 1.
func (m moment) noise(name string) float64 {
	return m.key.named(name).at(int64(m.seconds)).normal()
}

// cycle swings within ±1.
func (m moment) cycle(period float64) float64 { return math.Sin(2 * math.Pi * m.seconds / period) }

// daily swings within ±1 and is highest at that hour.
func (m moment) daily(peak float64) float64 { return math.Cos(2 * math.Pi * (m.hour - peak) / 24) }

// production is 1 by day and 0 at night, and takes an hour to change.
func (m moment) production() float64 {
	f := max(0, min(1, m.hour-4, 23-m.hour))
	return f * f * (3 - 2*f)
}

// episode happens once in each period, at a random time, and lasts for length.
// It returns how far along the episode is, from 0 to 1, and whether it is on.
func (m moment) episode(name string, period, length float64) (progress float64, on bool) {
	n := math.Floor(m.seconds / period)
	start := n*period + m.key.named(name).at(int64(n)).uniform()*(period-length)
	progress = (m.seconds - start) / length
	return progress, progress >= 0 && progress < 1
}

// spike is 0, but for an episode in which it leaps to 1 and sinks back.
func (m moment) spike(name string, period, length float64) float64 {
	progress, on := m.episode(name, period, length)
	if !on {
		return 0
	}
	return min(progress/0.2, (1-progress)/0.8)
}

func float(resource, units string, v float64, decimals int) event.Reading {
	return event.Reading{Resource: resource, Type: "Float64", Units: units, Value: floatText(v, decimals)}
}

func integer(resource, units string, v float64) event.Reading {
	return event.Reading{Resource: resource, Type: "Int32", Units: units, Value: strconv.Itoa(int(math.Round(v)))}
}

func boolean(resource string, v bool) event.Reading {
	return event.Reading{Resource: resource, Type: "Bool", Value: strconv.FormatBool(v)}
}
