package api

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/store"
)

func (a *API) watchServices() {
	if a.services.Ingest != nil {
		a.Watch(countersMonitor(a.services.Ingest), ingestMonitor(a.services.Ingest))
	}
	if a.services.Alerts != nil {
		a.Watch(alertsMonitor(a.services.Alerts))
	}
	if a.services.Store != nil {
		a.Watch(storeMonitor(a.services.Store), diskMonitor(a.services.Store))
	}
	if a.services.Forwarders != nil {
		a.Watch(forwardersMonitor(a.services.Forwarders))
	}
	if a.services.Rules != nil {
		a.Watch(rulesMonitor(a.services.Rules))
	}
	if a.services.Bus != nil {
		a.Watch(busMonitor(a.services.Bus))
	}
}

func countersMonitor(queue *ingest.Queue) Monitor {
	return Monitor{
		Name:   "counters",
		Status: func() any { return queue.Counters() },
		Metrics: func(m Metrics) {
			c := queue.Counters()
			m.Counter("events_received_total", float64(c.Received))
			m.Counter("events_stored_total", float64(c.Stored))
			m.Counter("events_duplicate_total", float64(c.Duplicates))
			m.Counter("events_dead_lettered_total", float64(c.DeadLetters))
			m.Counter("events_dropped_by_rule_total", float64(c.DroppedByRule))
			m.Counter("events_ignored_total", float64(c.Ignored))
			m.Counter("events_refused_total", float64(c.Refused))
			m.Counter("events_returned_total", float64(c.Returned))
			m.Counter("events_shed_total", float64(c.Shed))
			m.Gauge("events_pending", float64(c.Pending))
		},
	}
}

func ingestMonitor(queue *ingest.Queue) Monitor {
	return Monitor{
		Name:   "ingest",
		Status: func() any { return queue.Status() },
		Health: queue.Health,
		Metrics: func(m Metrics) {
			s := queue.Status()
			m.Counter("readings_stored_total", float64(s.ReadingsStored))
			m.Counter("readings_flagged_total", float64(s.ReadingsFlagged))
			m.Counter("readings_dropped_by_rule_total", float64(s.ReadingsDroppedByRule))
			m.Counter("readings_dead_lettered_total", float64(s.ReadingsDeadLettered))
			m.Gauge("ingest_queue_bytes", float64(s.QueueBytes))
			m.Gauge("ingest_oldest_pending_seconds", s.OldestPendingSeconds)
			m.Gauge("ingest_lag_seconds", s.LagSeconds)
			m.Counter("ingest_slowed_seconds_total", s.SlowedSeconds)
			m.Flag("ingest_stalled", s.Stalled)
			m.Counter("ingest_write_failures_total", float64(s.WriteFailures))
			m.Gauge("ingest_odd_clocks", float64(len(s.OddClocks)))
			m.Gauge("dead_letters", float64(s.DeadLettersKept))
			m.Gauge("dead_letter_bytes", float64(s.DeadLetterBytes))
			m.Counter("dead_letters_evicted_total", float64(s.DeadLettersEvicted))
		},
	}
}

func storeMonitor(st *store.Store) Monitor {
	return Monitor{
		Name: "store",
		Status: func() any {
			s := st.Stats()
			section := Fields{
				"bytes": s.Bytes, "events": s.Events, "readings": s.Readings, "devices": s.Devices, "series": s.Series, "segments": s.Segments,
				"pendingMerges": s.PendingMerges, "lastSequence": s.LastSeq, "bytesWritten": s.BytesWritten, "syncs": s.Syncs,
				"writeStalls": s.Stalls, "stalledSeconds": s.Stalled.Seconds(), "reopens": s.Reopens,
			}
			if !s.LastCommit.IsZero() {
				section["lastCommit"] = s.LastCommit.UTC()
			}
			return section
		},
		Health: st.Health,
		Metrics: func(m Metrics) {
			s := st.Stats()
			m.Gauge("store_bytes", float64(s.Bytes))
			m.Gauge("store_events", float64(s.Events))
			m.Gauge("store_readings", float64(s.Readings))
			m.Gauge("store_devices", float64(s.Devices))
			m.Gauge("store_series", float64(s.Series))
			m.Gauge("store_segments", float64(s.Segments))
			m.Gauge("store_pending_merges", float64(s.PendingMerges))
			m.Counter("store_written_bytes_total", float64(s.BytesWritten))
			m.Counter("store_syncs_total", float64(s.Syncs))
			m.Counter("store_write_stalls_total", float64(s.Stalls))
			m.Counter("store_stalled_seconds_total", s.Stalled.Seconds())
			m.Counter("store_reopens_total", float64(s.Reopens))
			if !s.LastCommit.IsZero() {
				m.Gauge("store_last_commit_timestamp_seconds", float64(s.LastCommit.UnixNano())/float64(time.Second))
			}
		},
	}
}

// busMonitor has no say in health: restarting the service does not bring a broker back.
func busMonitor(client *bus.Client) Monitor {
	return Monitor{
		Name:   "bus",
		Status: func() any { return client.State() },
		Metrics: func(m Metrics) {
			s := client.State()
			m.Flag("bus_connected", s.Connected)
			m.Counter("bus_outages_total", float64(s.OutageCount))
			m.Counter("bus_received_bytes_total", float64(s.BytesIn))
			m.Counter("bus_sent_bytes_total", float64(s.BytesOut))
			m.Counter("bus_ignored_messages_total", float64(s.Ignored))
		},
	}
}
