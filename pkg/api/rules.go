package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func (a *API) ruleRoutes() []Route {
	const named = Base + "/rule/name/{name}"
	return []Route{
		{http.MethodPost, Base + "/rule", Admin, a.createRule},
		{http.MethodGet, Base + "/rule/all", Viewer, a.listRules},
		{http.MethodGet, named, Viewer, a.getRule},
		{http.MethodPut, named, Admin, a.updateRule},
		{http.MethodDelete, named, Admin, a.deleteRule},
		{http.MethodPut, named + "/enable/{enabled}", Admin, a.enableRule},
		{http.MethodPost, Base + "/rule/reorder", Admin, a.reorderRules},
		{http.MethodPost, named + "/reset", Operator, a.resetRules},
		{http.MethodPost, Base + "/rule/reset", Operator, a.resetRules},
		{http.MethodPost, Base + "/rule/dryrun", Operator, a.dryRun},
	}
}

// sentRule lets a rule be sent back as it was got, counts and all.
type sentRule struct {
	rule.Listed
	APIVersion string `json:"apiVersion"`
}

// decodeRule refuses an unknown field, since a misspelt pattern would make the rule match everything.
func decodeRule(text json.RawMessage) (rule.Rule, error) {
	var sent sentRule
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if len(text) == 0 {
		return sent.Rule, badRequest("the request body must be a rule")
	} else if err := decoder.Decode(&sent); err != nil {
		return sent.Rule, badRequest("the rule is not the JSON expected: %v", explainField(err))
	}
	return sent.Rule, nil
}

func readRule(w http.ResponseWriter, r *http.Request) (rule.Rule, error) {
	var text json.RawMessage
	if err := readJSON(w, r, &text); err != nil {
		return rule.Rule{}, err
	}
	return decodeRule(text)
}

// ruleFailure answers a refused rule with the place of its fault, and returns any other error.
func ruleFailure(w http.ResponseWriter, err error) error {
	invalid, ok := errors.AsType[*rule.InvalidError](err)
	if !ok {
		return err
	}
	fields := Fields{"message": err.Error(), "field": invalid.Field}
	if at, ok := errors.AsType[*expression.Error](err); ok {
		fields["line"], fields["column"] = at.Line, at.Column
	}
	return Reply(w, http.StatusBadRequest, fields)
}

// replyRule answers with the rule as it now stands, unless changing it failed.
func (a *API) replyRule(w http.ResponseWriter, status int, name string, err error) error {
	if err != nil {
		return ruleFailure(w, err)
	}
	listed, err := a.services.Rules.Get(name)
	if err != nil {
		return err
	}
	return Reply(w, status, Fields{"rule": listed})
}

func (a *API) createRule(w http.ResponseWriter, r *http.Request) error {
	sent, err := readRule(w, r)
	if err != nil {
		return err
	}
	return a.replyRule(w, http.StatusCreated, sent.Name, a.services.Rules.Create(sent))
}

// listRules gives the whole list unless asked for less, since its order is its meaning.
func (a *API) listRules(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	offset, limit := p.int("offset", 0, 0, math.MaxInt64), p.int("limit", -1, -1, math.MaxInt32)
	if err := p.check(); err != nil {
		return err
	}
	rules := a.services.Rules.List()
	total := int64(len(rules))
	if offset > total {
		return pastTheEnd(offset, total)
	}
	if rules = rules[offset:]; limit >= 0 {
		rules = rules[:min(limit, total-offset)]
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "rules": rules})
}

func (a *API) getRule(w http.ResponseWriter, r *http.Request) error {
	return a.replyRule(w, http.StatusOK, r.PathValue("name"), nil)
}

func (a *API) updateRule(w http.ResponseWriter, r *http.Request) error {
	sent, err := readRule(w, r)
	if err != nil {
		return err
	}
	name := r.PathValue("name")
	if sent.Name = cmp.Or(sent.Name, name); sent.Name != name {
		return badRequest("the rule's name %.120q differs from %.120q in the path", sent.Name, name)
	}
	return a.replyRule(w, http.StatusOK, name, a.services.Rules.Update(sent))
}

func (a *API) deleteRule(w http.ResponseWriter, r *http.Request) error {
	if err := a.services.Rules.Delete(r.PathValue("name")); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, nil)
}

func (a *API) enableRule(w http.ResponseWriter, r *http.Request) error {
	name, enabled := r.PathValue("name"), r.PathValue("enabled")
	if enabled != "true" && enabled != "false" {
		return badRequest("the path must end in true or false, not %.120q", enabled)
	}
	return a.replyRule(w, http.StatusOK, name, a.services.Rules.Enable(name, enabled == "true"))
}

