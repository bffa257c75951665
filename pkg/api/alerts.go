package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"strconv"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/event"
)

const maxCommentBytes = 1024

func (a *API) alertRoutes() []Route {
	return []Route{
		{http.MethodPost, Base + "/alertrule", Operator, a.addAlertRule},
		{http.MethodGet, Base + "/alertrule/all", Viewer, a.listAlertRules},
		{http.MethodGet, Base + "/alertrule/name/{name}", Viewer, a.showAlertRule},
		{http.MethodPut, Base + "/alertrule/name/{name}", Operator, a.replaceAlertRule},
		{http.MethodDelete, Base + "/alertrule/name/{name}", Operator, a.deleteAlertRule},
		{http.MethodPut, Base + "/alertrule/name/{name}/enable/{enabled}", Operator, a.enableAlertRule},
		{http.MethodGet, Base + "/alert/all", Viewer, a.listAlerts},
		{http.MethodPost, Base + "/alert/id/{id}/acknowledge", Operator, a.acknowledgeAlert},
		{http.MethodPost, Base + "/alert/id/{id}/resolve", Operator, a.resolveAlert},
		{http.MethodGet, Base + "/channel/all", Viewer, a.listChannels},
		{http.MethodPost, Base + "/channel/name/{name}/test", Operator, a.testChannel},
		{http.MethodDelete, Base + "/channel/name/{name}/outbox", Admin, a.clearOutbox},
	}
}

// readAlertRule refuses a field that it does not know, since a mistyped one would change when the rule fires.
func readAlertRule(w http.ResponseWriter, r *http.Request) (alert.Rule, error) {
	var text json.RawMessage
	if err := readJSON(w, r, &text); err != nil {
		return alert.Rule{}, err
	}
	if !bytes.HasPrefix(text, []byte("{")) {
		return alert.Rule{}, badRequest("the request body must be one alert rule, as a JSON object")
	}
	var body struct {
		alert.RuleState // what a GET gave may be sent back
		APIVersion      string
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return alert.Rule{}, badRequest("%v: %v", alert.ErrInvalid, explainField(err))
	}
	return body.Rule, nil
}

func (a *API) replyAlertRule(w http.ResponseWriter, status int, name string) error {
	rule, err := a.services.Alerts.Rule(name)
	if err != nil {
		return err
	}
	return Reply(w, status, Fields{"alertRule": rule})
}

func (a *API) addAlertRule(w http.ResponseWriter, r *http.Request) error {
	rule, err := readAlertRule(w, r)
	if err != nil {
		return err
	}
	if err := a.services.Alerts.AddRule(r.Context(), rule); err != nil {
		return err
	}
	return a.replyAlertRule(w, http.StatusCreated, rule.Name)
}

// listAlertRules gives them all unless asked for fewer, as their number is bounded.
func (a *API) listAlertRules(w http.ResponseWriter, r *http.Request) error {
	p, rules := paramsOf(r), a.services.Alerts.Rules()
	total := int64(len(rules))
	offset, limit := p.int("offset", 0, 0, math.MaxInt64), p.int("limit", -1, -1, math.MaxInt32)
	if err := p.check(); err != nil {
		return err
	}
	if offset > total {
		return pastTheEnd(offset, total)
	}
	if rules = rules[offset:]; limit >= 0 {
		rules = rules[:min(len(rules), int(limit))]
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "alertRules": rules})
}

func (a *API) showAlertRule(w http.ResponseWriter, r *http.Request) error {
	return a.replyAlertRule(w, http.StatusOK, r.PathValue("name"))
}

func (a *API) replaceAlertRule(w http.ResponseWriter, r *http.Request) error {
	rule, err := readAlertRule(w, r)
	if err != nil {
		return err
	}
	name := r.PathValue("name")
	if rule.Name = cmp.Or(rule.Name, name); rule.Name != name {
		return badRequest("the body names the rule %.200q and the path %.200q; to rename a rule, add it anew and delete the old one", rule.Name, name)
	}
	if err := a.services.Alerts.ReplaceRule(r.Context(), rule); err != nil {
		return err
	}
	return a.showAlertRule(w, r)
}

