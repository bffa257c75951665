package api

import "github.com/edgehistorian/app-historian/pkg/catchup"

// CatchupMonitor has no say in health: while core-data is away, new events are stored all the same.
func CatchupMonitor(fetcher *catchup.Fetcher) Monitor {
	return Monitor{
		Name:   "catchup",
		Status: func() any { return fetcher.Status() },
		Metrics: func(m Metrics) {
			s := fetcher.Status()
			m.Counter("catchup_stored_events_total", float64(s.Stored))
			m.Gauge("catchup_pending_outages", float64(s.Pending))
			m.Gauge("catchup_unfilled_seconds", s.UnfilledSeconds)
			m.Flag("catchup_failing", s.Error != "")
		},
	}
}
