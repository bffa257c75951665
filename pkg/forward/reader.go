package forward

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// errTaken ends a session, so that the next one records the gap.
var errTaken = errors.New("the size quota has taken unsent events")

const (
	// A sweep has up to mostSteps batches, of which only the last moves the cursor.
	mostEvents, mostSteps = 1 << 20, 64
	leastStep             = 256 << 10
)

// reader makes a session's batches.
type reader struct {
	*forwarder
	sweep   store.Sweep
	reached int64    // when the latest event read was received
	handed  uint64   // the last batch's through
	buckets *buckets // nil for raw readings
	// earlier is what the target had been sent before a rewind.
	earlier stretches
}

func newReader(f *forwarder) *reader {
	r := &reader{forwarder: f, sweep: sweepAfter(f.ledger.Cursor), handed: f.ledger.Cursor}
	r.earlier = f.ledger.Earlier
	if f.settings.Interval > 0 {
		r.buckets = newBuckets(f)
	}
	return r
}

func sweepAfter(seq uint64) store.Sweep { return store.Sweep{Through: seq, SkipsDamage: true} }

func unreadable(cause error) string {
	return "it cannot be read; repair the store or restore a backup, and rewind: " + cause.Error()
}

func (r *reader) run(ctx context.Context, out chan<- *batch) error {
	// Two batches take turns: once the sender takes one, it is done with the other.
	var b, sending *batch
	for ctx.Err() == nil {
		committed := r.Store.Committed()
		b = b.emptied()
		more, err := r.fill(ctx, b)
		if err != nil {
			return err
		}
		var due <-chan time.Time
		if b.through, b.reached = r.sweep.Through, r.reached; !r.sweep.Done() {
			b.through, b.reached = r.sweep.After, 0
		}
		if seq, at, holds := r.buckets.held(); holds {
			b.through, b.reached, due = min(b.through, seq-1), 0, time.After(time.Until(at))
		}
		if b.readings > 0 || b.through != r.handed {
			r.handed = b.through
			select {
			case out <- b:
				b, sending = sending, b
			case <-ctx.Done():
			}
		}
		if more {
			continue
		}
		b, sending, r.sweep = nil, nil, sweepAfter(r.sweep.Through) // a backlog's memory goes with it
		if pause.For(ctx, r.shared.FlushInterval) {
			select {
			case <-committed:
			case <-due:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

// fill may leave the batch empty. It reports whether another may be ready.
func (r *reader) fill(ctx context.Context, b *batch) (more bool, err error) {
	if r.buckets == nil {
		more, err = r.read(func(e *event.Event) {
			b.resending = r.earlier.has(e.Seq)
			r.add(b, e)
		})
	} else {
		more, err = r.readBuckets(ctx, b)
	}
	for _, damage := range r.sweep.TakeDamage() {
		from := &sender{device: damage.Device, readings: max(1, damage.Readings)}
		b.setAside(from, "", damage.Origin, unreadable(damage.Cause))
	}
	if r.settings.kind() == MQTT { // subscribers see the order
		slices.SortStableFunc(b.records, func(a, b record) int { return cmp.Compare(a.origin, b.origin) })
	}
	if len(b.records) > 0 && int64(len(b.data)) <= r.requestSize.Load() {
		b.whole = r.target.prepare(b.records)
	}
	return more, err
}

func (f *forwarder) add(b *batch, e *event.Event) {
	b.readings += int64(len(e.Readings))
	f.target.encode(b, e)
}

// read visits the next events that the filters admit, and reports whether the store has more.
func (r *reader) read(visit func(*event.Event)) (more bool, err error) {
	var lastSeq uint64
	if r.sweep.Done() {
		err = r.viewing(nil, r.sweep.Through, func(view *store.View) error {
			lastSeq = view.LastSeq()
			limits, steps := r.limits()
			return r.sweep.Plan(view, limits, steps, func(device string) bool { return admits(r.settings.Devices, device) })
		})
	} else {
		more = true
	}
	if err == nil && !r.sweep.Done() {
		err = r.viewing(r.sweep.Next(), r.sweep.After, func(view *store.View) error {
			return r.sweep.Step(view, func(e *event.Event) {
				r.reached = max(r.reached, e.Received)
				if r.settings.narrow(e) {
					visit(e)
				}
			})
		})
	}
	return more || !r.sweep.Done() || r.sweep.Through < lastSeq, err
}

// limits make a step about one request. On a slow link a sweep is one step, so that the cursor keeps moving.
func (r *reader) limits() (limits store.FollowLimits, steps int) {
	size := r.requestSize.Load()
	if r.buckets != nil {
		size = largestRequest
	}
	limits = store.FollowLimits{Events: mostEvents, Bytes: max(size, leastStep), NoIDs: r.buckets != nil || r.settings.kind() == Influx}
	if size < largestRequest {
		return limits, 1
	}
	return limits, mostSteps
}

// viewing reads from a view in which nothing after a sequence has been taken.
// The same view must say so, or a purge between the two would go unseen.
func (r *reader) viewing(devices []string, after uint64, read func(*store.View) error) error {
	view, err := r.Store.View(devices)
	if err != nil {
		return err
	}
	defer view.Close()
	if taken, err := r.TakenThrough(view); err != nil {
		return err
	} else if taken > after {
		return errTaken
	}
	return read(view)
}

// readBuckets adds the next buckets that are due, and reports whether there may be more.
func (r *reader) readBuckets(ctx context.Context, b *batch) (more bool, err error) {
	mark := func(e *event.Event) { r.buckets.mark(e, r.earlier.has(e.Seq)) }
	if more = r.buckets.isCrowded(); !more {
		if more, err = r.read(mark); err != nil {
			return false, err
		}
	}
	due, isFull := r.buckets.due()
	if more && !isFull { // a backlog goes in full batches
		return true, nil
	}
	return isFull, r.buckets.collect(ctx, due, b)
}
