package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestAnOutageIsNotBilled(t *testing.T) {
	r := newRig(t)
	load := r.sensor("load", "Float64")
	load.send(midnight, time.Minute, repeated("100", 1441))
	load.send(midnight.Add(5*day), time.Minute, repeated("100", 1441))
	got := r.figures("func=integral&interval=1d" + between(0, 6*day-1))
	require.Equal(t, numbers{2400, 0, 2400}, got.Integral)
	require.Equal(t, []event.Span{{Start: midnight.Add(day).UnixNano(), End: midnight.Add(5 * day).UnixNano()}}, got.Gaps)

	got = r.figures("func=twavg,coverage" + between(0, 6*day))
	require.Equal(t, numbers{100}, got.Twavg)
	require.InDelta(t, 1.0/3, got.Coverage[0], 1e-9)
	require.Equal(t, numbers{1, 0, 0, 0, 0, 1}, r.figures("func=coverage&interval=1d"+between(0, 6*day-1)).Coverage)
	require.Equal(t, 1, r.figures("func=integral"+between(2*day, 3*day)).GapCount)
	require.Zero(t, r.figures("func=integral"+between(0, day)).GapCount)
	require.Equal(t, numbers{14400}, r.figures("func=integral&maxGap=366d").Integral)
}

func TestAReadingWithNoNumberEndsTheValue(t *testing.T) {
	r := newRig(t)
	polled := r.sensor("polled", "Float64")
	polled.send(midnight, time.Hour, "2 "+repeated("NaN", 10)+"2 2")
	changes := r.sensor("changes", "Float64")
	changes.send(midnight, time.Hour, "2 NaN")
	changes.send(midnight.Add(11*time.Hour), 0, "2")
	for _, device := range []string{"polled", "changes"} {
		got := r.figures("func=integral&device=" + device + between(0, 12*time.Hour))
		require.Equal(t, numbers{4}, got.Integral, device)
		require.Equal(t, 1, got.GapCount, device)
	}
}

func TestRhythmsAreJudgedLocally(t *testing.T) {
	r := newRig(t)
	slower := r.sensor("slower", "Float64")
	slower.send(midnight, time.Second, repeated("1", 3600))
	slower.send(midnight.Add(time.Hour), 10*time.Minute, repeated("1", 7))
	slower.send(midnight.Add(2*time.Hour+time.Second), time.Second, repeated("1", 3600))
	bursts, commanded := r.sensor("bursts", "Float64"), r.sensor("commanded", "Float64")
	for i := range 19 {
		bursts.send(midnight.Add(time.Duration(i)*10*time.Minute), time.Millisecond, "1 1 1")
	}
	commanded.send(midnight, 10*time.Minute, repeated("1", 19))
	commanded.send(midnight.Add(31*time.Minute), time.Second, "1 1 1")
	for _, device := range []string{"slower", "bursts", "commanded"} {
		got := r.figures("func=coverage&device=" + device + between(0, 3*time.Hour))
		require.Equal(t, numbers{1}, got.Coverage, device)
		require.Zero(t, got.GapCount, device)
	}
}

func TestAValueSentOnChangeHoldsToTheEndOfTheRange(t *testing.T) {
	r := newRig(t)
	r.sensor("pump", "Bool").send(midnight, 2*time.Hour, "false true")
	got := r.figures("func=integral,twavg,coverage,starts&interval=1d" + between(0, day))
	require.Equal(t, []numbers{{22}, {1}, {1}}, []numbers{got.Integral, got.Coverage, got.Starts})
	require.InDelta(t, 0.92, got.Twavg[0], 0.005)
	require.Equal(t, numbers{24}, r.figures("func=integral"+between(9*day, 10*day)).Integral)
	require.Equal(t, numbers{0}, r.figures("func=integral").Integral, "imported history ends at its last reading")

	r.sensor("cycling", "Bool").send(midnight, 10*time.Minute, repeated("false true", 18))
	require.Equal(t, numbers{21}, r.figures("func=integral&device=cycling"+between(0, day)).Integral)
}

func TestALiveValueHoldsUntilNowAndNoFurther(t *testing.T) {
	r := newRig(t)
	r.sensor("pump", "Bool").send(time.Now().Add(-2*time.Hour), 0, "true")
	sensor{r, "pump", "heartbeat", "Int64", ""}.send(time.Now(), 0, "1")
	for _, end := range []string{"", "&end=%2B5h"} {
		got := r.figures("func=integral,coverage&resource=v&start=-4h" + end)
		require.InDelta(t, 2, got.Integral[0], 0.1)
		require.InDelta(t, 0.5, got.Coverage[0], 0.05)
	}
}

func TestADeadMeterIsMissedInATotal(t *testing.T) {
	r := newRig(t)
	r.sensor("a", "Float64").send(time.Now().Add(-3*time.Hour), time.Minute, repeated("1", 181))
	r.sensor("b", "Float64").send(time.Now().Add(-4*time.Hour), time.Minute, repeated("1", 60))
	sensor{r, "b", "heartbeat", "Int64", ""}.send(time.Now(), 0, "1")
	r.sensor("imported", "Float64").send(midnight, time.Minute, repeated("1", 60))
	got := r.figures("func=integral,coverage&combine=true&resource=v&start=-2h&end=-1h")
	require.Equal(t, []int{2, 1}, []int{got.DeviceCount, got.GapCount})
	require.InDelta(t, 1, got.Integral[0], 1e-6)
	require.Equal(t, numbers{0.5}, got.Coverage)
}

