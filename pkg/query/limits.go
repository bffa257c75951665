package query

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The limits of one aggregation.
const (
	MaxBuckets      = 100_000    // in a group
	MaxValues       = 10_000_000 // buckets times functions, in all groups
	MaxRankedValues = 4_000_000  // held at once for percentiles
)

const (
	// memoryBudget is what running aggregations may hold together. A larger one runs alone.
	memoryBudget = 24 << 20
	leastWeight  = 1 << 20
	longestWait  = 30 * time.Second
)

// Errors that callers tell apart.
var (
	ErrTooLarge = errors.New("the query is too large")
	ErrBusy     = fmt.Errorf("other large queries have kept this one waiting for %v; try again", longestWait)

	errTooManyRanked = fmt.Errorf("%w: percentiles hold at most %d readings at once, those of a bucket or, "+
		"when devices are combined, of the whole range; use a shorter interval or range", ErrTooLarge, MaxRankedValues)
)

func tooManyBuckets[N int | int64](count N) error {
	return fmt.Errorf("%w: a series has %d buckets or more, and the limit is %d; use a longer interval or a shorter range",
		ErrTooLarge, count, MaxBuckets)
}

// weigh holds the query to the limits without reading values, and returns the bytes that it may need.
func (f *filler) weigh(groups [][]series) (weight int64, err error) {
	var values int64
	for _, members := range groups {
		span, readings := event.Never, int64(0)
		for i := range members {
			span, readings = span.Union(members[i].Span), readings+members[i].Count+members[i].rolledUp
		}
		buckets := f.Interval.Count(event.Span{Start: max(span.Start, f.Start), End: min(span.End, f.End)})
		if f.needs&needsArea == 0 { // else buckets between readings count too
			buckets = min(buckets, readings)
		}
		if buckets > MaxBuckets {
			return 0, tooManyBuckets(buckets)
		}
		values += buckets * int64(max(len(f.Functions), 1))
		bytes := buckets * int64(unsafe.Sizeof(Bucket{}))
		if f.needs&needsValues != 0 {
			bytes += 8 * min(readings, MaxRankedValues)
		}
		weight = max(weight, bytes)
	}
	if values > MaxValues {
		return 0, fmt.Errorf("%w: its answer has up to %d values, and the limit is %d; use a longer interval, or fewer series or functions",
			ErrTooLarge, values, MaxValues)
	}
	return weight, nil
}

// gate keeps queries that read many values from crowding out ingest.
type gate struct {
	memory *semaphore.Weighted
	// turns admits readers to the processors, less one. A turn lasts for one
	// block, so a short query does not wait for a long one to end.
	turns chan struct{}
}

func newGate() gate {
	return gate{semaphore.NewWeighted(memoryBudget), make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1))}
}

// admit waits until the memory is free. Call leave to give it back.
func (g gate) admit(ctx context.Context, bytes int64) (leave func(), err error) {
	bytes = min(bytes+leastWeight, memoryBudget-2*leastWeight)
	if !g.memory.TryAcquire(bytes) {
		ctx, cancel := context.WithTimeoutCause(ctx, longestWait, ErrBusy)
		defer cancel()
		if g.memory.Acquire(ctx, bytes) != nil {
			return nil, context.Cause(ctx)
		}
	}
	return func() { g.memory.Release(bytes) }, nil
}

func (g gate) inTurn(work func() error) error {
	g.turns <- struct{}{}
	defer func() { <-g.turns }()
	return work()
}
