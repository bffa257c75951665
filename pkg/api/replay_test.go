package api_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	ampsCheck = `{"name": "check", "resource": "amps", "check": "value < 10", "onFail": "deadletter"}`
	wattsRule = `{"name": "watts", "derive": {"resource": "'watts'", "value": "readings.volts * readings.amps"}}`
	milliRule = `{"name": "milli", "resource": "*s", "derive": {"resource": "resource + '-milli'", "value": "value * 1000"}}`
)

func rigWithRules(t *testing.T, rules ...string) *rig {
	r := newRig(t)
	for _, rule := range rules {
		r.Call(http.MethodPost, "rule", rule).Expect(http.StatusCreated)
	}
	return r
}

// measure posts readings that are written as resource=value. Each has an origin of its own, as EdgeX gives them.
func (r *rig) measure(second int64, readings ...string) {
	origin := (1_700_000_000 + second) * 1e9
	e := &event.Event{ID: uuid.NewString(), Device: "meter", Profile: "p", Source: "s", Origin: origin}
	for i, text := range readings {
		resource, value, _ := strings.Cut(text, "=")
		e.Readings = append(e.Readings, event.Reading{Resource: resource, Type: "Float64", Value: value, Origin: origin + int64(i)})
	}
	r.post(e).Expect(http.StatusCreated)
}

func (r *rig) expectReadings(want ...string) {
	r.T.Helper()
	require.ElementsMatch(r.T, want, r.storedReadings())
}

func (r *rig) storedReadings() (got []string) {
	rows, err := query.New(r.store).Readings(r.T.Context(), event.Filter{Span: event.Always}, query.Page{Limit: 100})
	require.NoError(r.T, err)
	for _, row := range rows.Items {
		got = append(got, row.Reading.Resource+"="+row.Reading.Value+row.Reading.Flags)
	}
	return got
}

func (r *rig) replayAll() ingest.Result {
	var reply struct{ Replayed ingest.Result }
	r.Call(http.MethodPost, "deadletter/replay", "").Expect(http.StatusOK).Decode(&reply)
	return reply.Replayed
}

func (r *rig) letters() []pipeline.Letter {
	var reply struct{ DeadLetters []pipeline.Letter }
	r.Get("deadletter/all", &reply)
	return reply.DeadLetters
}

func (r *rig) mend(rule string) {
	r.Call(http.MethodPut, "rule/name/check", rule).Expect(http.StatusOK)
}

func TestAReplayDerivesEachReadingOnce(t *testing.T) {
	for name, c := range map[string]struct{ rules, derived []string }{
		"from two readings, above": {[]string{wattsRule, ampsCheck}, []string{"watts=4600"}},
		"from two readings, below": {[]string{ampsCheck, wattsRule}, []string{"watts=4600"}},
		"from the value, above":    {[]string{milliRule, ampsCheck}, []string{"volts-milli=230000", "amps-milli=20000"}},
		"from the value, below":    {[]string{ampsCheck, milliRule}, []string{"volts-milli=230000", "amps-milli=20000"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigWithRules(t, c.rules...)
			r.measure(0, "amps=20", "volts=230")
			require.Equal(t, ingest.Result{DeadLetters: 1}, r.replayAll())
			r.restart()
			r.mend(strings.Replace(ampsCheck, "10", "100", 1))
			require.Equal(t, ingest.Result{Stored: 1}, r.replayAll())
			r.expectReadings(append(c.derived, "volts=230", "amps=20")...)
			require.Empty(t, r.letters())
		})
	}
}

func TestADerivedReadingThatIsRefusedComesBackOnce(t *testing.T) {
	r := rigWithRules(t, wattsRule, `{"name": "check", "resource": "watts", "check": "value < 10", "onFail": "deadletter"}`)
	r.measure(0, "amps=20", "volts=230")
	require.Equal(t, ingest.Result{DeadLetters: 1}, r.replayAll())
	r.mend(`{"check": "true"}`)
	r.replayAll()
	r.expectReadings("volts=230", "amps=20", "watts=4600")
}

