package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// memoryBudget and the program's code together stay under 64 MiB.
	memoryBudget = 40 << 20
	// seriesBudget is added for each series, which keeps 100,000 of them under 128 MiB.
	seriesBudget = 448
	// runtimeOverhead is what the limit counts beside the heap: stacks and the runtime's tables.
	runtimeOverhead = 8 << 20
)

// limitMemory sets a soft limit, unless the user has tuned the collector.
func (a *App) limitMemory() error {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		a.followLiveMemory()
	}
	return nil
}

// followLiveMemory runs after each collection. A fixed limit would make the
// collector spin once a large message or query needs more than the budget.
func (a *App) followLiveMemory() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	budget := memoryBudget + seriesBudget*int64(a.store.SeriesCount())
	debug.SetMemoryLimit(max(budget, int64(live[0].Value.Uint64())*4/3+runtimeOverhead))
	if a.ctx.Err() == nil {
		runtime.AddCleanup(new(*byte), (*App).followLiveMemory, a)
	}
}
