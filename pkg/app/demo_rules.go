package app

import (
	"encoding/json"
	"errors"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/rule"
)

var demoRules = []rule.Rule{
	{Name: "plausible-humidity", Device: "room-*", Resource: "humidity", Check: "value >= 0 && value <= 100"},
	{Name: "vibration-in-range", Description: "The sensor is rated to 7 mm/s.", Device: "pump-*", Resource: "vibration", Check: "value <= 7"},
	{
		Name: "batch-has-product", Device: "line-*", Resource: "batch", OnFail: rule.DeadLetter,
		Schema: json.RawMessage(`{"type":"object","required":["product","number"]}`),
	},
	{
		Name: "pressure-in-psi", Device: "boiler-*", Resource: "pressure",
		Derive: &rule.Transform{Resource: "'pressurePsi'", Value: "round(value * 14.5038)", Units: "'psi'"},
	},
}

// demoAlertRules has one that fires at any hour, and one that comes and goes within minutes.
var demoAlertRules = []alert.Rule{
	{Name: "oven-too-hot", Severity: "critical", Device: "oven-*", Resource: "temp", When: "value > 250", Clear: "value < 240"},
	{Name: "bakery-warm", Description: "Dough proofs too fast.", Device: "room-bakery", Resource: "temp", When: "value > 23"},
	{Name: "chilled-water-warm", Severity: "minor", Device: "chiller-*", Resource: "supplyTemp", When: "value > 6.2", Clear: "value < 6"},
	{Name: "line-jammed", Severity: "critical", Device: "line-*", Resource: "state", When: "value == 'jammed'"},
	{Name: "room-sensor-silent", Severity: "minor", Device: "room-*", Silent: "5m"},
}

// addDemoRules acts only on a new store, so that what the user changes stays.
func (a *App) addDemoRules() (err error) {
	if a.store.LastSeq() > 0 || len(a.rules.List()) > 0 {
		return nil
	}
	for _, r := range demoRules {
		err = errors.Join(err, a.rules.Create(r))
	}
	for _, r := range demoAlertRules {
		err = errors.Join(err, a.alerts.AddRule(a.ctx, r))
	}
	return err
}