func TestAReplayWithNothingMendedFailsAgain(t *testing.T) {
	const deadband = `{"name": "deadband", "resource": "setpoint", "check": "value != lastPassed", "onFail": "drop"}`
	for _, check := range []string{"value < readings.setpoint + LIMIT", "value - lastPassed < LIMIT", "value - previous < LIMIT"} {
		t.Run(check, func(t *testing.T) {
			rule := `{"name": "check", "resource": "temp", "onFail": "deadletter", "check": "` + check + `"}`
			r := rigWithRules(t, strings.Replace(rule, "LIMIT", "50", 1), deadband)
			r.measure(0, "temp=200", "setpoint=200")
			r.measure(1, "temp=900", "setpoint=210")
			r.measure(2, "temp=1900", "setpoint=210")
			require.Equal(t, ingest.Result{DeadLetters: 2}, r.replayAll())
			r.expectReadings("temp=200", "setpoint=200", "setpoint=210")

			r.mend(strings.Replace(rule, "LIMIT", "5000", 1))
			require.Equal(t, ingest.Result{Stored: 2}, r.replayAll())
			r.expectReadings("temp=200", "setpoint=200", "setpoint=210", "temp=900", "temp=1900")
		})
	}
}

func TestAReplayThatFailsAgainSaysWhy(t *testing.T) {
	r := rigWithRules(t, wattsRule, `{"name": "check", "resource": "*s", "check": "value < 10 || value > 999", "onFail": "deadletter"}`,
		`{"name": "second", "resource": "amps", "check": "value < 15", "onFail": "deadletter"}`)
	r.measure(0, "amps=20", "volts=230", "hertz=50")
	r.measure(1, "amps=20")
	before := r.letters()
	r.mend(`{"check": "true"}`)
	require.Equal(t, ingest.Result{Stored: 1, DeadLetters: 2}, r.replayAll())
	after := r.letters()
	require.Len(t, after, 2)
	for _, letter := range after {
		require.Equal(t, "rule second: amps: value < 15 does not hold", letter.Reason)
	}
	require.Equal(t, before[1].ID, after[0].ID)
	require.Equal(t, before[1].Time, after[0].Time)

	r.Call(http.MethodDelete, "rule/name/second", "").Expect(http.StatusOK)
	require.Equal(t, ingest.Result{Stored: 2}, r.replayAll())
	r.expectReadings("amps=20", "volts=230", "hertz=50", "watts=4600", "amps=20")
}

func TestADamagedLetterHoldsUpNoOther(t *testing.T) {
	r := rigWithRules(t, ampsCheck)
	require.NoError(t, r.store.DeadLetters().Append([]byte("short")))
	r.measure(0, "amps=20")
	require.Contains(t, r.letters()[0].Reason, "damaged")
	r.mend(`{"check": "true"}`)
	require.Equal(t, ingest.Result{Stored: 1, DeadLetters: 1}, r.replayAll())
	require.Contains(t, r.letters()[0].Reason, "damaged")
}

// TestReplaysEndWithWhatMendedRulesWouldHaveStored mends one check at a time, in lists of a random order.
func TestReplaysEndWithWhatMendedRulesWouldHaveStored(t *testing.T) {
	readings := []string{"amps=20", "volts=230", "hertz=50"}
	resources := []string{"amps", "volts", "hertz", "watts", "*-milli", "*"}
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			rules := []string{wattsRule, milliRule, `{"name": "scale", "resource": "watts", "set": {"value": "value / 2"}}`}
			for i := range 3 {
				rules = append(rules, fmt.Sprintf(`{"name": "check%d", "resource": %q, "check": "false", "onFail": "deadletter"}`,
					i, resources[random.IntN(len(resources))]))
			}
			random.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
			r, mended := rigWithRules(t, rules...), rigWithRules(t, rules...)
			r.measure(0, readings...)
			for i := range 3 {
				before := r.storedReadings()
				r.replayAll()
				r.expectReadings(before...)
				for _, each := range []*rig{r, mended} {
					each.Call(http.MethodPut, fmt.Sprint("rule/name/check", i), `{"check": "true"}`).Expect(http.StatusOK)
				}
				r.replayAll()
			}
			mended.measure(0, readings...)
			r.expectReadings(mended.storedReadings()...)
			require.Empty(t, r.letters())
		})
	}
}
