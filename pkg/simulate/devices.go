package simulate

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// The areas of the plant.
const (
	bakery    = "bakery"
	utilities = "utilities"
	packing   = "packing"
)

func plantDevices() []device {
	const polled, onChange = meaning.Polled, meaning.OnChange
	return []device{
		{"oven-1", "oven", bakery, "Deck oven for bread", 5 * time.Second, polled, oven(220)},
		{"oven-2", "oven", bakery, "Rack oven for rolls", 10 * time.Second, polled, oven(195)},
		{"boiler-1", "boiler", utilities, "Steam for the ovens", 10 * time.Second, polled, boiler},
		{"chiller-1", "chiller", utilities, "Cold water for dough", 15 * time.Second, polled, chiller},
		{"pump-1", "pump", utilities, "Chilled water pump", 10 * time.Second, polled, pump(42)},
		{"pump-2", "pump", utilities, "Boiler feed pump", 15 * time.Second, polled, pump(18)},
		{"meter-main", "energy-meter", utilities, "The whole site's supply", 10 * time.Second, polled, meter(180)},
		{"meter-packing", "energy-meter", packing, "The packing hall's supply", 30 * time.Second, polled, meter(35)},
		{"meter-water", "water-meter", utilities, "Mains water, on a noisy cable", 30 * time.Second, polled, waterMeter},
		{"room-bakery", "room-climate", bakery, "Above the proofing racks", 30 * time.Second, polled, room(27)},
		{"room-store", "room-climate", packing, "Flour store, by radio", time.Minute, polled, wireless(room(16))},
		{"line-1", "packing-line", packing, "Slicer and bagger", 10 * time.Second, polled, line},
		{"camera-1", "camera", packing, "Loaves on the belt", 10 * time.Minute, polled, camera},
		{"mixer-1", "mixer", bakery, "Spiral mixer", 30 * time.Second, onChange, mixer},
		{"door-dock", "door", packing, "Loading dock door", 30 * time.Second, onChange, door},
	}
}

// oven idles at night, cools while its door is open, and overshoots twice a day.
func oven(baking float64) func(moment) []event.Reading {
	return func(m moment) []event.Reading {
		setpoint := 120 + (baking-120)*m.production()
		progress, loading := m.episode("door", 45*minute, 5*minute)
		temp := setpoint + 2.5*m.cycle(7*minute) + 2*m.drift("temp", hour) + 0.2*m.noise("temp") -
			18*m.production()*m.spike("door", 45*minute, 5*minute) + 55*m.spike("overshoot", 12*hour, 8*minute)
		return []event.Reading{
			float("temp", "°C", temp, 1),
			integer("setpoint", "°C", setpoint),
			boolean("doorOpen", loading && progress < 0.2 && m.production() > 0),
		}
	}
}

func boiler(m moment) []event.Reading {
	pressure := 6 + 1.5*m.production() + 0.35*m.cycle(12*minute) + 0.02*m.noise("pressure") +
		2*m.spike("surge", day, 3*minute)
	return []event.Reading{
		float("pressure", "bar", pressure, 2),
		float("temp", "°C", 100*math.Pow(pressure+1, 0.25)+0.1*m.noise("temp"), 1), // saturated steam
		float("level", "%", 62+8*m.drift("level", 20*minute), 1),
		boolean("burnerOn", math.Cos(2*math.Pi*m.seconds/(12*minute)) > 0),
	}
}

func chiller(m moment) []event.Reading {
	load := 40 + 25*m.production() + 15*m.daily(15) + 8*m.drift("load", 30*minute)
	supply := 6 + 0.4*m.cycle(17*minute) + 0.05*m.noise("supply") + 5*m.spike("defrost", 8*hour, 20*minute)
	return []event.Reading{
		float("supplyTemp", "°C", supply, 1),
		float("returnTemp", "°C", supply+load/14, 1),
		integer("load", "%", load),
	}
}

// sensorError stands where a number should.
const sensorError = "ERR"

// pump has a flow sensor that answers with an error text a few times a day.
func pump(rated float64) func(moment) []event.Reading {
	return func(m moment) []event.Reading {
		duty := 0.35 + 0.55*m.production() + 0.08*m.drift("duty", 15*minute)
		flow := float("flow", "m³/h", rated*duty*(1+0.005*m.noise("flow")), 1)
		if _, failing := m.episode("sensor", 8*hour, 15); failing {
			flow.Value = sensorError
		}
		vibration := 1 + 1.6*duty + 0.08*m.noise("vibration") + 5*m.spike("cavitation", 12*hour, 4*minute)
		return []event.Reading{flow, integer("speed", "rpm", 2900*duty), float("vibration", "mm/s", vibration, 2)}
	}
}

