package api_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWhatACounterRose(t *testing.T) {
	r := newRig(t)
	for name, c := range map[string]struct {
		valueType, values string
		rise              float64
		glitches, resets  int
	}{
		"dropout":               {"Float64", "8400 8400.5 0 8401 8401.5", 1.5, 1, 0},
		"long-dropout":          {"Float64", "8400 8400.5 " + repeated("0", 300) + "8460 8460.5", 60.5, 1, 0},
		"every-other-reading":   {"Float64", "8400 0 8401 0 8402 0 8403 8404", 4, 3, 0},
		"dropout-while-idle":    {"Int64", "5000 5000 0 5000 5000", 0, 1, 0},
		"dropout-of-small":      {"Int64", "10 20 30 0 40 50", 40, 1, 0},
		"reboot-then-restore":   {"Float64", "8400 8400.5 8401 0 0.5 1 8402.5 8403", 3, 1, 0},
		"jitter":                {"Float64", "730.4 730.5 730.4 730.5 730.6", 0.2, 0, 0},
		"jitter-that-lasts":     {"Float64", "730.3 730.4 730.5 " + repeated("730.4", 2000) + "730.5 730.6", 0.3, 0, 0},
		"stale-value":           {"Int64", "100 110 120 100 130 140", 40, 0, 0},
		"spike":                 {"Uint32", "5000 5001 4294967295 5002 5003", 3, 1, 0},
		"spike-near-zero":       {"Uint32", "0 1 4294967295 2 3", 3, 1, 0},
		"spike-to-the-top":      {"Uint16", "1300 1700 2100 65535 2900 3300", 2000, 1, 0},
		"spike-while-idle":      {"Uint32", "5000 5000 4294967295 5000", 0, 1, 0},
		"spike-then-jitter":     {"Int64", "9530 9531 9533 9536 9537 9639 9541 9539 9541 9547", 17, 1, 0},
		"spike-after-a-surge":   {"Int64", "100 101 102 200 201 202 9000 203 204", 104, 1, 0},
		"spike-in-a-surge":      {"Int64", "8000 8010 8020 8030 24000 12000 12010 12020", 4020, 1, 0},
		"two-spikes":            {"Uint32", "588 589 590 2147483942 4294967295 593 594 595", 7, 1, 0},
		"two-spikes-while-idle": {"Int64", "3000 3001 3002 3003 5185 3003 5335 3003 3004", 4, 2, 0},
		"spike-then-dropout":    {"Int64", "4000 4001 4002 4003 9000 0 4006 4007", 7, 1, 0},
		"dropout-then-spike":    {"Int64", "4000 4001 4002 4003 0 4400 4006 4007", 7, 1, 0},
		"dropout-in-a-surge":    {"Int64", "6260 6270 6280 0 0 0 8240 8250 8260", 2000, 1, 0},
		"dropout-before-a-wrap": {"Uint16", "65400 65450 65500 0 65530 44 94", 230, 1, 0},
		"spike-at-zero":         {"Uint32", "0 0 4294967295 0 0", 0, 1, 0},
		"dropout-after-a-wrap":  {"Uint16", "64800 65200 64 464 864 1264 0 2064 2464", 3200, 1, 0},
		"wrap":                  {"Uint16", "65000 65400 264 664", 1200, 0, 0},
		"signed-wrap":           {"Int16", "32000 32500 -32536 -32036", 1500, 0, 0},
		"wide-wrap":             {"Uint64", "18446744073709551610 18446744073709551614 2 6", 12, 0, 0},
		"too-wide-to-wrap":      {"Uint32", "65000 65400 264 664", 1064, 0, 1},
		"another-meter":         {"Int64", "9000 9001 3000 3001", 2, 0, 1},
		"dropout-then-another":  {"Int64", "9000 9001 0 3000 3001", 2, 1, 1},
		"restart-at-zero":       {"Int64", "5 7 9 0 1 2", 6, 0, 1},
		"restart-near-zero":     {"Int64", "5 7 9 1 3", 7, 0, 1},
		"batches":               {"Int64", repeated("0 1 2 3", 50), 150, 0, 49},
		"batches-read-once":     {"Int64", repeated("0 12", 50), 600, 0, 49},
		"batches-by-weight":     {"Float64", "0 5.5 0 7.2 0 3.1 0 6.4", 22.2, 0, 3},
		"surge":                 {"Int64", "100 101 102 5000 5001", 4901, 0, 0},
		"batch-begins-in-surge": {"Int64", "1 2 3 0 200 201 202 0 1 2", 206, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r.sensor(name, c.valueType).send(midnight, time.Minute, c.values)
			got := r.figures("func=increase,resets&device=" + name)
			require.Equal(t, numbers{c.rise}, got.Increase)
			require.Equal(t, numbers{float64(c.resets)}, got.Resets)
			unasked := r.figures("func=increase&device=" + name)
			require.Equal(t, []int{c.glitches, c.resets}, []int{unasked.GlitchCount, unasked.ResetCount})
		})
	}
}

