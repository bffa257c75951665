package alert

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// configure tells of a device whose one resource, temp, is sampled so.
func (r *rig) configure(device meaning.Device, sampling meaning.Sampling) {
	device.Profile = "Oven"
	device.Resources = map[string]meaning.Resource{"temp": {Sampling: sampling, Interval: time.Second}}
	r.catalog.PutDevice(&device)
}

func (r *rig) add(rule string) { require.NoError(r.t, r.AddRule(r.t.Context(), parse(r.t, rule))) }

func TestNaNIsNotGoodNews(t *testing.T) {
	nan := math.NaN()
	for rule, want := range map[string][]string{
		`"when": "value > 250"`:                          {"firing oven 300"},
		`"when": "value > 250", "for": "3s"`:             {"firing oven 300"},
		`"when": "value > 250", "clear": "!(value > 9)"`: {"firing oven 300"},
		`"when": "value >= previous"`:                    {"firing oven 300"},
		`"when": "value != value"`:                       {"firing oven NaN", "resolved oven 300", "firing oven NaN", "resolved oven 300"},
	} {
		t.Run(rule, func(t *testing.T) {
			r := newRig(t, `{"name": "rule", `+rule+`}`)
			r.send(300.0, nan, 300.0, nan, 300.0)
			r.expect(want...)
		})
	}

	r := newRig(t, `{"name": "rule", "resource": "temp", "when": "value > readings.setpoint"}`)
	for _, setpoint := range []string{"250", "NaN", "250"} {
		e := r.event("oven", 0, 300.0)
		e.Readings = append(e.Readings, event.Reading{Origin: e.Origin, Resource: "setpoint", Type: "Float64", Value: setpoint})
		r.commit(e)
	}
	r.expect("firing oven 300")
}

func TestAValueJustBelowTheThresholdResolvesWithNoFurtherReading(t *testing.T) {
	for _, values := range [][]any{{95.0, 79.0}, {95.0, 95.0, 95.0, 95.0, 79.0}} {
		r := newRig(t, `{"name": "hot", "when": "value > 80"}`)
		r.send(values...)
		require.NoError(t, r.Flush())
		r.cutPower(time.Second)
		r.wait(settling - 2*time.Second)
		r.expect("firing oven 95")
		r.wait(time.Second)
		r.expect("resolved oven 79")
	}
}

func TestForCountsOnlyWhileTheValueHolds(t *testing.T) {
	const rule = `{"name": "hot", "when": "value > 250", "for": "1m"}`
	polls := []any{20.0, 21.0, 22.0, 23.0, 300.0}
	for name, c := range map[string]struct {
		sampling meaning.Sampling
		values   []any
		fires    bool
	}{
		"polled, by its readings":       {meaning.Unknown, polls, false},
		"polled, by core-metadata":      {meaning.Polled, []any{300.0}, false},
		"on change, by core-metadata":   {meaning.OnChange, polls, true},
		"no evident rhythm":             {meaning.Unknown, []any{300.0}, true},
		"on change, but ended by a NaN": {meaning.OnChange, []any{300.0, math.NaN()}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, rule)
			r.configure(meaning.Device{Name: "oven"}, c.sampling)
			r.send(c.values...)
			r.wait(2 * time.Minute)
			require.Equal(t, c.fires, r.told() != nil)
		})
	}

	r := newRig(t, rule)
	r.send(polls...)
	r.wait(2 * time.Minute)
	require.Zero(t, r.Rules()[0].Status.Pending)
	r.send(300.0)
	r.wait(30 * time.Second)
	r.send(slices.Repeat([]any{301.0}, 60)...)
	r.expect()
	r.send(302.0)
	r.expect("firing oven 302")
}

func TestClearForCountsOnlyWhileTheValueHolds(t *testing.T) {
	r := newRig(t, `{"name": "hot", "when": "value > 250", "clearFor": "20s"}`)
	r.send(300.0, 301.0, 302.0, 303.0, 20.0)
	r.wait(time.Minute)
	r.send(slices.Repeat([]any{21.0}, 20)...)
	r.expect("firing oven 300")
	r.send(22.0)
	r.expect("resolved oven 22")
}

