package ingest

import (
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// write is the one goroutine that commits.
func (q *Queue) write(run pipeline.Runner) {
	defer close(q.finished)
	for {
		entries, settings := q.next()
		if entries == nil {
			return
		}
		// Decoded, tiny readings take many times their size, so a group may need several commits.
		for len(entries) > 0 {
			n := q.decodeSome(entries, settings.GroupSize)
			stopWatch := q.watchForStall(settings.StallTimeout)
			err := q.process(entries[:n], run)
			stopWatch()
			if err != nil {
				q.settle(entries, false)
				return
			}
			if receipt := lastReceipt(entries[:n]); receipt != 0 {
				q.bus.Ack(receipt)
			}
			q.settle(entries[:n], true)
			entries = entries[n:]
		}
	}
}

// pressed reports whether the waiting entries should not wait for FlushInterval.
func (q *Queue) pressed() bool {
	return q.urgent > 0 || q.waitingSize >= q.settings.GroupSize || q.closing
}

// next waits until a group is due. It returns nil when the queue is closed and empty.
func (q *Queue) next() ([]*entry, Settings) {
	q.lock.Lock()
	defer q.lock.Unlock()
	for len(q.waiting) == 0 || !q.pressed() {
		if len(q.waiting) == 0 {
			if q.closing {
				q.closed = true
				return nil, q.settings
			}
			q.work.Wait()
			continue
		}
		left := q.settings.FlushInterval - time.Since(q.waiting[0].arrived)
		if left <= 0 {
			break
		}
		flush := time.AfterFunc(left, func() {
			q.lock.Lock()
			defer q.lock.Unlock()
			q.work.Signal()
		})
		q.work.Wait()
		flush.Stop()
	}

	n := 0
	for ; n < len(q.waiting) && q.writingSize < q.settings.GroupSize; n++ {
		q.writingSize += q.waiting[n].size
		if q.waiting[n].urgent {
			q.urgent--
		}
	}
	q.waitingSize -= q.writingSize
	q.writing = slices.Clone(q.waiting[:n])
	q.waiting = slices.Delete(q.waiting, 0, n)
	return q.writing, q.settings
}

// decodeSome decodes entries until their readings take twice the group's size, and returns how many.
func (q *Queue) decodeSome(entries []*entry, groupSize int64) int {
	var size int64
	for i, e := range entries {
		e.Decode()
		if e.Event != nil {
			size += readingCost * int64(cap(e.Event.Readings))
			if e.echo {
				e.Fate = pipeline.Duplicate
			}
		}
		if size/2 >= groupSize {
			return i + 1
		}
	}
	return len(entries)
}

func lastReceipt(entries []*entry) (last bus.Receipt) {
	for _, e := range entries {
		last = max(last, e.receipt)
	}
	return last
}

// watchForStall declares the store stalled unless the function that it returns is called in time.
func (q *Queue) watchForStall(timeout time.Duration) (stop func()) {
	stopped := false
	timer := time.AfterFunc(timeout, func() {
		q.lock.Lock()
		defer q.lock.Unlock()
		if !stopped {
			q.stalled = true
			q.log.Errorf("Senders are turned away once the queue is full, because %v", q.stallError())
			q.progress.Broadcast()
		}
	})
	return func() {
		timer.Stop()
		q.lock.Lock()
		defer q.lock.Unlock()
		stopped = true
	}
}

// process settles the entries, however long the store as a whole fails. Only a shutdown makes it give up.
func (q *Queue) process(entries []*entry, run pipeline.Runner) error {
	group := &pipeline.Group{Items: make([]*pipeline.Item, len(entries))}
	for i, e := range entries {
		group.Items[i] = &e.Item
	}
	var retry *backoff.ExponentialBackOff
	for {
		err := q.pipeline.Process(group, run)
		fault := messageFault(err)
		if fault != nil && (len(entries) > 1 || !errors.Is(messageFault(entries[0].Reason), fault)) {
			return q.isolate(entries, run, err)
		}
		if q.noteFailure(err); err == nil {
			return nil
		}
		if retry == nil {
			retry = backoff.NewExponentialBackOff()
			retry.InitialInterval, retry.MaxInterval = firstRetry, lastRetry
		}
		if !pause.For(q.aborted, retry.NextBackOff()) {
			return err
		}
	}
}

// messageFault returns the kind of an error that one message may be the cause of, or nil if the store is.
func messageFault(err error) error {
	for _, kind := range [...]error{pipeline.ErrPanic, store.ErrUnfit, store.ErrTooLarge} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	if store.IsUnreadable(err) {
		return store.ErrDamaged
	}
	return nil
}

// isolate narrows a fault down to the message that causes it, which it rejects.
// It retries by halves, since an fsync for each message would stall an SD card.
func (q *Queue) isolate(entries []*entry, run pipeline.Runner, cause error) error {
	for _, e := range entries {
		if (e.ignored || e.echo && e.Fate == pipeline.Duplicate) && len(entries) > 1 {
			continue
		}
		e.Reset()
	}
	if len(entries) > 1 {
		if err := q.process(entries[:len(entries)/2], run); err != nil {
			return err
		}
		return q.process(entries[len(entries)/2:], run)
	}
	entries[0].Reject(cause)
	return q.process(entries, run)
}

// noteFailure logs the first of a run of failures.
func (q *Queue) noteFailure(err error) {
	q.lock.Lock()
	defer q.lock.Unlock()
	if err == nil {
		if q.failure != nil || q.stalled {
			q.log.Info("The store takes writes again")
		}
		q.failure, q.failuresInARow = nil, 0
		return
	}
	if q.failure == nil {
		q.log.Errorf("A write failed and is being retried: %v", err)
	}
	q.failure = err
	q.failuresInARow++
	q.tally.writeFailures++
	q.progress.Broadcast()
}

// settle counts the first entries of the group being written, frees their room, and wakes their senders.
func (q *Queue) settle(entries []*entry, written bool) {
	q.lock.Lock()
	defer q.lock.Unlock()
	now := time.Now()
	for _, e := range entries {
		q.writingSize -= e.size
		if !written {
			q.tally.giveUp(e)
			continue
		}
		q.tally.count(e, now)
		if e.Fate == pipeline.DeadLettered && e.Replayed == nil && now.Sub(q.tally.warned) >= warnInterval {
			q.tally.warned = now
			q.log.Warnf("A message on %.200q became a dead letter: %v. At most one a minute is logged; see /api/v3/deadletter/all", e.Topic, e.Reason)
		}
		if e.call != nil {
			e.call.unsettled--
		}
	}
	q.writing = q.writing[len(entries):]
	clear(entries)
	q.stalled = false
	if q.suspended && !q.full() && !q.closing {
		q.suspended = false
		q.bus.Resume()
	}
	q.progress.Broadcast()
}
