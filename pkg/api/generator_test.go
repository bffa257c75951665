package api_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Origins lie within milliseconds of a slot. A delete by age, which goes by
// the real clock, can so aim between two slots.
const (
	firstSlot  int64 = 1600000000e9
	slotLength       = int64(10 * time.Minute)
)

var (
	deviceNames = []string{"pump", "pump-1", "a/b 50%", "炉", "..", "oven"}
	// sources gives each source's resources. Some resources are in two.
	sources = map[string][]string{
		"climate": {"temp", "humidity", "door"},
		"meter":   {"energy", "offset", "temp"},
		"odd":     {"ns=2;s=Line/1", "te"},
	}
	sourceNames   = []string{"climate", "climate", "meter", "odd"}
	resourceNames = []string{"temp", "humidity", "door", "energy", "offset", "ns=2;s=Line/1", "te", "unknown"}
)

// generator makes awkward events from a seed.
type generator struct {
	*rand.Rand
	devices []string
	// oddness is one in how many choices goes the unusual way. Regular data
	// and ragged data take different paths through the codec.
	oddness int
	slot    int64
	made    []*event.Event
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) odd() bool { return g.IntN(g.oddness) == 0 }

func (g *generator) uuid() string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", g.Uint32(), g.IntN(1<<16), g.IntN(1<<12), g.IntN(1<<12), g.Int64N(1<<48))
}

func (g *generator) originIn(slot int64) int64 {
	return firstSlot + slot*slotLength + g.Int64N(pick(g, []int64{1, 3, 2e6}))
}

func (g *generator) pastOrigin() int64 { return g.originIn(g.Int64N(g.slot + 1)) }

// event makes a new event, a late one or a repeat. A lenient one may hold what a POST would refuse.
func (g *generator) event(lenient bool) *event.Event {
	if lenient && len(g.made) > 0 && g.odd() {
		return clone(pick(g, g.made))
	}
	g.slot += g.Int64N(2)
	e := &event.Event{ID: g.uuid(), Device: pick(g, g.devices), Profile: "profile", Source: pick(g, sourceNames), Origin: g.originIn(g.slot)}
	if g.odd() {
		e.Origin = g.pastOrigin()
	}
	if g.odd() {
		e.Tags, e.Profile = fmt.Sprintf(`{"line":%d}`, g.IntN(3)), "profile-2"
	}
	if g.odd() {
		e.Extra = `{"site":"north"}`
	}
	if lenient && len(g.made) > 0 && g.odd() {
		e.ID = pick(g, []string{pick(g, g.made).ID, fmt.Sprint("not-a-uuid-", g.Uint32())})
	}
	for _, resource := range sources[e.Source] {
		e.Readings = append(e.Readings, g.reading(e, resource, lenient))
	}
	if g.odd() {
		e.Readings = append(e.Readings, g.reading(e, e.Readings[0].Resource, lenient))
		g.Shuffle(len(e.Readings), func(i, j int) { e.Readings[i], e.Readings[j] = e.Readings[j], e.Readings[i] })
		e.Readings = e.Readings[g.IntN(2):]
	}
	g.made = append(g.made, clone(e))
	return e
}

func (g *generator) reading(e *event.Event, resource string, lenient bool) event.Reading {
	r := event.Reading{ID: g.uuid(), Origin: e.Origin, Resource: resource}
	switch resource {
	case "temp":
		r.Type, r.Units, r.Value = "Float64", "°C", fmt.Sprintf("%e", float64(g.IntN(4000)-1000)/100)
	case "humidity":
		r.Type, r.Value = "Float32", strconv.FormatFloat(float64(g.IntN(1000))/10, 'f', -1, 64)
	case "door":
		r.Type, r.Value = "Bool", strconv.FormatBool(g.IntN(2) == 0)
	case "energy":
		r.Type, r.Value = "Uint64", strconv.FormatUint(math.MaxUint64-g.Uint64N(1000), 10)
	case "offset":
		r.Type, r.Value = "Int32", strconv.Itoa(g.IntN(200)-100)
	default:
		g.anyValue(&r)
	}
	if !g.odd() {
		return r
	}
	switch g.IntN(8) {
	case 0:
		r.Origin = g.pastOrigin()
	case 1:
		r.Origin = g.originIn(g.slot + g.Int64N(50))
	case 2:
		r.ID = ""
	case 3:
		r.Device, r.Profile = "elsewhere", "other"
	case 4:
		r.Tags, r.Extra, r.Units = `{"n":9007199254740993}`, `{"quality":[1]}`, "K"
	case 5:
		g.anyValue(&r)
	case 6:
		r.Value, r.Kind, r.MediaType = "", event.Null, ""
		r.Type = "Int32"
	default:
		if lenient {
			r.Flags, r.Original = "doubted", `{"value":"0"}`
		}
	}
	return r
}

func (g *generator) anyValue(r *event.Reading) {
	other := pick(g, []event.Reading{
		{Type: "String", Value: pick(g, []string{"", "on", "say \"hi\"\n", g.uuid()})},
		{Type: "Float64", Value: pick(g, []string{"NaN", "+Inf", "-0", "23.50", "2.15e+01", fmt.Sprint(g.NormFloat64())})},
		{Type: "Int64", Value: fmt.Sprint(g.Int64N(1e6) - 5e5)},
		{Type: "Int8Array", Value: "[1, 2]"},
		{Type: "Object", Kind: event.Object, Value: fmt.Sprintf(`{"n":%d}`, g.Uint64())},
		{Type: "Binary", Kind: event.Binary, Value: "\x00\xff" + g.uuid(), MediaType: "image/png"},
	})
	r.Type, r.Kind, r.Value, r.MediaType = other.Type, other.Kind, other.Value, other.MediaType
}

// span has ends that fall on, or a nanosecond beside, an origin in use.
func (g *generator) span() event.Span {
	end := func() int64 {
		if len(g.made) == 0 {
			return firstSlot
		}
		return pick(g, pick(g, g.made).Readings).Origin + g.Int64N(3) - 1
	}
	a, b := end(), end()
	switch g.IntN(6) {
	case 0:
		b = a
	case 1:
		b = a + 5*slotLength
	case 2:
		b = pick(g, []int64{math.MinInt64, math.MaxInt64})
	}
	return event.Span{Start: min(a, b), End: max(a, b)}
}