func TestASpikeAfterASilenceIsAGlitch(t *testing.T) {
	r := newRig(t)
	meter := r.sensor("meter", "Int64")
	meter.send(midnight, time.Minute, counting(9000, 1, 10))
	meter.send(midnight.Add(2*time.Hour), time.Minute, "9110 9012 9013 9014")
	got := r.figures("func=increase")
	require.Equal(t, []any{numbers{14}, 1, 0}, []any{got.Increase, got.GlitchCount, got.ResetCount})
}

func TestALateReadingAtTheTimeOfAnotherAddsNothing(t *testing.T) {
	r := newRig(t)
	meter := r.sensor("meter", "Float64")
	meter.send(midnight, time.Minute, "100 110 120")
	meter.send(midnight.Add(time.Minute), 0, "109.9")
	require.Equal(t, numbers{20}, r.figures("func=increase").Increase)
}

func TestAMeterReadAtMidnightGivesEachDayItsOwnUse(t *testing.T) {
	r := newRig(t)
	r.sensor("meter", "Int64").send(midnight, day, "100 110 135 140")
	require.Equal(t, numbers{10, 25, 5}, r.figures("func=increase&interval=1d").Increase)
	require.Equal(t, numbers{25}, r.figures("func=increase&start=2025-03-04&end=2025-03-05").Increase)
	require.Equal(t, numbers{25}, r.figures("func=increase&interval=1d"+between(day, 2*day)).Increase)
	require.Equal(t, numbers{6, 7, 6, 6}, r.figures("func=increase&interval=6h"+between(day, 2*day)).Increase)
	require.Equal(t, numbers{0, 10, 25, 5}, r.figures("func=increase&interval=1d&sampling=on-change").Increase)
}

func TestTheRiseOfASilenceIsSharedAmongItsDays(t *testing.T) {
	r := newRig(t)
	meter := r.sensor("meter", "Int64")
	meter.send(midnight, time.Hour, counting(1000, 1, 25))
	meter.send(midnight.Add(4*day), time.Hour, counting(1324, 1, 25))
	got := r.figures("func=increase,coverage&interval=1d" + between(0, 5*day-1))
	require.Equal(t, numbers{24, 100, 100, 100, 24}, got.Increase)
	require.Equal(t, numbers{1, 0, 0, 0, 1}, got.Coverage)
	got = r.figures("func=increase" + between(2*day, 3*day))
	require.Equal(t, numbers{100}, got.Increase)
	require.Equal(t, 1, got.GapCount)
}

