package api

import (
	"math"
	"net/http"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
)

func (a *API) forwarderRoutes() []Route {
	const named = Base + "/forwarder/name/{name}"
	return []Route{
		{http.MethodGet, Base + "/forwarder/all", Viewer, a.listForwarders},
		{http.MethodGet, named, Viewer, a.showForwarder},
		{http.MethodGet, named + "/setaside", Viewer, a.listSetAside},
		{http.MethodPost, named + "/pause", Operator, a.pauseForwarder(true)},
		{http.MethodPost, named + "/resume", Operator, a.pauseForwarder(false)},
		{http.MethodPost, named + "/rewind", Admin, a.rewindForwarder},
	}
}

func (a *API) listForwarders(w http.ResponseWriter, _ *http.Request) error {
	statuses := a.services.Forwarders.Statuses()
	return Reply(w, http.StatusOK, Fields{"totalCount": len(statuses), "forwarders": statuses})
}

func (a *API) showForwarder(w http.ResponseWriter, r *http.Request) error {
	status, err := a.services.Forwarders.Status(r.PathValue("name"))
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"forwarder": status})
}

func (a *API) listSetAside(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	offset, limit := p.int("offset", 0, 0, math.MaxInt64), p.limit(a.settings.MaxResultCount)
	if err := p.check(); err != nil {
		return err
	}
	page, total, err := a.services.Forwarders.SetAside(r.PathValue("name"), offset, limit)
	if err != nil {
		return err
	}
	if offset > total {
		return pastTheEnd(offset, total)
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "setAside": page})
}

func (a *API) pauseForwarder(paused bool) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := a.services.Forwarders.SetPaused(r.PathValue("name"), paused); err != nil {
			return err
		}
		return a.showForwarder(w, r)
	}
}

// rewindForwarder has no default: a whole history is costly to send, and skipping one more so.
func (a *API) rewindForwarder(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	to := event.Always.Start
	switch p.Get("to") {
	case "":
		p.fail("to is required: beginning, now, or the time from which to send what was received")
	case "beginning":
	case "now":
		to = event.Always.End
	default:
		to = p.time("to", 0, time.Now())
	}
	if err := p.check(); err != nil {
		return err
	}
	if err := a.services.Forwarders.Rewind(r.PathValue("name"), to); err != nil {
		return err
	}
	return a.showForwarder(w, r)
}

// forwardersMonitor has no say in health: restarting the service does not bring a target back.
func forwardersMonitor(forwarders *forward.Manager) Monitor {
	return Monitor{
		Name:   "forwarders",
		Status: func() any { return forwarders.Statuses() },
		Metrics: func(m Metrics) {
			for _, s := range forwarders.Statuses() {
				label := []string{"forwarder", s.Name}
				m.Gauge("forwarder_backlog_events", float64(s.Backlog), label...)
				m.Gauge("forwarder_lag_seconds", s.LagSeconds, label...)
				m.Flag("forwarder_paused", s.State == forward.Paused, label...)
				m.Flag("forwarder_retrying", s.State == forward.Retrying, label...)
				m.Counter("forwarder_sent_readings_total", float64(s.ReadingsSent), label...)
				m.Counter("forwarder_sent_bytes_total", float64(s.BytesSent), label...)
				m.Counter("forwarder_set_aside_readings_total", float64(s.SetAside), label...)
				m.Counter("forwarder_gap_events_total", float64(s.GapEvents), label...)
				m.Counter("forwarder_failures_total", float64(s.Failures), label...)
				if s.LastError != "" {
					m.Gauge("forwarder_last_error_timestamp_seconds", float64(s.LastErrorTime.Unix()), append(label, "error", s.LastError)...)
				}
			}
		},
	}
}
