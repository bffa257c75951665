package ingest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/ingest"
)

// small settings hold about twenty of these tests' messages.
func small(stallTimeout time.Duration) ingest.Settings {
	settings := patient()
	settings.FlushInterval, settings.GroupSize, settings.QueueSize, settings.StallTimeout = 10*time.Millisecond, 8000, 16000, stallTimeout
	return settings
}

func TestAFullQueueSlowsTheReaderAndLosesNothing(t *testing.T) {
	f := start(t, small(time.Hour))
	f.disk.hang.Lock()
	go func() {
		for n := range 200 {
			f.Receive(atQoS0(n))
		}
	}()
	f.until(func(ingest.Counters) bool { return f.Status().SlowedSeconds > 0.05 })
	require.Less(t, f.Status().QueueBytes, int64(17000))
	require.NoError(t, f.Health())

	f.disk.hang.Unlock()
	f.until(func(c ingest.Counters) bool { return c.Stored == 200 })
	require.Greater(t, f.Status().SlowedSeconds, 0.05)
}

func TestAStalledStoreShedsQoS0AndTurnsPostersAway(t *testing.T) {
	f := start(t, small(50*time.Millisecond))
	f.disk.failing.Store(true)
	_, err := f.Post(t.Context(), address, body(1000))
	require.ErrorIs(t, err, ingest.ErrStalled)
	for n := range 200 {
		f.Receive(atQoS0(n))
	}
	c := f.until(func(ingest.Counters) bool { return f.Status().WriteFailures >= 3 })
	require.Greater(t, c.Shed, int64(150))
	require.Greater(t, c.Pending, int64(10), "what fits is kept")
	require.False(t, f.broker.suspended.Load())
	_, err = f.Post(t.Context(), address, body(1001))
	require.EqualError(t, err, "the store is stalled: commit: no space left on device")
	require.ErrorIs(t, f.Health(), ingest.ErrStalled)
	require.EqualValues(t, 2, f.lines.count.Load(), "one line for the failure and one for the stall")

	f.disk.failing.Store(false)
	require.Equal(t, ingest.Counters{Received: 202, Result: ingest.Result{Stored: c.Pending}, Shed: c.Shed, Returned: 1}, f.drained())
	require.NoError(t, f.Health())
}

func TestAPosterHearsOfAFailingStoreBeforeItCountsAsStalled(t *testing.T) {
	f := start(t, patient())
	f.disk.failing.Store(true)
	_, err := f.Post(t.Context(), address, body(1))
	require.ErrorContains(t, err, "no space left")
	require.ErrorContains(t, f.Health(), "no space left")
	f.disk.failing.Store(false)
	f.drained()
	_, err = f.Post(t.Context(), address, body(1))
	require.ErrorIs(t, err, ingest.ErrDuplicate)
}

func TestAStalledStoreLeavesQoS1WithTheBroker(t *testing.T) {
	f := start(t, small(50*time.Millisecond))
	f.disk.hang.Lock()
	for n := range 200 {
		f.Receive(atQoS1(n + 1))
	}
	kept := f.Counters().Pending
	require.True(t, f.broker.suspended.Load())
	require.ErrorContains(t, f.Health(), "more than 50ms")

	// Room alone must not let a later message in, as its acknowledgement would cover the returned ones.
	require.NoError(t, f.Update(patient()))
	f.Receive(atQoS1(201))
	require.NoError(t, f.Update(small(time.Hour)))

	f.disk.hang.Unlock()
	require.Equal(t, ingest.Counters{Received: 201, Result: ingest.Result{Stored: kept}, Returned: 201 - kept}, f.drained())
	require.EqualValues(t, kept, f.broker.acked.Load())
	require.False(t, f.broker.suspended.Load())
}

func TestShutdownTakesInTheMessageThatWaitsForRoom(t *testing.T) {
	f := start(t, small(time.Hour))
	f.disk.hang.Lock()
	sent := make(chan int64)
	go func() {
		n := 0
		for ; !f.broker.stopped.Load(); n++ {
			f.Receive(atQoS0(n))
		}
		f.disk.hang.Unlock()
		sent <- int64(n)
	}()
	f.until(func(ingest.Counters) bool { return f.Status().SlowedSeconds > 0.01 })
	f.Close()
	require.Equal(t, <-sent, f.drained().Stored)
}

func TestShutdownIsBoundedWhenTheStoreIsNot(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		settings := patient()
		settings.DrainTimeout = 50 * time.Millisecond
		f := start(t, settings)
		if f.disk.failing.Store(true); hangs {
			f.disk.hang.Lock()
		}
		answer := make(chan error)
		go func() {
			_, err := f.Post(t.Context(), address, body(1))
			answer <- err
		}()
		f.until(func(ingest.Counters) bool { return f.disk.commits.Load() > 0 })
		f.Receive(atQoS1(2))
		f.Receive(atQoS0(3))

		f.Close()
		require.ErrorIs(t, <-answer, ingest.ErrClosed)
		if hangs {
			f.disk.hang.Unlock()
		}
		require.Equal(t, ingest.Counters{Received: 3, Returned: 2, Shed: 1}, f.drained())
		require.Zero(t, f.broker.acked.Load())
	}
}