func (a *API) enableAlertRule(w http.ResponseWriter, r *http.Request) error {
	on, err := strconv.ParseBool(r.PathValue("enabled"))
	if err != nil {
		return badRequest("the path must end in true or false, not %.40q", r.PathValue("enabled"))
	}
	if err := a.services.Alerts.EnableRule(r.Context(), r.PathValue("name"), on); err != nil {
		return err
	}
	return a.showAlertRule(w, r)
}

func (a *API) deleteAlertRule(w http.ResponseWriter, r *http.Request) error {
	if err := a.services.Alerts.DeleteRule(r.PathValue("name")); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, nil)
}

func (a *API) listAlerts(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	offset, limit := p.int("offset", 0, 0, math.MaxInt64), p.limit(a.settings.MaxResultCount)
	filter := alert.Filter{
		State: p.choice("state", alert.Firing, alert.Resolved), Rules: p.names("rule"), Devices: p.names("device"), Resources: p.names("resource"),
	}
	if err := p.check(); err != nil {
		return err
	}
	alerts, total := a.services.Alerts.Alerts(filter, offset, limit)
	if offset > total {
		return pastTheEnd(offset, total)
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "alerts": alerts})
}

func alertID(r *http.Request) (uint64, error) {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, badRequest("id must be an alert's number, not %.40q", r.PathValue("id"))
	}
	return id, nil
}

func (a *API) acknowledgeAlert(w http.ResponseWriter, r *http.Request) error {
	var body struct{ Comment string }
	id, err := alertID(r)
	if err = cmp.Or(err, readJSON(w, r, &body)); err != nil {
		return err
	}
	if len(body.Comment) > maxCommentBytes {
		return badRequest("comment may have %d bytes", maxCommentBytes)
	}
	acknowledged, err := a.services.Alerts.Acknowledge(id, body.Comment)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"alert": acknowledged})
}

func (a *API) resolveAlert(w http.ResponseWriter, r *http.Request) error {
	id, err := alertID(r)
	if err != nil {
		return err
	}
	if err := a.services.Alerts.Resolve(id); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, nil)
}

func (a *API) listChannels(w http.ResponseWriter, _ *http.Request) error {
	channels := a.services.Alerts.Channels()
	return Reply(w, http.StatusOK, Fields{"totalCount": len(channels), "channels": channels})
}

func (a *API) testChannel(w http.ResponseWriter, r *http.Request) error {
	if err := a.services.Alerts.TestChannel(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, nil)
}

func (a *API) clearOutbox(w http.ResponseWriter, r *http.Request) error {
	if err := a.services.Alerts.ClearOutbox(r.PathValue("name")); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, nil)
}

// forgetInAlerts follows a deletion. One that takes all of a device's readings ends its alerts.
func (a *API) forgetInAlerts(deleted event.Filter) {
	if a.services.Alerts != nil && len(deleted.Resources) == 0 && deleted.Span == event.Always {
		a.services.Alerts.Forget(deleted.Devices)
	}
}

// alertsMonitor has no say in health: restarting the service mends no channel.
func alertsMonitor(engine *alert.Engine) Monitor {
	return Monitor{
		Name:   "alerts",
		Status: func() any { return engine.Status() },
		Metrics: func(m Metrics) {
			s := engine.Status()
			m.Gauge("alert_rules", float64(s.Rules))
			m.Gauge("alert_watches", float64(s.Watches))
			m.Gauge("alerts_firing", float64(s.Firing))
			m.Gauge("alerts_unacknowledged", float64(s.Unacknowledged))
			m.Counter("alerts_fired_total", float64(s.Fired))
			m.Counter("alerts_resolved_total", float64(s.Resolved))
			m.Counter("alert_late_readings_total", float64(s.LateReadings))
			m.Counter("alerts_held_back_total", float64(s.HeldBack))
			m.Counter("alert_unwatched_total", float64(s.Unwatched))
			for _, rule := range engine.Rules() {
				m.Gauge("alert_rule_firing", float64(rule.Status.Firing), "rule", rule.Name)
				m.Counter("alert_rule_errors_total", float64(rule.Status.Errors), "rule", rule.Name)
			}
			for _, c := range s.Channels {
				m.Gauge("channel_waiting", float64(c.Waiting), "channel", c.Name)
				m.Counter("channel_sent_total", float64(c.Sent), "channel", c.Name)
				m.Counter("channel_failures_total", float64(c.Failures), "channel", c.Name)
				m.Counter("channel_dropped_total", float64(c.Dropped), "channel", c.Name)
			}
		},
	}
}
