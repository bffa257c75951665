package simulate

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

func coarseHistory(p Plant, span event.Span) map[string][]*event.Event {
	byDevice := map[string][]*event.Event{}
	for e := range p.History(span, span.End) {
		byDevice[e.Device] = append(byDevice[e.Device], e)
	}
	return byDevice
}

func TestWaterMeterGlitchesAndWraps(t *testing.T) {
	var glitches, wraps int
	var litres, last uint64
	for i, e := range coarseHistory(Plant{Seed: 1}, spanOf(noon, 30*24*time.Hour))["meter-water"] {
		number, _ := e.Readings[0].Number()
		register := uint64(number.Float64())
		if register == 0 || register == math.MaxUint16 {
			glitches++
			continue
		}
		if register < last {
			wraps++
		}
		if i > 0 {
			litres += (register - last) & math.MaxUint16
		}
		last = register
	}
	require.InDelta(t, 10, glitches, 7)
	require.InDelta(t, 10, wraps, 1)
	require.InDelta(t, 900*24*30, litres, 400)
}

func TestOutageSilencesOnlyTheUtilities(t *testing.T) {
	week := spanOf(noon, 7*24*time.Hour)
	outage := spanOf(noon.Add(24*time.Hour), 48*time.Hour)
	whole, cut := coarseHistory(Plant{}, week), coarseHistory(Plant{Outage: outage}, week)
	require.Equal(t, whole["oven-1"], cut["oven-1"])
	require.Len(t, cut["meter-main"], 5*24*4)
	heard := slices.DeleteFunc(whole["meter-main"], func(e *event.Event) bool { return outage.Has(e.Origin) })
	require.Equal(t, heard, cut["meter-main"])
}

func TestCoarseHistoryHasEveryChange(t *testing.T) {
	span := spanOf(noon, 24*time.Hour)
	var detailed []*event.Event
	for e := range (Plant{}).Events(span) {
		if e.Device == "door-dock" {
			detailed = append(detailed, e)
		}
	}
	require.InDelta(t, 12, len(detailed), 4)
	for i, e := range detailed[1:] {
		require.NotEqual(t, detailed[i].Readings[0].Value, e.Readings[0].Value)
	}
	require.Equal(t, detailed, coarseHistory(Plant{}, span)["door-dock"])
}

func TestDevicesDescribeWhatThePlantSends(t *testing.T) {
	catalog := meaning.NewCatalog()
	for _, device := range (Plant{}).Devices() {
		catalog.PutDevice(device)
	}
	for e := range (Plant{}).Events(spanOf(noon, 3*time.Hour)) {
		for _, reading := range e.Readings {
			resource := catalog.Device(e.Device).Resources[reading.Resource]
			require.NotEmpty(t, resource.Description, "%s %s", e.Device, reading.Resource)
			require.Equal(t, reading.Units, resource.Units)
			number, isNumber := reading.Number()
			if isNumber && resource.Minimum != nil {
				require.GreaterOrEqual(t, number.Float64(), *resource.Minimum)
				require.LessOrEqual(t, number.Float64(), *resource.Maximum)
			}
		}
	}
	require.Equal(t, meaning.OnChange, catalog.Device("mixer-1").Resources["running"].Sampling)
	require.Equal(t, 5*time.Second, catalog.Device("oven-1").Resources["temp"].Interval)
}
