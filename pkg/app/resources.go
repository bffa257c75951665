package app

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"github.com/edgehistorian/app-historian/pkg/api"
)

// cpuWindow is the least time over which the CPU share is taken.
const cpuWindow = 2 * time.Second

// traffic counts the bytes of the HTTP server.
type traffic struct{ received, sent atomic.Int64 }

// cpuShare turns CPU time into a share of one core, since the last look that is old enough.
type cpuShare struct {
	mu               sync.Mutex
	at               time.Time
	seconds, percent float64
}

func (c *cpuShare) update(seconds float64) float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if elapsed := time.Since(c.at); elapsed >= cpuWindow {
		c.percent = math.Round(1000*(seconds-c.seconds)/elapsed.Seconds()) / 10
		c.at, c.seconds = time.Now(), seconds
	}
	return c.percent
}

// watchResources adds what the process uses. /metrics has its CPU and memory already, under Prometheus's usual names.
func (a *App) watchResources() error {
	started := time.Now()
	cpu := &cpuShare{at: started}
	a.api.Watch(api.Monitor{
		Name: "resources",
		Status: func() any {
			bus := a.bus.State()
			section := api.Fields{
				"uptimeSeconds": int64(time.Since(started).Seconds()), "goroutines": runtime.NumGoroutine(),
				"httpBytesIn": a.traffic.received.Load(), "httpBytesOut": a.traffic.sent.Load(),
				"busBytesIn": bus.BytesIn, "busBytesOut": bus.BytesOut,
			}
			if self, err := procfs.Self(); err == nil {
				if stat, err := self.Stat(); err == nil {
					section["cpuSeconds"], section["cpuPercent"], section["memoryBytes"] = stat.CPUTime(), cpu.update(stat.CPUTime()), stat.ResidentMemory()
				}
			}
			return section
		},
		Metrics: func(m api.Metrics) {
			m.Counter("http_received_bytes_total", float64(a.traffic.received.Load()))
			m.Counter("http_sent_bytes_total", float64(a.traffic.sent.Load()))
		},
	})
	return nil
}