func TestTheValueAtEachStart(t *testing.T) {
	r := newRig(t)
	level := r.sensor("level", "Int64")
	level.send(midnight.Add(-30*time.Minute), time.Hour, "10 20 30 40 50")
	level.send(midnight.Add(9*time.Hour), time.Hour, "7 8 9")
	query := "func=at&interval=1h" + between(time.Minute, 12*time.Hour)
	require.Equal(t, numbers{10, 20, 30, 40, 7, 8, 9}, r.figures(query).At)
	require.Equal(t, numbers{15, 25, 35, 45, 7, 8, 9}, r.figures(query+"&between=linear").At)
	require.Equal(t, numbers{20}, r.figures("func=at"+between(time.Hour, day)).At)
	require.Equal(t, numbers{10}, r.figures("func=at").At)
}

func TestTheMeanOfDirections(t *testing.T) {
	r := newRig(t)
	r.sensor("vane", "Int64").send(midnight, 15*time.Minute, "350 10 355 5  80 100 90 90  0 180 90 270  340 350")
	require.Equal(t, numbers{0, 90, -1, 345}, r.figures("func=circavg&interval=1h").Circavg)
}

type states struct {
	States []struct {
		Start, End int64
		Value      string
	}
	Gaps    []event.Span
	Sampled bool
}

func (r *rig) states(query string) (reply states) {
	r.T.Helper()
	r.Get("reading/states?resource=v&"+query, &reply)
	return reply
}

func TestStatesBeginWithTheOneInForce(t *testing.T) {
	r := newRig(t)
	r.sensor("line", "String").send(midnight.Add(-150*time.Minute), 220*time.Minute, "running cleaning")
	got := r.states("device=line" + between(-2*time.Hour, 6*time.Hour)).States
	require.Len(t, got, 2)
	change := midnight.Add(70 * time.Minute).UnixNano()
	require.Equal(t, []any{"running", midnight.Add(-2 * time.Hour).UnixNano(), change}, []any{got[0].Value, got[0].Start, got[0].End})
	require.Equal(t, []any{"cleaning", change, midnight.Add(6 * time.Hour).UnixNano()}, []any{got[1].Value, got[1].Start, got[1].End})
	require.Len(t, r.states("device=line"+between(day, 2*day)).States, 1)
}

func TestNoShortFaultIsSampledAway(t *testing.T) {
	r := newRig(t)
	line := r.sensor("line", "String")
	line.send(midnight, time.Second, repeated(repeated("running", 1700)+repeated("fault", 45)+repeated("running", 1135), 10))
	line.send(midnight.Add(9*time.Hour), time.Second, repeated("running", 100))
	got := r.states("device=line" + between(0, 9*time.Hour+time.Minute))
	var faults []time.Duration
	for _, state := range got.States {
		if state.Value == "fault" {
			faults = append(faults, time.Duration(state.End-state.Start))
		}
	}
	require.Equal(t, 10, len(faults))
	require.Subset(t, []time.Duration{45 * time.Second}, faults)
	require.False(t, got.Sampled)
	require.Len(t, got.States, 22, "the outage ends a state")
	require.Equal(t, []event.Span{{Start: midnight.Add(8*time.Hour - time.Second).UnixNano(), End: midnight.Add(9 * time.Hour).UnixNano()}}, got.Gaps)
}

func TestTooManyStatesKeepEveryValueOfEachPart(t *testing.T) {
	r := newRig(t)
	r.sensor("valve", "String").send(midnight, time.Second, repeated("open shut", 6000)+"stuck "+repeated("open shut", 6000))
	got := r.states("device=valve&points=100" + between(0, 7*time.Hour))
	require.True(t, got.Sampled)
	require.Less(t, len(got.States), 800)
	var values []string
	for _, state := range got.States {
		values = append(values, state.Value)
	}
	require.Contains(t, values, "stuck")

	r.sensor("log", "String").send(midnight, time.Second, counting(0, 1, 3000))
	got = r.states("device=log" + between(0, time.Hour))
	require.Len(t, got.States, 3000)
	require.Equal(t, "2999", got.States[2999].Value)
}

func TestDatesAndPatterns(t *testing.T) {
	r := newRig(t)
	for _, device := range []string{"oven-1", "oven-2", "big-oven-1", "a*b", "axb"} {
		r.sensor(device, "Int64").send(midnight.Add(-2*time.Hour), time.Hour, counting(0, 1, 30))
	}
	got := r.figures("device=oven-1&func=avg&start=2025-03-03&end=2025-03-04&timezone=Europe/Berlin")
	require.Equal(t, []any{[]int64{midnight.Add(-time.Hour).UnixNano()}, numbers{12.5}}, []any{got.Time, got.Avg})
	require.Equal(t, "24", r.member("reading?device=oven-1&start=2025-03-03&end=2025-03-04", "totalCount"))

	require.Len(t, r.allFigures("device=oven-*&resource=*"), 2)
	require.Empty(t, r.allFigures("device=kiln-*"))
	require.Empty(t, r.allFigures("resource=x*"))
	require.Len(t, r.allFigures("device=a*b"), 1, "a name that exists stands for itself")
	for _, route := range []string{"series/all", "device/all", "reading/latest"} {
		require.Equal(t, "3", r.member(route+"?device=*oven*", "totalCount"), route)
	}
	require.Contains(t, r.Call(http.MethodDelete, "reading?device=oven-*", "").Expect(http.StatusBadRequest).Message(), "is a pattern")
	r.Call(http.MethodDelete, "reading?device=a*b", "").Expect(http.StatusOK)
	require.Equal(t, "60", r.member("reading?device=oven-*", "totalCount"))
	require.Contains(t, r.Call(http.MethodGet, "reading/states?device=oven-*&resource=v"+between(0, day), "").Expect(http.StatusBadRequest).Message(), "2 devices")
}