func TestANewRuleJudgesTheLastValues(t *testing.T) {
	r := newRig(t)
	r.configure(meaning.Device{Name: "oven-dead"}, meaning.Polled)
	r.configure(meaning.Device{Name: "oven-locked", Locked: true}, meaning.OnChange)
	flagged := r.event("oven-flagged", 0, 300.0)
	flagged.Readings[0].Flag("implausible")
	withLimit := r.event("oven", 0, 300.0)
	withLimit.Readings = append(withLimit.Readings, event.Reading{
		Origin: withLimit.Origin, Resource: "limit", Type: "Float64", Value: "299",
	})
	r.commit(withLimit, flagged, r.event("oven-dead", 0, 300.0), r.event("oven-locked", 0, 300.0),
		r.event("oven-cool", 0, 20.0), r.event("oven-imported", 24*time.Hour, 300.0))
	r.wait(time.Minute)
	r.add(hot)
	r.expect("firing oven 300")

	require.NoError(t, r.ReplaceRule(t.Context(), Rule{Name: "hot", Device: "oven*", Resource: "temp", When: "value > 500"}))
	r.expect("resolved oven 300")
	r.add(`{"name": "over", "resource": "temp", "when": "value > readings.limit && source == 'all'", "for": "90s"}`)
	r.wait(20 * time.Second)
	r.expect()
	r.wait(20 * time.Second)
	r.expect("firing oven 300")
}

func TestTheAlertsOfARetiredDeviceEnd(t *testing.T) {
	for reason, retired := range map[string]meaning.Device{
		"locked": {Name: "oven", Locked: true}, "deleted": {Name: "oven", Deleted: true},
	} {
		r := newRig(t, hot, `{"name": "quiet", "silent": "1m"}`, `{"name": "named", "device": "oven", "silent": "1h"}`)
		r.send(300.0)
		r.wait(time.Minute)
		r.configure(retired, meaning.Polled)
		r.wait(time.Second)
		require.ElementsMatch(t, []string{"firing oven 300", "firing oven", "resolved oven 300", "resolved oven"}, r.told())
		alerts, _ := r.Alerts(Filter{}, 0, 1)
		require.Contains(t, alerts[0].Resolution, reason)

		r.send(20.0) // it was on its way
		r.wait(2 * time.Hour)
		r.expect()
		r.configure(meaning.Device{Name: "oven"}, meaning.Polled)
		r.wait(time.Hour + time.Second)
		r.expect("firing oven", "firing oven")
	}
}

func TestSilenceIsAFaultWhereReadingsAreDue(t *testing.T) {
	for _, resource := range []string{"", "*"} {
		r := newRig(t)
		r.configure(meaning.Device{Name: "before"}, meaning.Polled)
		r.add(`{"name": "quiet", "resource": "` + resource + `", "silent": "1m"}`)
		r.add(`{"name": "named", "device": "heartbeat", "silent": "1m"}`)
		r.useSeries(meaning.Settings{"doors": {Device: "door-*", Sampling: "on-change"}})
		r.configure(meaning.Device{Name: "after"}, meaning.Polled)
		r.configure(meaning.Device{Name: "actuator"}, meaning.Unknown)
		r.configure(meaning.Device{Name: "switch"}, meaning.OnChange)
		r.configure(meaning.Device{Name: "heartbeat"}, meaning.OnChange)
		r.commit(r.event("switch", 0, true), r.event("door-1", 0, true), r.event("heartbeat", 0, true))
		r.wait(5 * time.Minute)
		require.ElementsMatch(t, []string{"firing before", "firing after", "firing heartbeat"}, r.told())

		r.configure(meaning.Device{Name: "switch", Down: true}, meaning.OnChange)
		r.configure(meaning.Device{Name: "after"}, meaning.OnChange)
		r.wait(time.Minute)
		r.expect("resolved after", "firing switch")

		alerts, _ := r.Alerts(Filter{Devices: []string{"before"}}, 0, 1)
		require.NoError(t, r.Resolve(alerts[0].ID))
		r.cutPower(0)
		r.wait(5 * time.Minute)
		r.expect("resolved before")
	}
}

func TestACaughtUpReadingEndsAnAlertButBeginsNone(t *testing.T) {
	r := newRig(t, hot)
	r.send(300.0)
	r.cutPower(time.Hour)
	catchUp := func(device string, age time.Duration, value float64) {
		r.commitFrom(event.Provenance{History: true, Missed: true}, r.event(device, age, value))
	}
	catchUp("oven", 2*time.Hour, 19.0)
	catchUp("oven-2", time.Minute, 300.0)
	catchUp("oven", 30*time.Minute, 20.0)
	r.expect("firing oven 300", "resolved oven 20")
}

func TestAValueThatARuleThinsOutStillHolds(t *testing.T) {
	r := newRig(t, `{"name": "hot", "when": "value > 250", "for": "1m"}`)
	r.configure(meaning.Device{Name: "oven"}, meaning.Polled)
	r.send(300.0)
	for range 60 {
		r.Hear(r.event("oven", 0, 300.0), event.Provenance{})
		r.wait(time.Second)
	}
	r.expect("firing oven 300")
}
