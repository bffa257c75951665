package forward

import (
	"context"
	"errors"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// errTaken ends a session, so that the next one records the gap.
var errTaken = errors.New("the size quota has taken unsent events")

const (
	mostEvents = 1 << 16
	// One read of the store takes this much memory for each byte of a request, and at least leastRead.
	readPerByte, leastRead = 2, 512 << 10
)

// reader makes a session's batches.
type reader struct {
	*forwarder
	after   uint64 // the sequence that it has read through
	reached int64
	handed  uint64   // the last batch's through
	buckets *buckets // nil for raw readings
}

func newReader(f *forwarder) *reader {
	r := &reader{forwarder: f, after: f.ledger.Cursor, handed: f.ledger.Cursor}
	if f.settings.Interval > 0 {
		r.buckets = newBuckets(f)
	}
	return r
}

func (r *reader) run(ctx context.Context, out chan<- *batch) error {
	for ctx.Err() == nil {
		committed := r.Store.Committed()
		next := r.read
		if r.buckets != nil {
			next = func() ([]*event.Event, bool, error) { return r.readBuckets(ctx) }
		}
		events, more, err := next()
		if err != nil {
			return err
		}
		through, reached := r.after, r.reached
		var due <-chan time.Time
		if seq, at, holds := r.buckets.held(); holds {
			through, reached, due = seq-1, 0, time.After(time.Until(at))
		}
		if len(events) > 0 || through != r.handed {
			select {
			case out <- r.batchOf(events, through, reached):
				r.handed = through
			case <-ctx.Done():
			}
		}
		if !more && sleep(ctx, r.shared.FlushInterval) {
			select {
			case <-committed:
			case <-due:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

// read returns the next events that the filters admit, and whether the store has more.
func (r *reader) read() (events []*event.Event, more bool, err error) {
	view, err := r.Store.View(nil)
	if err != nil {
		return nil, false, err
	}
	defer view.Close()
	// The same view must say what is missing, or a purge between the two would go unseen.
	if taken, err := r.TakenThrough(view); err != nil {
		return nil, false, err
	} else if taken > r.after {
		return nil, false, errTaken
	}
	limits := store.FollowLimits{Events: mostEvents, Bytes: max(readPerByte*r.requestSize.Load(), leastRead), NoIDs: r.settings.kind() == Influx}
	if r.buckets != nil {
		limits.Bytes, limits.NoIDs = readPerByte*largestRequest, true
	}
	if events, r.after, err = view.Follow(r.after, limits); len(events) > 0 {
		r.reached = events[len(events)-1].Received
	}
	return r.settings.narrow(events), r.after < view.LastSeq(), err
}

// readBuckets returns the next buckets that are due, and whether there may be more.
func (r *reader) readBuckets(ctx context.Context) (events []*event.Event, more bool, err error) {
	if more = r.buckets.isCrowded(); !more {
		if events, more, err = r.read(); err != nil {
			return nil, false, err
		}
		r.buckets.mark(events)
	}
	due, isFull := r.buckets.due()
	if more && !isFull { // a backlog goes in full batches
		return nil, true, nil
	}
	events, err = r.buckets.collect(ctx, due)
	return events, isFull, err
}

func (r *reader) batchOf(events []*event.Event, through uint64, reached int64) *batch {
	b := batches.Get().(*batch)
	b.through, b.reached = through, reached
	for _, e := range events {
		b.readings += int64(len(e.Readings))
		r.target.encode(b, e)
	}
	if len(b.records) > 0 && int64(len(b.data)) <= r.requestSize.Load() {
		b.whole = r.target.prepare(b.records)
	}
	return b
}
