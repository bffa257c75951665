package influx_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Each panel of the bundled dashboard must show data for every kind of resource, or say why it has none.
func TestEachPanelOfTheDashboardWorks(t *testing.T) {
	text, err := os.ReadFile("../../res/grafana/provisioning/dashboards/readings.json")
	require.NoError(t, err)
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct {
			Title       string
			Targets     []struct{ Query string }
			FieldConfig struct{ Defaults struct{ NoValue string } }
		}
	}
	require.NoError(t, json.Unmarshal(text, &dashboard))
	require.Len(t, dashboard.Panels, 5)

	polled := func(resource, valueType string, values ...any) []*event.Event {
		return recording{device: "oven 1", resource: resource, valueType: valueType}.every(time.Hour, time.Minute, values...)
	}
	overflow := recording{device: "oven 1", resource: "flow", valueType: "String"}.at(90*time.Minute, "overflow")
	job := recording{device: "oven 1", resource: "job", valueType: "Object"}.at(time.Hour, `{"id":7}`)
	job.Readings[0].Kind = event.Object
	c, _ := serve(t, slices.Concat(
		polled("pm2.5 in/out", "Int16", 3, 4), polled("door", "Bool", true, false), polled("flow", "Float32", 1.5, 2.5),
		polled("state", "String", "run", "stop"), polled("zones", "Int8Array", "[1, 2]"), []*event.Event{overflow, job},
		recording{device: "oven 1", resource: "recipe", valueType: "String"}.every(time.Minute, 0, "rye"),
	))
	answer := func(statement, resource string) outcome {
		variables := strings.NewReplacer("$resource", strings.ReplaceAll(regexp.QuoteMeta(resource), "/", `\/`),
			"$device", ".*", "$timeFilter", "time >= 3000000ms and time <= 6000000ms", "$__interval", "20s")
		got := outcomeOf(c, variables.Replace(statement))
		require.Empty(t, got.err, "%s of %s", statement, resource)
		return got
	}

	for resource, isText := range map[string]bool{
		"pm2.5 in/out": false, "door": false, "flow": false, "state": true, "zones": true, "job": true,
	} {
		for _, variable := range dashboard.Templating.List {
			require.NotEmpty(t, answer(variable.Query, resource).rows, variable.Query)
		}
		for _, panel := range dashboard.Panels {
			got := answer(panel.Targets[0].Query, resource)
			if got.rows == "" {
				require.True(t, isText, "%s is empty for %s", panel.Title, resource)
				require.Contains(t, panel.FieldConfig.Defaults.NoValue, "Text has no", panel.Title)
			}
		}
	}

	// A state that was last sent before the range fills its lane.
	states := dashboard.Panels[4]
	require.Equal(t, "States", states.Title)
	require.Contains(t, answer(states.Targets[0].Query, "recipe").rows, `[[3000,"rye"],[3020,"rye"]`)
}
