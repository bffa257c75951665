package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/edgehistorian/app-historian/pkg/event"
)

var rulesSuite = suite{
	name: "rules", about: "what 100 rules and 100 alert rules add to ingest, when two of each match every series",
	workloads: "B", run: runRules,
}

const (
	ruleCount = 100
	// ruleRounds is how often each setup is measured, in turn. The run with the median CPU is shown.
	ruleRounds = 3
)

type document = map[string]any

// A ruleSetup gives the two rules and the two alert rules of a series, or none.
type ruleSetup struct {
	name          string
	rules, alerts func(isBool bool) [2]document
}

func checks(isBool bool) [2]document {
	if isBool {
		return [2]document{{"check": "value != nil"}, {"check": "elapsed < 3600"}}
	}
	return [2]document{{"check": "value > -1e6 && value < 1e6"}, {"check": "abs(value - previous) < 1e5"}}
}

func conversions(isBool bool) [2]document {
	value := "round(value * 18 + 320) / 10"
	if isBool {
		value = "!value"
	}
	return [2]document{checks(isBool)[0], {"set": document{"value": value, "units": "'x'"}}}
}

func thresholds(isBool bool) [2]document {
	if isBool {
		return [2]document{{"when": "value == nil"}, {"when": "!value", "for": "1000h"}}
	}
	return [2]document{{"when": "value > 1e6", "clear": "value < 9e5"}, {"when": "value < -1e6", "for": "1m"}}
}

func runRules(b *bench, d dataset) error {
	d, title := b.planPublishing(d)
	// The origins reach into the past, and alert rules would spare themselves the late ones.
	defer func(env []string) { b.env = env }(b.env)
	b.env = append(slices.Clip(b.env), "HISTORIAN_ALERTS_MAXLATENESS=3650d")
	setups := []ruleSetup{
		{name: "No rules"},
		{name: "100 rules", rules: checks},
		{name: "100 rules and 100 alert rules", rules: checks, alerts: thresholds},
		{name: "The same, converting every value", rules: conversions, alerts: thresholds},
	}
	runs := make([][][]figure, len(setups))
	for range ruleRounds {
		for i, setup := range setups {
			figures, err := b.measureRules(setup, d.recent())
			if b.cleanUp(); err != nil {
				return fmt.Errorf("%s: %w", setup.name, err)
			}
			runs[i] = append(runs[i], figures)
		}
	}
	columns := make([]column, len(setups))
	for i, setup := range setups {
		slices.SortFunc(runs[i], func(x, y []figure) int { return cmp.Compare(x[0].value, y[0].value) })
		columns[i] = column{setup.name, runs[i][ruleRounds/2]}
	}
	b.print(title, columns...)
	return nil
}

func (b *bench) measureRules(setup ruleSetup, d dataset) ([]figure, error) {
	h, err := b.startHistorian("")
	if err != nil {
		return nil, err
	}
	sample := d.Event(0)
	if err := cmp.Or(b.addRules(h.api+"/rule", setup.rules, sample), b.addRules(h.api+"/alertrule", setup.alerts, sample)); err != nil {
		return nil, err
	}
	figures, err := b.measureIngest(h.target, d, b.publish)
	if err != nil {
		return nil, err
	}
	var s struct {
		Rules  struct{ Matched, Passed int64 }
		Alerts struct{ Watches, LateReadings, HeldBack int64 }
	}
	if err := cmp.Or(b.checkCounts(h.target, d), b.getJSON(h.api+"/status", &s)); err != nil {
		return nil, err
	}
	if want := 2 * d.readings(); setup.rules != nil && (s.Rules.Matched != want || s.Rules.Passed != want) {
		return nil, fmt.Errorf("rules matched %d readings and passed %d, and both should be %d", s.Rules.Matched, s.Rules.Passed, want)
	}
	if want := 2 * d.Round() * int64(d.Readings); setup.alerts != nil && (s.Alerts.Watches != want || s.Alerts.LateReadings+s.Alerts.HeldBack > 0) {
		return nil, fmt.Errorf("alert rules should have %d watches and pass over nothing, but report %+v", want, s.Alerts)
	}
	return figures, nil
}

// addRules adds two rules for each resource of the sample, and the rest for other devices and resources.
func (b *bench) addRules(url string, pair func(isBool bool) [2]document, sample *event.Event) error {
	for i := 0; i < ruleCount && pair != nil; i++ {
		r := sample.Readings[i/2%len(sample.Readings)]
		rule := pair(r.Type == "Bool")[i%2]
		rule["name"], rule["device"], rule["resource"] = "rule-"+strconv.Itoa(i), "*-device-*", r.Resource
		if i >= 2*len(sample.Readings) {
			rule[[]string{"device", "resource"}[i%2]] = "other-" + strconv.Itoa(i) + "-*"
		}
		body, err := json.Marshal(rule)
		if err == nil {
			_, err = b.requestWith(http.MethodPost, url, bytes.NewReader(body), &bytes.Buffer{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