func TestACounterSentOnChangeRisesWhereItWasReported(t *testing.T) {
	r := newRig(t)
	pallets := r.sensor("line", "Int64")
	for i, at := range []time.Duration{time.Hour, 3 * time.Hour, 20 * time.Hour, 3*day + time.Hour} {
		pallets.send(midnight.Add(at), 0, counting(10*i, 0, 1))
	}
	require.Equal(t, numbers{20, 0, 0, 10}, r.figures("func=increase&interval=1d").Increase)
}

func TestABooleanIncreasesEachTimeItBecomesTrue(t *testing.T) {
	r := newRig(t)
	r.sensor("pump", "Bool").send(midnight, 20*time.Minute, "true false true true true false true false true")
	got := r.figures("func=increase,starts,resets&interval=1h")
	require.Equal(t, numbers{1, 0, 2}, got.Starts)
	require.Equal(t, got.Starts, got.Increase)
	require.Equal(t, numbers{0, 0, 0}, got.Resets)
	require.Equal(t, numbers{2}, r.figures("func=starts"+between(2*time.Hour, day)).Starts)
}

func TestUnitsAreConvertedOrAnsweredApart(t *testing.T) {
	r := newRig(t)
	meter := r.sensor("meter", "Int64")
	meter.in("kWh").send(midnight, time.Hour, "120 121")
	meter.in("Wh").send(midnight.Add(2*time.Hour), time.Hour, "122000 123000")
	got := r.figures("func=increase")
	require.Equal(t, []any{"kWh", numbers{3}}, []any{got.Units, got.Increase})
	got = r.figures("func=avg" + between(0, time.Hour))
	require.Equal(t, []any{"kWh", numbers{120.5}}, []any{got.Units, got.Avg})
	got = r.figures("func=increase" + between(2*time.Hour, 3*time.Hour))
	require.Equal(t, []any{"Wh", numbers{1000}}, []any{got.Units, got.Increase})

	for device, c := range map[string][2]string{"a": {"kWh", "10 12"}, "b": {"Wh", "1000 4000"}, "c": {"m³", "7 8"}, "d": {"KWH", "5 5"}} {
		sensor{r, device, "used", "Int64", c[0]}.send(midnight, time.Hour, c[1])
	}
	all := r.allFigures("func=increase&combine=true&resource=used")
	require.Len(t, all, 2)
	require.Equal(t, []any{"kWh", 3, numbers{5}}, []any{all[0].Units, all[0].DeviceCount, all[0].Increase})
	require.Equal(t, []any{"m³", 1, numbers{1}}, []any{all[1].Units, all[1].DeviceCount, all[1].Increase})
}

func TestUnitsThatChangeWithinABlockAreFoundAfterMerging(t *testing.T) {
	r := newRig(t)
	load := r.sensor("load", "Float64")
	load.in("kW").send(midnight, time.Minute, repeated("2", 3000))
	load.in("W").send(midnight.Add(3000*time.Minute), time.Minute, repeated("2000", 100))
	load.in("kW").send(midnight.Add(3100*time.Minute), time.Minute, repeated("2", 6000))
	load.in("").send(midnight.Add(9100*time.Minute), time.Minute, repeated("2", 100))
	oven := r.sensor("oven", "Float64")
	oven.in("°C").send(midnight, time.Minute, repeated("100", 5000))
	oven.in("°F").send(midnight.Add(5000*time.Minute), time.Minute, repeated("212", 5000))
	for range 2 {
		got := r.figures("device=load&func=avg,max")
		require.Equal(t, []any{"kW", numbers{2}, numbers{2}}, []any{got.Units, got.Avg, got.Max})
		all := r.allFigures("device=oven&func=avg,twavg")
		require.Len(t, all, 2)
		require.Equal(t, []any{"°C", numbers{100}, numbers{100}}, []any{all[0].Units, all[0].Avg, all[0].Twavg})
		require.Equal(t, []any{"°F", numbers{212}, numbers{212}}, []any{all[1].Units, all[1].Avg, all[1].Twavg})
		require.NoError(t, r.store.Settle())
	}
}