func (a *API) reorderRules(w http.ResponseWriter, r *http.Request) error {
	var text json.RawMessage
	if err := readJSON(w, r, &text); err != nil {
		return err
	}
	var order struct{ Names []string }
	if json.Unmarshal(text, &order.Names) != nil && json.Unmarshal(text, &order) != nil {
		return badRequest(`the request body must be the rules' names in order, as {"names": ["a", "b"]}`)
	}
	if err := a.services.Rules.Reorder(order.Names); err != nil {
		return ruleFailure(w, err)
	}
	return Reply(w, http.StatusOK, nil)
}

func (a *API) resetRules(w http.ResponseWriter, r *http.Request) error {
	if err := a.services.Rules.Reset(r.PathValue("name")); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, nil)
}

type dryRunRequest struct {
	Event, Rule json.RawMessage
	Rules       []json.RawMessage
}

// rules returns the list to try: the one sent or else the stored one, with the single rule sent in its place or last.
func (d dryRunRequest) rules(stored []rule.Listed) (rules []rule.Rule, err error) {
	for i := 0; d.Rules == nil && i < len(stored); i++ {
		rules = append(rules, stored[i].Rule)
	}
	sent := d.Rules
	if d.Rule != nil {
		sent = append(sent, d.Rule)
	}
	for _, text := range sent[:min(len(sent), rule.MaxRules+1)] {
		tried, err := decodeRule(text)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(rules, func(r rule.Rule) bool { return r.Name == tried.Name }); i >= 0 {
			rules[i] = tried
		} else {
			rules = append(rules, tried)
		}
	}
	return rules, nil
}

func (a *API) dryRun(w http.ResponseWriter, r *http.Request) error {
	var request dryRunRequest
	if err := readJSON(w, r, &request); err != nil {
		return err
	} else if request.Event == nil {
		return badRequest(`the request body must hold a sample, as {"event": {...}}`)
	}
	e, err := pipeline.Sample(request.Event)
	if err != nil {
		return badRequest("event: %v", err)
	}
	rules, err := request.rules(a.services.Rules.List())
	if err != nil {
		return err
	}
	steps, verdicts, err := a.services.Rules.DryRun(rules, e)
	if err != nil {
		return ruleFailure(w, err)
	}

	show := func(r *event.Reading) json.RawMessage { return wire.AppendReading(nil, e, r, false) }
	shown, dropped, deadLetters := []Fields{}, []json.RawMessage{}, []json.RawMessage{}
	for _, s := range steps {
		shown = append(shown, Fields{
			"rule": s.Rule, "reading": s.Reading, "result": s.Result, "action": cmp.Or(s.Action, "none"), "message": s.Message,
			"before": show(&s.Before), "after": show(&s.After),
		})
	}
	kept := *e
	kept.Readings = nil
	for i, verdict := range verdicts {
		switch {
		case !verdict.Remove:
			kept.Readings = append(kept.Readings, e.Readings[i])
		case verdict.Reason == nil:
			dropped = append(dropped, show(&e.Readings[i]))
		default:
			deadLetters = append(deadLetters, show(&e.Readings[i]))
		}
	}
	return Reply(w, http.StatusOK, Fields{
		"steps": shown, "event": json.RawMessage(wire.AppendEvent(nil, &kept, false)), "dropped": dropped, "deadLettered": deadLetters,
	})
}

// rulesMonitor shows the rules' counts: their sums in /status, and each rule's in /metrics.
func rulesMonitor(rules *rule.Engine) Monitor {
	return Monitor{
		Name: "rules",
		Status: func() any {
			var sum struct {
				Count   int `json:"count"`
				Enabled int `json:"enabled"`
				rule.Counts
			}
			for _, r := range rules.List() {
				if sum.Count++; *r.Enabled {
					sum.Enabled++
				}
				sum.Matched, sum.Passed = sum.Matched+r.Counts.Matched, sum.Passed+r.Counts.Passed
				sum.Failed, sum.Errors = sum.Failed+r.Counts.Failed, sum.Errors+r.Counts.Errors
			}
			return sum
		},
		Metrics: func(m Metrics) {
			for _, r := range rules.List() {
				m.Flag("rule_enabled", *r.Enabled, "rule", r.Name)
				m.Counter("rule_readings_total", float64(r.Counts.Passed), "rule", r.Name, "result", string(rule.Passed))
				m.Counter("rule_readings_total", float64(r.Counts.Failed), "rule", r.Name, "result", string(rule.Failed))
				m.Counter("rule_readings_total", float64(r.Counts.Errors), "rule", r.Name, "result", string(rule.Errored))
			}
		},
	}
}
