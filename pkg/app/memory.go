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
// collector spin once many series or a large message need more than the budget.
func (a *App) followLiveMemory() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(memoryBudget, int64(live[0].Value.Uint64())*4/3+runtimeOverhead))
	if a.ctx.Err() == nil {
		runtime.AddCleanup(new(*byte), (*App).followLiveMemory, a)
	}
}
