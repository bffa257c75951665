package simulate

import (
	"encoding/json"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

var noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func spanOf(start time.Time, length time.Duration) event.Span {
	return event.Span{Start: start.UnixNano(), End: start.Add(length).UnixNano() - 1}
}

func TestPlantContinuesWhereItStopped(t *testing.T) {
	whole := slices.Collect(Plant{Seed: 1}.Events(spanOf(noon, time.Hour)))
	require.NotEmpty(t, whole)
	for _, cut := range []int64{whole[100].Origin - 1, whole[100].Origin, noon.Add(20 * time.Minute).UnixNano()} {
		before, after := spanOf(noon, time.Hour), spanOf(noon, time.Hour)
		before.End, after.Start = cut, cut+1
		parts := slices.AppendSeq(slices.Collect(Plant{Seed: 1}.Events(before)), Plant{Seed: 1}.Events(after))
		require.Equal(t, whole, parts)
	}
	require.NotEqual(t, whole[0].ID, slices.Collect(Plant{Seed: 2}.Events(spanOf(noon, time.Minute)))[0].ID)
}

func TestPlantDay(t *testing.T) {
	var last int64
	var misfits, pictures, objects int
	var longestSilence time.Duration
	seen, ids, values := map[string]int64{}, map[string]bool{}, map[string][]float64{}
	for e := range (Plant{}).Events(spanOf(noon.Truncate(24*time.Hour), 24*time.Hour)) {
		require.Greater(t, e.Origin, last)
		require.False(t, ids[e.ID])
		if before, ok := seen[e.Device]; ok && e.Device != "mixer-1" && e.Device != "door-dock" {
			longestSilence = max(longestSilence, time.Duration(e.Origin-before))
		}
		last, seen[e.Device], ids[e.ID] = e.Origin, e.Origin, true
		for _, r := range e.Readings {
			number, isNumber := r.Number()
			switch {
			case isNumber:
				values[e.Device+"/"+r.Resource] = append(values[e.Device+"/"+r.Resource], number.Float64())
			case r.Kind == event.Binary:
				_, err := png.Decode(strings.NewReader(r.Value))
				require.NoError(t, err)
				pictures++
			case r.Kind == event.Object:
				require.True(t, json.Valid([]byte(r.Value)), r.Value)
				objects++
			case r.Type != "String":
				misfits++
			}
		}
	}
	require.Len(t, seen, 15)
	require.Equal(t, 144, pictures)
	require.Positive(t, objects)
	require.InDelta(t, 8, misfits, 4)
	require.InDelta(t, 41, longestSilence.Minutes(), 1.5)

	temp := values["oven-1/temp"]
	require.Greater(t, slices.Max(temp), 250.0)
	for i := 1; i < len(temp); i++ {
		require.InDelta(t, temp[i-1], temp[i], 6)
	}

	power, energy := values["meter-main/power"], values["meter-main/energy"]
	require.True(t, slices.IsSorted(energy))
	var drawn float64
	for _, kW := range power[:1000] {
		drawn += kW * 10 / hour
	}
	require.InDelta(t, drawn, energy[1000]-energy[0], 2)
}

func TestWorkloads(t *testing.T) {
	for _, w := range Workloads() {
		t.Run(w.Name, func(t *testing.T) {
			count := 2 * w.Round()
			w = w.EndingAt(noon, count)
			ids, devices := map[string]bool{}, map[string]bool{}
			for e := range w.Events(0, count) {
				require.Less(t, e.Origin, noon.UnixNano())
				require.GreaterOrEqual(t, e.Origin, noon.Add(-2*w.Interval.Abs()).UnixNano())
				require.EqualValues(t, 4, uuid.MustParse(e.ID).Version())
				ids[e.ID], devices[e.Device] = true, true
				for _, r := range e.Readings {
					ids[r.ID] = true
					class, _ := event.ClassOf(r.Type)
					_, isNumber := r.Number()
					require.Equal(t, class != event.Other, isNumber)
				}
			}
			require.Len(t, ids, int(count)*(1+w.Readings))
			require.Len(t, devices, w.Devices)
			require.Equal(t, w.Event(count), w.Event(count))
			require.Equal(t, w.Name == "backwards", w.Event(count).Origin < w.Event(0).Origin)
		})
	}
}

func TestFindWorkload(t *testing.T) {
	b, err := FindWorkload("b")
	require.NoError(t, err)
	require.Regexp(t, `^-?\d\.\d{4}00e[+-]\d\d$`, b.Event(7).Readings[0].Value)
	fast := b.AtRate(1000)
	require.InDelta(t, float64(time.Second), fast.Event(1000).Origin-fast.Event(0).Origin, float64(b.Jitter))

	_, err = FindWorkload("Z")
	require.ErrorContains(t, err, "choose from A, B, C")
}

func TestMetersOnlyRise(t *testing.T) {
	meters, err := FindWorkload("meters")
	require.NoError(t, err)
	latest := map[string]float64{}
	for e := range meters.Events(0, 1000*meters.Round()) {
		number, _ := e.Readings[0].Number()
		require.Greater(t, number.Float64(), latest[e.Device])
		latest[e.Device] = number.Float64()
	}
}

// The disk figures are honest only if a step cannot be told from the last.
func TestWalkTakesIndependentSteps(t *testing.T) {
	const steps = 50_000
	var squares, products, previous float64
	for n := int64(-steps / 2); n < steps/2; n++ {
		step := key(9).walk(n+1) - key(9).walk(n)
		squares, products, previous = squares+step*step, products+step*previous, step
	}
	require.InDelta(t, 1, math.Sqrt(squares/steps), 0.03)
	require.InDelta(t, 0, products/steps, 0.03)
}
