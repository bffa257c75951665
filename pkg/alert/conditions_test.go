package alert

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

const hot = `{"name": "hot", "device": "oven*", "resource": "temp", "when": "value > 250"}`

func TestConditions(t *testing.T) {
	repeat := func(n int, values ...any) []any { return slices.Repeat(values, n) }
	for name, c := range map[string]struct {
		rule   string
		values []any
		want   []string
	}{
		"fires and resolves once": {`"when": "value > 250"`, []any{20.0, 260.0, 270.0, 100.0, 90.0}, []string{"firing oven 260", "resolved oven 100"}},
		"hovering":                {`"when": "value > 250"`, repeat(400, 250.4, 249.1), []string{"firing oven 250.4"}},
		"hovering integer":        {`"when": "value > 30"`, repeat(9, 31, 30), []string{"firing oven 31"}},
		"hovering at zero":        {`"when": "value < 0"`, repeat(9, -0.1, 0.0, -0.2, 0.3), []string{"firing oven -0.1"}},
		"settles just below":      {`"when": "value > 250"`, append([]any{251.0}, repeat(301, 249.0)...), []string{"firing oven 251", "resolved oven 249"}},
		"a state code":            {`"when": "value < 1"`, []any{0, 1}, []string{"firing oven 0", "resolved oven 1"}},
		"back at the set point":   {`"when": "value != 100"`, []any{90.0, 100.0}, []string{"firing oven 90", "resolved oven 100"}},
		"clear level": {
			`"when": "value > 250", "clear": "value < 200"`, []any{251.0, 210.0, 251.0, 201.0, 199.0, 240.0}, []string{"firing oven 251", "resolved oven 199"},
		},
		"for":      {`"when": "value > 5", "for": "3s"`, []any{6, 7, 8, 0, 6, 7, 8, 9}, []string{"firing oven 9"}},
		"clearFor": {`"when": "value > 5", "clearFor": "2s"`, []any{6, 0, 1, 6, 2, 3, 4}, []string{"firing oven 6", "resolved oven 4"}},
		"boolean":  {`"when": "value"`, []any{false, true, false}, []string{"firing oven true", "resolved oven false"}},
		"text":     {`"when": "value == 'FAULT'"`, []any{"OK", "FAULT", "OK"}, []string{"firing oven FAULT", "resolved oven OK"}},
		"previous": {`"when": "value < previous"`, []any{5, 6, 2, 3}, []string{"firing oven 2", "resolved oven 3"}},
		"stuck":    {`"when": "unchangedFor >= 3"`, []any{1, 1, 1, 2, 2, 2, 2, 3}, []string{"firing oven 2", "resolved oven 3"}},
		"profile":  {`"profile": "Fridge", "when": "true"`, []any{1}, nil},
		"spaces":   {`"device": "oven ", "when": "true"`, []any{1}, []string{"firing oven 1"}},
		"disabled": {`"enabled": false, "when": "true"`, []any{1}, nil},
		"rate": {
			`"rate": {"limit": 10, "per": "4s"}`, []any{0, 2, 4, 6, 8, 10, 15, 20, 20, 20, 20}, []string{"firing oven 15", "resolved oven 20"},
		},
		"noise is no rate":    {`"rate": {"limit": 10, "per": "1m"}`, repeat(100, 20, 23), nil},
		"rate in a direction": {`"rate": {"limit": 10, "per": "1s", "direction": "down"}`, []any{0, 50, 30}, []string{"firing oven 30"}},
		"deviation": {
			`"deviation": {"limit": 5, "window": "1m"}`, append(repeat(20, 20, 22), 30, 21), []string{"firing oven 30", "resolved oven 21"},
		},
		"deviation warms up": {`"deviation": {"limit": 5, "window": "1m"}`, []any{0, 20, 40}, nil},
		"sigmas":             {`"deviation": {"limit": 4, "unit": "sigma", "window": "1m"}`, append(repeat(20, 20, 22), 24, 27), []string{"firing oven 27"}},
		"percent":            {`"deviation": {"limit": 10, "unit": "percent", "window": "1m"}`, append(repeat(20, 200), 215, 170), []string{"firing oven 170"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `{"name": "rule", `+c.rule+`}`)
			r.send(c.values...)
			r.expect(c.want...)
		})
	}
}

func TestTheLastValueStandsUntilTheNext(t *testing.T) {
	r := newRig(t, `{"name": "door", "when": "value", "for": "1m", "clearFor": "20s"}`)
	r.send(true)
	r.wait(59 * time.Second)
	r.expect()
	r.wait(time.Second)
	r.expect("firing oven true")
	r.send(false)
	r.wait(20 * time.Second)
	r.expect("resolved oven false")

	r.send(true)
	r.busDown = true
	r.wait(5 * time.Minute)
	r.busDown = false
	r.wait(2 * time.Second)
	r.commit(r.event("oven", 5*time.Minute, false)) // the broker had it
	r.wait(time.Minute)
	r.expect()
}

func TestHistorySetsNothingOff(t *testing.T) {
	r := newRig(t, hot, `{"name": "quiet", "device": "old-*", "silent": "1m"}`)
	imported, flagged := r.event("oven", 0, 300.0), r.event("oven", 0, 300.0)
	flagged.Readings[0].Flag("implausible")
	r.commitFrom(event.Provenance{History: true}, imported)
	r.commit(flagged, r.event("oven", time.Hour, 300.0), r.event("old-1", time.Hour, 1))
	r.send(20.0)
	r.commit(r.event("oven", time.Minute, 300.0))
	r.cutPower(time.Second)
	r.commit(r.event("oven", 30*time.Second, 300.0))
	r.wait(5 * time.Minute)
	r.expect()

	r.send(300.0)
	r.commit(r.event("oven", time.Second, 20.0), r.event("oven", time.Hour, 20.0))
	r.expect("firing oven 300")
	r.cutPower(2 * time.Hour)
	r.commit(r.event("oven", time.Hour, 20.0), r.event("oven", 50*time.Minute, 300.0))
	r.expect("resolved oven 20")
}

