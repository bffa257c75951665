// Package ingest is the service's trigger: a queue, bounded in bytes, that
// gathers bus messages, HTTP POSTs and ready events into groups, runs each group
// through the pipeline, and answers its senders after the fsync.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

// The errors that senders are given. Sending again is always safe.
var (
	// ErrInvalid is wrapped by the reason for refusing a posted event.
	ErrInvalid = errors.New("invalid event")
	// ErrDuplicate says that a posted event is already stored.
	ErrDuplicate = errors.New("the event is already stored")
	// ErrStalled says that the store takes no writes at present. What was sent may still be stored later.
	ErrStalled = errors.New("the store is stalled")
	// ErrClosed says that the service is stopping.
	ErrClosed = errors.New("the service is stopping")
)

// Bus is what the queue needs of *bus.Client.
type Bus interface {
	Ack(upTo bus.Receipt)
	Suspend(cause error)
	Resume()
	StopReceiving()
}

// Queue takes messages from any goroutine, and writes them from one.
type Queue struct {
	pipeline *pipeline.Pipeline
	bus      Bus
	log      logger.LoggingClient

	abort     context.CancelFunc // ends the retries of a failing write
	aborted   context.Context
	finished  chan struct{} // closed when the writer has ended
	replaying sync.Mutex

	lock     sync.Mutex
	work     sync.Cond // wakes the writer
	progress sync.Cond // wakes those who wait for room or for an answer
	settings Settings

	waiting     []*entry
	waitingSize int64
	urgent      int      // waiting entries whose senders wait on us
	writing     []*entry // the group in the pipeline
	writingSize int64

	started, closing, closed bool
	stalled, suspended       bool
	failure                  error // of the latest try to write
	failuresInARow           int

	tally tally
}

// New makes a queue that writes nothing until the SDK starts its trigger (see
// Register) or Start is called. client may be nil if Receive is never called.
func New(settings Settings, p *pipeline.Pipeline, client Bus, log logger.LoggingClient) (*Queue, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	q := &Queue{pipeline: p, bus: client, log: log, settings: settings, finished: make(chan struct{})}
	q.work.L, q.progress.L = &q.lock, &q.lock
	q.aborted, q.abort = context.WithCancel(context.Background())
	return q, nil
}

// Update puts new settings in force at once, also for what is already queued.
func (q *Queue) Update(settings Settings) error {
	if err := settings.Validate(); err != nil {
		return err
	}
	q.lock.Lock()
	defer q.lock.Unlock()
	q.settings = settings
	q.work.Signal()
	q.progress.Broadcast()
	return nil
}

// Start begins to write with no SDK service, by calling the pipeline's functions directly.
func (q *Queue) Start() { q.start(nil) }

func (q *Queue) start(run pipeline.Runner) {
	q.lock.Lock()
	defer q.lock.Unlock()
	if !q.started && !q.closing {
		q.started = true
		go q.write(run)
	}
}

// Close stops the bus's deliveries, then writes and acknowledges what is queued,
// for at most DrainTimeout. Close the bus and the store after it. It may be called twice.
func (q *Queue) Close() {
	if q.bus != nil {
		q.bus.StopReceiving()
	}
	q.lock.Lock()
	q.closing = true
	drain, timeout := q.started && !q.closed, q.settings.DrainTimeout
	q.work.Signal()
	q.progress.Broadcast()
	q.lock.Unlock()

	if drain {
		select {
		case <-q.finished:
		case <-time.After(timeout):
		}
	}

	q.lock.Lock()
	defer q.lock.Unlock()
	if left := len(q.waiting) + len(q.writing); left > 0 && !q.closed {
		q.log.Errorf("Stopping with %d events unwritten; those sent at QoS 1 stay with the broker", left)
	}
	q.closed = true
	q.abort()
	for _, e := range q.waiting {
		q.tally.giveUp(e)
	}
	q.waiting, q.waitingSize, q.urgent = nil, 0, 0
	q.work.Signal()
	q.progress.Broadcast()
}

// Health returns nil, or why nothing is being written.
func (q *Queue) Health() error {
	q.lock.Lock()
	defer q.lock.Unlock()
	switch {
	case q.closing:
		return ErrClosed
	case q.stalled:
		return q.stallError()
	}
	return q.failure
}

func (q *Queue) stallError() error {
	if q.failure != nil {
		return fmt.Errorf("%w: %s", ErrStalled, q.failure.Error())
	}
	return fmt.Errorf("%w: a write has taken more than %s", ErrStalled, q.settings.StallTimeout)
}
