package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule"
)

const (
	toCelsius = `{"name": "to-celsius", "device": "oven-*", "resource": "temp", "set": {"value": "(value - 32) / 1.8", "units": "'C'"}}`
	plausible = `{"name": "plausible", "resource": "humidity", "check": "value >= 0 && value <= 100", "onFail": "drop"}`
)

func ovenEvent(origin int64, temp, humidity string) *event.Event {
	return &event.Event{ID: uuid.NewString(), Device: "oven-1", Profile: "p", Source: "s", Origin: origin, Readings: []event.Reading{
		{Resource: "temp", Type: "Float64", Units: "F", Value: temp, Origin: origin},
		{Resource: "humidity", Type: "Int16", Value: humidity, Origin: origin},
	}}
}

func (r *rig) rules() (names []string, counts []rule.Counts) {
	var reply struct{ Rules []rule.Listed }
	r.Get("rule/all", &reply)
	for _, listed := range reply.Rules {
		names, counts = append(names, listed.Name), append(counts, listed.Counts)
	}
	return names, counts
}

func TestARuleDisabledAfterAnEarlierOneWasDeletedStandsStill(t *testing.T) {
	r := newRig(t)
	r.Call(http.MethodPost, "rule", toCelsius).Expect(http.StatusCreated)
	r.Call(http.MethodPost, "rule", plausible).Expect(http.StatusCreated)
	r.post(ovenEvent(1, "212", "101")).Expect(http.StatusCreated)
	require.Equal(t, 1, r.count("reading/count"))

	r.Call(http.MethodDelete, "rule/name/to-celsius", "").Expect(http.StatusOK)
	r.Call(http.MethodPut, "rule/name/plausible/enable/false", "").Expect(http.StatusOK)
	r.post(ovenEvent(2, "212", "101")).Expect(http.StatusCreated)
	require.Equal(t, 3, r.count("reading/count"))
	names, counts := r.rules()
	require.Equal(t, []string{"plausible"}, names)
	require.Equal(t, []rule.Counts{{Matched: 1, Failed: 1}}, counts)

	r.restart()
	r.post(ovenEvent(3, "212", "101")).Expect(http.StatusCreated)
	r.Call(http.MethodPut, "rule/name/plausible/enable/true", "").Expect(http.StatusOK)
	r.post(ovenEvent(4, "212", "101")).Expect(http.StatusCreated)
	require.Equal(t, 6, r.count("reading/count"))
}

