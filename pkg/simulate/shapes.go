package simulate

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Workloads lists every workload. Each starts in 2020 unless moved.
func Workloads() []Workload {
	all := []Workload{
		{Name: "A", About: "100 devices, 1 float a second",
			Devices: 100, Readings: 1, Interval: time.Second, describe: walkingFloat},
		{Name: "B", About: "100 devices, 8 floats, an integer and a boolean a second",
			Devices: 100, Readings: 10, Interval: time.Second, describe: mixed},
		{Name: "C", About: "100 devices, 2 floats a minute; 35 days are 10 million readings",
			Devices: 100, Readings: 2, Interval: time.Minute, describe: walkingFloat},
		{Name: "polled", About: "400 devices with 25 resources, each in its own event, every 10 seconds",
			Devices: 400, Sources: 25, Readings: 1, Interval: 10 * time.Second, describe: walkingFloat},
		{Name: "meters", About: "100 energy meters, read once a minute; 35 days are 5 million readings",
			Devices: 100, Readings: 1, Interval: time.Minute, describe: risingMeter},
		{Name: "fleet", About: "10,000 devices, 10 readings a minute: 100,000 series",
			Devices: 10_000, Readings: 10, Interval: time.Minute, describe: mixed},
		{Name: "wide", About: "one device with 2,000 resources, each in its own event, every 10 seconds",
			Devices: 1, Sources: 2000, Readings: 1, Interval: 10 * time.Second, describe: walkingFloat},
		{Name: "hourly", About: "20 devices, 2 floats an hour; a million readings are nearly 3 years",
			Devices: 20, Readings: 2, Interval: time.Hour, describe: walkingFloat},
		{Name: "fast", About: "one series at 10 kHz",
			Devices: 1, Readings: 1, Interval: 100 * time.Microsecond, describe: walkingFloat},
		{Name: "origins", About: "as B, and each reading has its own origin, up to 5 seconds before its event's",
			Devices: 100, Readings: 10, Interval: time.Second, Lag: 5 * time.Second, describe: mixed},
		{Name: "noise", About: "100 devices, 10 unrelated floats a second with all 17 digits",
			Devices: 100, Readings: 10, Interval: time.Second, describe: fullPrecision},
		{Name: "strings", About: "100 devices, a state and a log line a second",
			Devices: 100, Readings: 2, Interval: time.Second, describe: text},
		{Name: "images", About: "4 cameras, 64 KiB that do not compress every second",
			Devices: 4, Readings: 1, Interval: time.Second, describe: incompressible},
		{Name: "backwards", About: "as B, the newest first",
			Devices: 100, Readings: 10, Interval: -time.Second, describe: mixed},
	}
	for i := range all {
		w := &all[i]
		w.Sources = max(w.Sources, 1)
		w.Start = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()
		w.Jitter = min(2*time.Millisecond, w.Interval.Abs()/10)
	}
	return all
}

// stepSize is the deviation of a walk's step, in units of the last digit.
const stepSize = 3

func walkingFloat(r *event.Reading, at position) {
	decimals, unit := 1, 0.1
	if at.series&1 == 0 {
		decimals, unit = 2, 0.01
	}
	r.Resource, r.Type = "sensor"+strconv.Itoa(at.column), "Float64"
	r.Value = floatText(20+80*at.series.uniform()+stepSize*unit*at.series.walk(at.round), decimals)
}

// risingMeter counts a load that swings over some hours. The swing and the noise together never stop it.
func risingMeter(r *event.Reading, at position) {
	base := 1000 + 8000*at.series.at(-1).uniform()
	usualStep := 0.2 + 0.6*at.series.at(-2).uniform()
	swing := 60 * at.series.at(-3).drift(float64(at.round)/240)
	noise := 0.2 * at.series.at(at.round).uniform()
	r.Resource, r.Type, r.Units = "energy", "Float64", "kWh"
	r.Value = floatText(base+usualStep*(float64(at.round)+swing+noise), 2)
}

func mixed(r *event.Reading, at position) {
	switch at.column {
	case 8:
		r.Resource, r.Type = "speed", "Int32"
		r.Value = strconv.Itoa(1500 + int(stepSize*at.series.walk(at.round)))
	case 9:
		r.Resource, r.Type = "running", "Bool"
		r.Value = strconv.FormatBool(at.series.walk(at.round) > 0)
	default:
		walkingFloat(r, at)
	}
}

func fullPrecision(r *event.Reading, at position) {
	r.Resource, r.Type = "sensor"+strconv.Itoa(at.column), "Float64"
	r.Value = strconv.FormatFloat(200*at.series.at(at.round).uniform()-100, 'e', -1, 64)
}

func text(r *event.Reading, at position) {
	r.Type = "String"
	if at.column == 0 {
		states := [...]string{"running", "idle", "starved", "blocked", "fault"}
		r.Resource, r.Value = "state", states[at.series.at(at.round/30).below(int64(len(states)))]
		return
	}
	k := at.series.at(at.round)
	r.Resource = "log"
	r.Value = fmt.Sprintf("part %08X left station %d after %d ms", uint32(k), k.at(0).below(12), 400+k.at(1).below(900))
}

func incompressible(r *event.Reading, at position) {
	var seed [32]byte
	copy(seed[:], at.series.at(at.round).id())
	picture := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8(seed).Read(picture) // never fails
	r.Resource, r.Type, r.MediaType = "frame", "Binary", "image/jpeg"
	r.Kind, r.Value = event.Binary, string(picture)
}
