package storetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The names that Random uses.
var (
	Devices   = []string{"oven", "oven-2", "炉温"}
	Resources = []string{"count", "on", "t", "t.2", "text"}
)

// Random makes seeded events that are hard on a store: late, tied, wrongly
// stamped, of mixed types and with every optional field now and then.
type Random struct {
	*rand.Rand
	// Now is the origin that events have reached.
	Now int64
	// Odd is the share of choices that come out unusual.
	Odd float64
}

// NewRandom starts a sequence of events.
func NewRandom(seed uint64, odd float64) *Random {
	return &Random{Rand: rand.New(rand.NewPCG(seed, 1)), Now: 1_700_000_000e9, Odd: odd}
}

// Pick returns one of the choices.
func Pick[T any](r *Random, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r *Random) isOdd() bool { return r.Float64() < r.Odd }

func (r *Random) sometimes(choices ...string) string {
	if r.isOdd() {
		return Pick(r, choices...)
	}
	return ""
}

func (r *Random) uuid() string {
	return fmt.Sprintf("%08x-%04x-4000-8000-%012x", r.Uint32(), r.Uint32()>>16, r.Uint64()>>16)
}

// Events makes n events.
func (r *Random) Events(n int) []*event.Event {
	events := make([]*event.Event, n)
	for i := range events {
		events[i] = r.event()
	}
	return events
}

func (r *Random) event() *event.Event {
	r.Now += r.Int64N(3) * 1e9
	e := &event.Event{
		ID: r.uuid() + r.sometimes("X"), Device: Pick(r, Devices...), Profile: "p" + r.sometimes("2"), Source: "all" + r.sometimes("2"),
		Origin: r.Now, Tags: r.sometimes(`{"a":1}`, `{"b":[2]}`), Extra: r.sometimes(`{"x":null}`),
	}
	if r.isOdd() {
		e.Origin = Pick(r, r.Now-r.Int64N(500)*1e9, r.Now-r.Int64N(1e12), r.Now+1e9, r.Now/1e9, -1, math.MaxInt64, math.MinInt64)
	}
	resources := Resources
	if r.isOdd() {
		resources = nil
		for range 1 + r.IntN(3) {
			resources = append(resources, Pick(r, Resources...))
		}
	}
	for _, resource := range resources {
		e.Readings = append(e.Readings, r.reading(resource, e.Origin))
	}
	return e
}

func (r *Random) reading(resource string, origin int64) event.Reading {
	reading := event.Reading{
		ID: r.uuid(), Origin: origin, Resource: resource, Units: r.sometimes("K"), Device: r.sometimes("other"), Profile: r.sometimes("q"),
		Tags: r.sometimes(`{"q":1}`), Extra: r.sometimes(`{"quality":"bad"}`), Flags: r.sometimes("doubt"), Original: r.sometimes(`{"value":"1"}`),
	}
	if r.isOdd() {
		reading.ID = Pick(r, "", "r1", strings.ToUpper(reading.ID))
	}
	if r.isOdd() {
		reading.Origin = r.Now - r.Int64N(50)*1e9
	}
	if r.isOdd() {
		resource = Pick(r, append(slices.Clone(Resources), "odd", "odd", "other")...)
	}
	switch resource {
	case "count":
		reading.Type, reading.Value = "Int64", strconv.Itoa(r.IntN(200)*10-50)
	case "on":
		reading.Type, reading.Value = "Bool", strconv.FormatBool(r.IntN(2) == 0)
	case "t":
		reading.Type, reading.Value = "Float64", fmt.Sprintf("%e", float64(r.IntN(4000)-500)/8)
	case "t.2":
		reading.Type, reading.Value = "Float32", strconv.FormatFloat(float64(r.IntN(4000))/4, 'f', -1, 64)
	case "text":
		reading.Type, reading.Value = "String", Pick(r, "", "run", "stop", "12", strings.Repeat("long ", 40))
	case "odd":
		reading.Type = Pick(r, "Float64", "Uint64", "Int64")
		reading.Value = Pick(r, "-0", "NaN", "+Inf", "abc", "23.50", "2.15e+01", "007", "1e3", "18446744073709551615", "9007199254740993", "-9223372036854775808")
	default:
		reading.Kind = Pick(r, event.Null, event.Binary, event.Object)
		reading.Type, reading.MediaType = Pick(r, "Binary", "Object", "Int64"), r.sometimes("image/png")
		reading.Value = map[event.Kind]string{event.Binary: "\x00\xff5", event.Object: `{"n":1}`}[reading.Kind]
	}
	return reading
}
