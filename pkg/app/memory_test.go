package app

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMemoryLimitFollowsWhatIsLive(t *testing.T) {
	const size = 3 * memoryBudget
	limitAfterCollection := func() int64 {
		runtime.GC()
		return debug.SetMemoryLimit(-1)
	}
	followLiveMemory(t.Context(), func() int64 { return memoryBudget })
	held := make([]byte, size)
	require.Eventually(t, func() bool { return limitAfterCollection() > size }, time.Minute, time.Millisecond)
	runtime.KeepAlive(held)
	require.Eventually(t, func() bool { return limitAfterCollection() < size }, time.Minute, time.Millisecond)
}
