package api

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/store"
)

// diskMonitor leaves health to the store's, which also names a disk that cannot be measured.
func diskMonitor(st *store.Store) Monitor {
	return Monitor{
		Name: "disk",
		Status: func() any {
			room, err := st.Room()
			if err != nil {
				return Fields{}
			}
			section := Fields{
				"usedBytes": room.Used, "freeBytes": room.Free, "usedPercent": math.Round(1000*float64(room.Used)/float64(max(1, room.Used+room.Free))) / 10,
				"reserveBytes": room.Reserve, "roomBytes": room.Left, "filling": room.Filling, "full": room.Full,
			}
			if room.DaysLeft != nil {
				section["daysLeft"] = *room.DaysLeft
			}
			return section
		},
		Metrics: func(m Metrics) {
			room, err := st.Room()
			if err != nil {
				return
			}
			m.Gauge("disk_used_bytes", float64(room.Used))
			m.Gauge("disk_free_bytes", float64(room.Free))
			m.Gauge("disk_reserve_bytes", float64(room.Reserve))
			m.Gauge("disk_room_bytes", float64(room.Left))
			m.Flag("disk_filling", room.Filling)
			m.Flag("disk_full", room.Full)
			if room.DaysLeft != nil {
				m.Gauge("disk_days_left", *room.DaysLeft)
			}
		},
	}
}
