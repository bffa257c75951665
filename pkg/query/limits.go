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
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// The limits of one aggregation.
const (
	MaxBuckets      = 100_000   // in a group
	MaxValues       = 2_000_000 // in all groups: for each bucket, its time and its functions
	MaxRankedValues = 4_000_000 // held at once for percentiles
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

func tooManyValues[N int | int64](count N) error {
	return fmt.Errorf("%w: its answer has up to %d values, and the limit is %d; use a longer interval, or fewer series or functions",
		ErrTooLarge, count, MaxValues)
}

// weigh holds the query to the limits without reading values, and returns the bytes, and the buckets of a group, that it may need.
func (f *filler) weigh(groups [][]series) (weight, mostBuckets int64, err error) {
	var values int64
	for _, members := range groups {
		span, readings := f.extent(members)
		buckets := f.Interval.Count(span)
		// Only a series' course fills the buckets between its readings, and not those that an unset clock leaps over.
		if f.needs&needsTimeline == 0 || meaning.IsUnsetClock(span.Start) != meaning.IsUnsetClock(span.End) {
			buckets = min(buckets, readings)
		}
		if f.needs&needsCoverage != 0 && f.Start != event.Always.Start {
			buckets = max(buckets, f.Interval.Count(event.Span{Start: f.Start, End: f.lastCovered(span.End)}))
		}
		if buckets > MaxBuckets {
			return 0, 0, tooManyBuckets(buckets)
		}
		values += buckets * int64(len(f.Functions)+1)
		bytes := buckets * int64(unsafe.Sizeof(Bucket{}))
		if f.needs&needsTimeline != 0 { // the last value may hold until now
			untilNow := f.Interval.Count(event.Span{Start: max(span.Start, f.Start), End: min(f.End, f.now)})
			bytes = min(max(buckets, untilNow), MaxBuckets) * int64(unsafe.Sizeof(Bucket{})+unsafe.Sizeof(course{}))
		}
		if f.needs&needsValues != 0 {
			bytes += 8 * min(readings, MaxRankedValues)
		}
		weight, mostBuckets = max(weight, bytes), max(mostBuckets, buckets)
	}
	if values > MaxValues {
		return 0, 0, tooManyValues(values)
	}
	return weight, mostBuckets, nil
}

// checkRanked refuses a query whose percentiles would hold more than most numbers at once.
func (f *filler) checkRanked(r *reader, groups [][]series, most int64) error {
	if f.needs&needsValues == 0 {
		return nil
	}
	for _, members := range groups {
		span, readings := f.extent(members)
		if readings <= most {
			continue
		}
		if err := f.checkRankedIn(r, members, span, most); err != nil {
			return err
		}
	}
	return nil
}

// checkRankedIn counts from block headers, and halves a lone series' span until it is within the limit or one bucket.
func (f *filler) checkRankedIn(r *reader, members []series, span event.Span, most int64) error {
	numbers := summarySink{keep: f.Keep}
	for i := 0; i < len(members) && numbers.Count <= most && span.Start <= span.End; i++ {
		numbers.device = members[i].device
		if err := r.read(&members[i], span, &numbers); err != nil {
			return err
		}
	}
	if numbers.Count <= most {
		return nil
	}
	middle := f.Interval.At(span.Start + int64(uint64(span.End-span.Start)/2))
	if len(members) > 1 || middle.Covers(span) {
		return errTooManyRanked
	}
	cut := middle.End
	if cut >= span.End {
		cut = middle.Start - 1
	}
	if err := f.checkRankedIn(r, members, event.Span{Start: span.Start, End: cut}, most); err != nil {
		return err
	}
	return f.checkRankedIn(r, members, event.Span{Start: cut + 1, End: span.End}, most)
}

// extent gives the part of the query's span that a group reaches, and the group's readings at any time.
func (q *Aggregation) extent(members []series) (span event.Span, readings int64) {
	span = event.Never
	for i := range members {
		span, readings = span.Union(members[i].Span), readings+members[i].Count+members[i].rolledUp
	}
	return event.Span{Start: max(span.Start, q.Start), End: min(span.End, q.End)}, readings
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