func TestWrongClocks(t *testing.T) {
	r := newRig(t, hot)
	inSeconds := r.event("oven-s", 0, 300.0)
	inSeconds.Readings[0].Origin /= 1e9
	r.commit(inSeconds, r.event("oven", -10*365*24*time.Hour, 300.0))
	r.send(20.0)
	r.expect("firing oven-s 300", "firing oven 300", "resolved oven 20")

	for i := range 8 {
		r.commit(r.event("oven-behind", 3*time.Hour, 300.0+float64(i)), r.event("oven-backlog", time.Duration(100-i)*time.Minute, 300.0))
		r.wait(10 * time.Second)
	}
	r.expect("firing oven-behind 306")

	r.clock.Add(-int64(time.Hour))
	r.send(300.0)
	r.expect("firing oven 300")
}

func TestARuleThatFailsSaysSo(t *testing.T) {
	r := newRig(t, hot)
	r.send(300.0, "overflow")
	r.expect("firing oven 300")
	state, err := r.Rule("hot")
	require.NoError(t, err)
	require.EqualValues(t, 1, state.Status.Errors)
	require.Contains(t, state.Status.LastError, "column")
}

func TestSilence(t *testing.T) {
	r := newRig(t, `{"name": "quiet", "silent": "1m"}`)
	r.send(1)
	r.wait(59 * time.Second)
	r.send(1)
	r.busDown = true
	r.wait(10 * time.Minute)
	r.busDown = false
	r.wait(59 * time.Second)
	r.cutPower(time.Hour)
	r.wait(59 * time.Second)
	r.expect()
	r.wait(time.Second)
	r.expect("firing oven")
	r.cutPower(time.Hour)
	r.wait(10 * time.Minute)
	r.send(1)
	r.expect("resolved oven")

	r.busDown = true
	r.commitFrom(event.Provenance{OffBus: true}, r.event("poster", 0, 1))
	r.wait(time.Minute)
	r.expect("firing poster")
	alerts, _ := r.Alerts(Filter{State: Firing}, 0, 1)
	require.NoError(t, r.Resolve(alerts[0].ID))
	r.cutPower(0)
	r.wait(10 * time.Minute)
	r.expect("resolved poster")
}

func TestSilenceOfASeriesAndOfThoseNotYetHeard(t *testing.T) {
	r := newRig(t)
	r.commit(r.event("oven", 0, 1), r.event("oven-imported", 24*time.Hour, 1))
	r.wait(time.Minute)
	require.NoError(t, r.AddRule(t.Context(), Rule{Name: "series", Device: "oven*", Resource: "t*", Silent: "10s"}))
	require.NoError(t, r.AddRule(t.Context(), Rule{Name: "named", Device: "never", Silent: "20s"}))
	for range 20 {
		other := r.event("oven", 0, 1)
		other.Readings[0].Resource = "humidity"
		r.commit(other)
		r.wait(time.Second)
	}
	r.send(7)
	r.expect("firing oven", "firing never", "resolved oven 7")
}

func TestBuiltIn(t *testing.T) {
	r := newRig(t)
	flap := func(on, off time.Duration) {
		r.problems = map[string]string{"cloud": "It is behind."}
		r.wait(on)
		r.problems = nil
		r.wait(off)
	}
	syncs := r.store.Stats().Syncs
	flap(time.Minute, time.Second)
	r.expect()
	require.Equal(t, syncs, r.store.Stats().Syncs)
	flap(2*time.Minute, 20*time.Second)
	r.cutPower(time.Hour)
	flap(time.Second, 30*time.Second)
	r.expect("firing cloud")
	r.wait(time.Second)
	r.expect("resolved cloud")
	require.Zero(t, r.Status().Watches)
}

func TestBadRulesAreNamed(t *testing.T) {
	r := newRig(t)
	for rule, want := range map[string]string{
		`{"when": "true"}`: "name must",
		`{"name": "a"}`:    "exactly one",
		`{"name": "a", "when": "true", "silent": "1m"}`:                "exactly one",
		`{"name": "a", "when": "value > > 1"}`:                         "when: line 1, column 9",
		`{"name": "a", "when": "true", "clear": "valeu < 1"}`:          "clear: line 1, column 1",
		`{"name": "a", "when": "value > lastPassed"}`:                  "use previous",
		`{"name": "a", "when": "true", "for": "5"}`:                    "for: ",
		`{"name": "a", "when": "true", "remind": "1ms"}`:               "remind: it must be at least",
		`{"name": "a", "when": "true", "severity": "high"}`:            "minor, normal, critical",
		`{"name": "a", "when": "true", "channels": ["nowhere"]}`:       `no channel "nowhere"`,
		`{"name": "a", "rate": {"limit": -1, "per": "1m"}}`:            "direction to down",
		`{"name": "a", "rate": {"limit": 1}}`:                          "rate.per",
		`{"name": "a", "silent": "1m", "for": "1m"}`:                   "do not go with silent",
		`{"name": "bus-down", "when": "true"}`:                         "built-in",
		`{"name": "a", "rate": {"limit": 1, "clear": 2, "per": "1s"}}`: "rate.clear",
	} {
		require.ErrorContains(t, r.AddRule(t.Context(), parse(t, rule)), want)
	}
	require.Empty(t, r.Rules())
}
