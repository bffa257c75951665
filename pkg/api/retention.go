package api

import (
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/retention"
)

func (a *API) retentionRoutes() []Route {
	return []Route{{http.MethodDelete, Base + "/reading", Admin, a.deleteReadings}}
}

// deleteReadings refuses what it does not understand, since a bound that is mistyped or empty would delete more.
func (a *API) deleteReadings(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	for _, name := range [...]string{"start", "end"} {
		if p.Has(name) && (len(p.Values[name]) > 1 || p.Get(name) == "") {
			p.fail("%s must have one value; leave it out to mean no bound", name)
		}
	}
	if p.Get("device") == "" {
		p.fail("device is required")
	}
	if r.ContentLength != 0 {
		p.fail("this route takes no body; name what to delete in the query string")
	}
	filter := p.filter()
	if err := p.check(); err != nil {
		return err
	}
	if err := a.refusePatterns(r, filter); err != nil {
		return err
	}
	if err := a.services.Store.DeleteReadings(filter); err != nil {
		return err
	}
	a.forgetInAlerts(filter)
	return Reply(w, http.StatusOK, nil)
}

// RetentionMonitor has no say in health: a purge that fails loses nothing, and a disk that fills is the store's to report.
func RetentionMonitor(keeper *retention.Keeper) Monitor {
	return Monitor{
		Name:   "retention",
		Status: func() any { return keeper.Status() },
		Metrics: func(m Metrics) {
			s := keeper.Status()
			for reason, removed := range map[string]retention.Removed{"age": s.ByAge, "size": s.BySize} {
				m.Counter("retention_removed_events_total", float64(removed.Events), "reason", reason)
				m.Counter("retention_removed_readings_total", float64(removed.Readings), "reason", reason)
				m.Counter("retention_removed_bytes_total", float64(removed.Bytes), "reason", reason)
			}
			m.Gauge("retention_max_size_bytes", float64(s.MaxSize))
			m.Gauge("retention_rollup_bytes", float64(s.RollupBytes))
			m.Counter("retention_minutes_merged_total", float64(s.MinutesMerged))
			m.Counter("retention_hours_removed_total", float64(s.HoursRemoved))
			m.Counter("retention_archive_files_total", float64(s.ArchiveFiles))
			m.Counter("retention_archive_bytes_total", float64(s.ArchiveBytes))
			m.Gauge("retention_clock_behind_seconds", s.ClockBehindSeconds)
			m.Flag("retention_waiting_for_forwarders", s.WaitingForForwarders)
			m.Flag("retention_failing", s.Error != "")
		},
	}
}
