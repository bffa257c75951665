package simulate

import (
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Plant is a small bakery: ovens, a boiler, a chiller, pumps, energy meters,
// room climate, a packing line and its camera. What it reports depends on the
// seed and the time alone, so history joins live data, and a restart goes on
// where the last run stopped. Events made twice are equal, ids included.
type Plant struct {
	Seed uint64
	Zone *time.Location // whose clock the shifts follow; nil is UTC
}

// beat divides the period of every device.
const beat = 5 * time.Second

// device is one of the plant's.
type device struct {
	name, profile string
	period        time.Duration
	tags          string
	// report returns nothing while the device is offline.
	report func(moment) []event.Reading
}

// Events yields the events whose origins lie in span, oldest first. It does
// not wait for the clock, so the span may be endless; Live does.
func (p Plant) Events(span event.Span) iter.Seq[*event.Event] {
	devices := plantDevices()
	return func(yield func(*event.Event) bool) {
		first, last := max(span.Start, 0)/int64(beat), min(span.End, math.MaxInt64-int64(beat))/int64(beat)
		for n := first; n <= last; n++ {
			for i, d := range devices {
				start := n * int64(beat)
				if start%int64(d.period) != 0 {
					continue
				}
				// The devices take turns through the beat, so live data trickles in.
				turn := int64(beat) * int64(i) / int64(len(devices))
				if e := p.event(d, start+turn); e != nil && span.Has(e.Origin) && !yield(e) {
					return
				}
			}
		}
	}
}

// History is Events, except that before detailFrom it has only one round every quarter of
// an hour, which leaves out the camera. Months of it take little time to make.
func (p Plant) History(span event.Span, detailFrom int64) iter.Seq[*event.Event] {
	const step = int64(15 * time.Minute)
	var parts []event.Span
	for at := span.Start/step*step + int64(time.Minute); at+int64(beat) <= min(detailFrom, span.End); at += step {
		parts = append(parts, event.Span{Start: max(at, span.Start), End: at + int64(beat) - 1})
	}
	parts = append(parts, event.Span{Start: max(detailFrom, span.Start), End: span.End})
	return func(yield func(*event.Event) bool) {
		for _, part := range parts {
			for e := range p.Events(part) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func (p Plant) event(d device, due int64) *event.Event {
	m := p.moment(d.name, due)
	readings := d.report(m)
	if len(readings) == 0 {
		return nil
	}
	own := m.key.at(due)
	e := &event.Event{
		ID: own.id(), Device: d.name, Profile: d.profile, Source: "all", Tags: d.tags,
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
