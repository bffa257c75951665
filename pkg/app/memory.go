package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// memoryBudget and the program's code together stay under 64 MiB.
	memoryBudget = 34 << 20
	// seriesBudget is added for each series, which keeps 100,000 of them under 128 MiB.
	seriesBudget = 448
	// runtimeOverhead is what the limit counts beside the heap: stacks and the runtime's tables.
	runtimeOverhead = 8 << 20
)

// limitMemory sets a soft limit, unless the user has tuned the collector.
func (a *App) limitMemory() error {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		followLiveMemory(a.ctx, a.memoryAllowed)
	}
	return nil
}

// memoryAllowed grows by what rules hold. The collector has only a few MiB to work in,
// and would run twice as often if a hundred rules took their share out of that.
func (a *App) memoryAllowed() int64 {
	return memoryBudget + seriesBudget*int64(a.store.SeriesCount()) + a.rules.Footprint() + a.alerts.Footprint()
}

// followLiveMemory runs after each collection. A fixed limit would make the
// collector spin once a large message or query needs more than the budget.
func followLiveMemory(ctx context.Context, budget func() int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(budget(), int64(live[0].Value.Uint64())*5/4+runtimeOverhead))
	if ctx.Err() == nil {
		runtime.AddCleanup(new(*byte), func(ctx context.Context) { followLiveMemory(ctx, budget) }, ctx)
	}
}
