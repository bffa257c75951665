package ingest

import (
	"context"
	"fmt"
	"time"
	"unsafe"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// What an entry and a reading cost in memory, beside their text.
const (
	entryCost   = int64(unsafe.Sizeof(entry{}))
	readingCost = int64(unsafe.Sizeof(event.Reading{}))
)

// posterPatience is how many failed writes a POST sits out. Were it to wait for
// StallTimeout, the HTTP server would answer first, and not name the cause.
const posterPatience = 3

// An entry is one event in the queue.
type entry struct {
	pipeline.Item
	size    int64
	arrived time.Time
	receipt bus.Receipt
	urgent  bool
	echo    bool
	ignored bool
	call    *call // nil for a bus message
}

// A call is a sender that waits for its entries. Queue.lock guards it.
type call struct {
	unsettled int
}

func newEntry(input pipeline.Input) *entry {
	e := &entry{Item: pipeline.Item{Input: input}, arrived: time.Now()}
	e.size = entryCost + int64(len(input.Payload)+len(input.Topic))
	if input.Ready != nil {
		e.size += int64(input.Ready.Size()) + readingCost*int64(len(input.Ready.Readings))
	}
	return e
}

func (q *Queue) full() bool { return q.waitingSize+q.writingSize >= q.settings.QueueSize }

func (q *Queue) push(e *entry) {
	q.waiting = append(q.waiting, e)
	q.waitingSize += e.size
	if e.urgent {
		q.urgent++
	}
	if len(q.waiting) == 1 || q.pressed() {
		q.work.Signal()
	}
}

// Receive is the bus's handler. While the queue is full it blocks, which slows
// the broker. Only if the store is stalled as well does it turn a message away:
// one that the broker would send again by disconnecting, and any other by shedding it.
func (q *Queue) Receive(m bus.Message) { q.receive(m, false) }

// ReceiveEcho is Receive for an event that we stored and then published. It counts
// as a duplicate whatever the store holds by now, so it cannot undo a delete.
func (q *Queue) ReceiveEcho(m bus.Message) { q.receive(m, true) }

func (q *Queue) receive(m bus.Message, echo bool) {
	e := newEntry(pipeline.Input{Topic: m.Topic, ContentType: m.ContentType, Payload: m.Payload, Size: m.Size})
	e.receipt, e.urgent, e.echo = m.Receipt, m.Waiting, echo
	e.Heard, e.Durable = e.arrived.UnixNano(), m.Receipt != 0
	q.admit(e)
}

// admit queues a bus message, or turns it away.
func (q *Queue) admit(e *entry) {
	q.lock.Lock()
	defer q.lock.Unlock()
	if q.full() {
		q.tally.slowedSince = e.arrived
		for q.full() && !q.stalled && !q.closing {
			q.progress.Wait()
		}
		q.tally.slowed += time.Since(e.arrived)
		q.tally.slowedSince = time.Time{}
	}
	q.tally.Received++
	overloaded := q.full() && q.stalled
	if overloaded && e.receipt != 0 && !q.suspended && !q.closing {
		q.suspended = true
		q.bus.Suspend(q.stallError())
	}
	// An acknowledgement covers all earlier messages, so after one is returned the rest of its connection's must be.
	if overloaded || q.closed || (q.suspended && e.receipt != 0) {
		q.suspended = q.suspended || e.receipt != 0
		q.tally.giveUp(e)
		return
	}
	q.push(e)
}

// Post stores the body of an HTTP request, held to core-data's checks, and returns
// the event once it is on disk (or dropped by a rule). Its own errors wrap ErrInvalid,
// ErrDuplicate, ErrStalled or ErrClosed. body must not change afterwards.
func (q *Queue) Post(ctx context.Context, address pipeline.Address, body []byte) (*event.Event, error) {
	e := newEntry(pipeline.Input{Payload: body, Posted: &address})
	if err := q.send(ctx, []*entry{e}); err != nil {
		return nil, err
	}
	switch e.Fate {
	case pipeline.Refused:
		if store.IsUnreadable(e.Reason) {
			return nil, e.Reason // the fault is ours, and not the event's
		}
		return nil, fmt.Errorf("%w: %w", ErrInvalid, e.Reason)
	case pipeline.Duplicate:
		return nil, fmt.Errorf("%w: id %s", ErrDuplicate, e.Event.ID)
	default:
		return e.Event, nil
	}
}

// CountRefusal counts a POST that was refused before it reached Post, such as one too large to read.
func (q *Queue) CountRefusal() {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.tally.Received++
	q.tally.Refused++
}

// Batch is ready events from one source, such as the simulator or an import.
type Batch struct {
	// Source stands as the topic of dead letters.
	Source string
	// History is set unless the events are happening now.
	History bool
	// Restored and Held are as in pipeline.Input.
	Restored, Held bool
	// CountReadings makes the Result count readings instead of events.
	CountReadings bool
	// Events are not changed, and must not change while they are queued, which may outlast an error.
	Events []*event.Event
}

// Result counts what became of a batch's events.
type Result struct {
	Stored        int64 `json:"stored"`
	Duplicates    int64 `json:"duplicates"`
	DeadLetters   int64 `json:"deadLetters"`
	DroppedByRule int64 `json:"droppedByRule"`
}

func (r *Result) add(fate pipeline.Fate, n int64) {
	switch fate {
	case pipeline.Stored:
		r.Stored += n
	case pipeline.Duplicate:
		r.Duplicates += n
	case pipeline.DeadLettered:
		r.DeadLetters += n
	case pipeline.Dropped:
		r.DroppedByRule += n
	default:
	}
}

// Submit stores a batch of any size, as leniently as the bus, and returns once
// all of it is on disk. After an error a part of it may be stored.
func (q *Queue) Submit(ctx context.Context, batch Batch) (Result, error) {
	entries := make([]*entry, len(batch.Events))
	for i, ready := range batch.Events {
		entries[i] = newEntry(pipeline.Input{
			Topic: batch.Source, Ready: ready, History: batch.History, Restored: batch.Restored, Held: batch.Held,
		})
	}
	var result Result
	if err := q.send(ctx, entries); err != nil {
		return result, err
	}
	for _, e := range entries {
		n := 1
		if batch.CountReadings {
			result.add(pipeline.Dropped, int64(e.ReadingsDropped))
			result.add(pipeline.DeadLettered, int64(e.ReadingsDeadLettered))
			n = len(e.Ready.Readings) - e.ReadingsDropped - e.ReadingsDeadLettered
		}
		result.add(e.Fate, int64(n))
	}
	return result, nil
}

// send queues the entries as room allows, and waits until all are settled.
// After an error they are still the writer's, and must not be read.
func (q *Queue) send(ctx context.Context, entries []*entry) error {
	stop := context.AfterFunc(ctx, func() {
		q.lock.Lock()
		defer q.lock.Unlock()
		q.progress.Broadcast()
	})
	defer stop()

	q.lock.Lock()
	defer q.lock.Unlock()
	c := &call{unsettled: len(entries)}
	posted := len(entries) == 1 && entries[0].Posted != nil
	for c.unsettled > 0 {
		var err error
		switch {
		case q.closed || (q.closing && len(entries) > 0):
			err = ErrClosed
		case q.stalled || (posted && q.failuresInARow >= posterPatience):
			err = q.stallError()
		default:
			err = ctx.Err()
		}
		if err != nil {
			q.tally.Received += int64(len(entries))
			q.tally.Returned += int64(len(entries))
			return err
		}
		for ; len(entries) > 0 && !q.full(); entries = entries[1:] {
			entries[0].call, entries[0].urgent = c, len(entries) == 1
			q.tally.Received++
			q.push(entries[0])
		}
		q.progress.Wait()
	}
	return nil
}