func TestRuleRoutes(t *testing.T) {
	r := newRig(t)
	r.Call(http.MethodPost, "rule", toCelsius).Expect(http.StatusCreated)
	r.Call(http.MethodPost, "rule", toCelsius).Expect(http.StatusConflict)
	r.Call(http.MethodPost, "rule", "\ufeff"+plausible).Expect(http.StatusCreated)
	sent := ovenEvent(1, "2.120000e+02", "50")
	r.post(sent).Expect(http.StatusCreated)
	require.Contains(t, string(r.Call(http.MethodGet, "event/id/"+sent.ID, "").Body),
		`"units":"C","value":"100","original":{"value":"2.120000e+02","units":"F"}`)

	var got struct{ Rule json.RawMessage }
	r.Get("rule/name/to-celsius", &got)
	r.Call(http.MethodPut, "rule/name/to-celsius", string(got.Rule)).Expect(http.StatusOK)
	r.Call(http.MethodPut, "rule/name/to-celsius", `{"set": {"units": "'K'"}}`).Expect(http.StatusOK)
	r.post(sent).Expect(http.StatusConflict)

	r.Call(http.MethodPost, "rule/reorder", `["to-celsius", "plausible"]`).Expect(http.StatusOK)
	r.Call(http.MethodPost, "rule/reorder", `{"names": ["plausible", "to-celsius"]}`).Expect(http.StatusOK)
	r.Call(http.MethodPost, "rule/name/plausible/reset", "").Expect(http.StatusOK)
	names, counts := r.rules()
	require.Equal(t, []string{"plausible", "to-celsius"}, names)
	require.Equal(t, []rule.Counts{{}, {Matched: 1, Passed: 1}}, counts)
	require.Contains(t, string(r.Call(http.MethodGet, "status", "").Body), `"rules":{"count":2,"enabled":2,"matched":1,"passed":1,`)
	require.Contains(t, string(r.Call(http.MethodGet, "/metrics", "").Body), `historian_rule_readings_total{rule="to-celsius",result="passed"} 1`)
	r.Call(http.MethodPost, "rule/reset", "").Expect(http.StatusOK)
	_, counts = r.rules()
	require.Equal(t, []rule.Counts{{}, {}}, counts)

	for _, c := range []struct {
		method, path, body string
		status             int
		message            string
	}{
		{"POST", "rule", ``, 400, "must be a rule"},
		{"POST", "rule", `{"name": "a", "resorce": "x", "check": "true"}`, 400, `unknown field "resorce"`},
		{"POST", "rule", `{"name": "a", "set": {"value": 5}}`, 400, "value must be text"},
		{"PUT", "rule/name/plausible", toCelsius, 400, "differs"},
		{"PUT", "rule/name/other", `{"check": "true"}`, 404, `"other"`},
		{"PUT", "rule/name/plausible/enable/no", ``, 400, "true or false"},
		{"GET", "rule/name/other", ``, 404, "no rule"},
		{"GET", "rule/all?offset=3", ``, 416, "past"},
		{"DELETE", "rule/name/other", ``, 404, "no rule"},
		{"POST", "rule/name/other/reset", ``, 404, "no rule"},
		{"POST", "rule/reorder", `["plausible"]`, 400, `lacks "to-celsius"`},
		{"POST", "rule/reorder", `["plausible", "plausible"]`, 400, "twice"},
		{"POST", "rule/reorder", `7`, 400, "names in order"},
		{"POST", "rule/dryrun", `{}`, 400, "sample"},
		{"POST", "rule/dryrun", `{"event": {"deviceName": "a"}}`, 400, "no readings"},
	} {
		require.Contains(t, r.Call(c.method, c.path, c.body).Expect(c.status).Message(), c.message)
	}
	require.JSONEq(t,
		`{"apiVersion":"v3","statusCode":400,"field":"set.value","line":1,"column":9,"message":"set.value: line 1, column 9: unexpected token Operator(\"*\")"}`,
		string(r.Call(http.MethodPost, "rule", `{"name": "a", "set": {"value": "value + * 2"}}`).Body))
}

func TestDryRunShowsEachStepAndChangesNothing(t *testing.T) {
	r := newRig(t)
	r.post(ovenEvent(1, "212", "50")).Expect(http.StatusCreated)
	r.Call(http.MethodPost, "rule", plausible).Expect(http.StatusCreated)
	r.Call(http.MethodPost, "rule", toCelsius).Expect(http.StatusCreated)
	const sample = `"event": {"deviceName": "oven-1", "readings": [
		{"resourceName": "temp", "valueType": "Float64", "value": "32"}, {"resourceName": "humidity", "valueType": "Int16", "value": "101"}]}`
	try := func(more string) (lines []string) {
		var reply struct {
			Steps []struct {
				Rule, Result, Action string
				Before, After        struct{ Value string }
			}
			Event                 struct{ Readings []any }
			Dropped, DeadLettered []any
		}
		r.Call(http.MethodPost, "rule/dryrun", "{"+sample+more+"}").Expect(http.StatusOK).Decode(&reply)
		for _, step := range reply.Steps {
			lines = append(lines, fmt.Sprint(step))
		}
		return append(lines, fmt.Sprint(len(reply.Event.Readings), len(reply.Dropped), len(reply.DeadLettered)))
	}
	require.Equal(t, []string{"{plausible failed drop {101} {101}}", "{to-celsius passed set {32} {0}}", "{step failed deadletter {0} {0}}", "0 1 1"},
		try(`, "rule": {"name": "step", "check": "previous != 100", "onFail": "deadletter"}`))
	require.Equal(t, []string{"2 0 0"}, try(`, "rules": []`))
	require.Contains(t, r.Call(http.MethodPost, "rule/dryrun", "{"+sample+`, "rule": {"name": "a", "check": "valu"}}`).Expect(http.StatusBadRequest).Message(), "column 1")

	_, counts := r.rules()
	require.Equal(t, []rule.Counts{{}, {}}, counts)
	require.Equal(t, 1, r.count("event/count"))
}