// meter draws a sum of waves, whose integral is the exact count of energy.
func meter(mean float64) func(moment) []event.Reading {
	waves := []struct{ share, period, phase float64 }{
		{0.35, day, math.Pi}, {0.1, day / 2, 2}, {0.06, 97 * minute, 0}, {0.04, 23 * minute, 1}, {0.02, 191, 2},
		{0.1, 7 * day, 0}, {0.07, 2.6 * day, mean}, {0.08, 100 * day, mean},
	}
	installed := float64(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
	return func(m moment) []event.Reading {
		power, energy := mean, mean*(m.seconds-installed)
		for _, w := range waves {
			angle := 2*math.Pi*m.seconds/w.period + w.phase
			power += mean * w.share * math.Cos(angle)
			energy += mean * w.share * math.Sin(angle) * w.period / (2 * math.Pi)
		}
		return []event.Reading{
			float("power", "kW", power*(1+0.004*m.noise("power")), 1),
			{Resource: "energy", Type: "Int64", Units: "kWh", Value: strconv.FormatInt(int64(energy/hour), 10)},
			float("voltage", "V", 403-4*power/mean+1.5*m.plant.drift(m.seconds/(10*minute))+0.2*m.noise("voltage"), 1),
		}
	}
}

// waterMeter counts litres in 16 bits, so it wraps every three days.
// About one read in 300 is garbled, and gives all zeros or all ones.
func waterMeter(m moment) []event.Reading {
	const litresPerHour = 900
	swing := 0.7 * day / (2 * math.Pi) * math.Sin(2*math.Pi*m.seconds/day+math.Pi)
	register := int64(litresPerHour*(m.seconds+swing)/hour) & math.MaxUint16
	switch m.key.named("glitch").at(int64(m.seconds)).below(600) {
	case 0:
		register = 0
	case 1:
		register = math.MaxUint16
	}
	return []event.Reading{{Resource: "volume", Type: "Uint16", Units: "L", Value: strconv.FormatInt(register, 10)}}
}

// mixer kneads a batch in every hour of production, slowly at first, and stands still all night.
func mixer(m moment) []event.Reading {
	progress, kneading := m.episode("batch", hour, 18*minute)
	speed := 0.0
	if kneading && m.production() > 0.5 {
		speed = 210
		if progress < 0.3 {
			speed = 105
		}
	}
	return []event.Reading{boolean("running", speed > 0), integer("speed", "rpm", speed)}
}

// door opens for a van a few times a day.
func door(m moment) []event.Reading {
	_, loading := m.episode("van", 3*hour, 25*minute)
	return []event.Reading{boolean("open", loading && m.production() > 0.5)}
}

func room(mean float64) func(moment) []event.Reading {
	return func(m moment) []event.Reading {
		warmth := 2.5*m.daily(15) + 0.8*m.drift("temp", 2*hour)
		return []event.Reading{
			float("temp", "°C", mean+warmth+0.04*m.noise("temp"), 1),
			float("humidity", "%", 52-3*warmth+4*m.drift("humidity", hour), 1),
			integer("co2", "ppm", 470+380*m.production()*(1+0.3*m.drift("co2", 40*minute))+4*m.noise("co2")),
		}
	}
}

// wireless loses its link for 40 minutes a day.
func wireless(report func(moment) []event.Reading) func(moment) []event.Reading {
	return func(m moment) []event.Reading {
		if _, offline := m.episode("link", day, 40*minute); offline {
			return nil
		}
		return report(m)
	}
}

func line(m moment) []event.Reading {
	const batchLength = 2 * hour
	state, rate := "running", 0.0
	_, jammed := m.episode("jam", 3*hour, 6*minute)
	switch {
	case m.production() < 0.5:
		state = "cleaning"
	case math.Mod(m.seconds, batchLength) < 8*minute:
		state = "changeover"
	case jammed:
		state = "jammed"
	default:
		rate = 118 + 6*m.drift("rate", 10*minute) + m.noise("rate")
	}
	products := [...]string{"rye loaf", "baguette", "sourdough", "seeded roll"}
	batch := int64(m.seconds / batchLength)
	product := m.key.at(batch).below(int64(len(products)))
	return []event.Reading{
		{Resource: "state", Type: "String", Value: state},
		boolean("running", rate > 0),
		integer("rate", "packs/min", rate),
		{Resource: "batch", Type: "Object", Kind: event.Object,
			Value: fmt.Sprintf(`{"grams":%d,"number":%d,"product":%q}`, 250*(4-product), batch%10000, products[product])},
	}
}

// camera shows loaves on a belt.
func camera(m moment) []event.Reading {
	const width, height, pitch = 160, 90, 52
	const floor, belt, crust = 0, 1, 2
	browning := uint8(150 + 30*m.drift("browning", hour))
	frame := image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{
		floor: color.Gray{Y: 200}, belt: color.Gray{Y: 60}, crust: color.RGBA{R: browning + 50, G: browning - 20, B: 60, A: 255},
	})
	shift := int(m.key.at(int64(m.seconds)).below(pitch))
	for y := 15; y < height-15; y++ {
		for x := range width {
			frame.SetColorIndex(x, y, belt)
			if math.Hypot(float64((x+shift)%pitch-pitch/2)/16, float64(y-height/2)/24) < 1 {
				frame.SetColorIndex(x, y, crust)
			}
		}
	}
	var file bytes.Buffer
	_ = png.Encode(&file, frame) // a buffer takes any valid image
	return []event.Reading{{Resource: "snapshot", Type: "Binary", MediaType: "image/png", Kind: event.Binary, Value: file.String()}}
}
