package ingest

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

// warnInterval is the least time between two log lines about dead letters.
const warnInterval = time.Minute

// Counters count events since the start. At every moment Received is the sum of all the others.
type Counters struct {
	Received int64 `json:"received"`
	Result
	// Ignored are no events, but what EdgeX's services tell each other.
	Ignored int64 `json:"ignored,omitempty"`
	// Refused were posted, and answered with the reason.
	Refused int64 `json:"refused"`
	// Returned were left unacknowledged, or their sender was told to send them again.
	Returned int64 `json:"returned"`
	// Shed are lost: they came at QoS 0 while the store was stalled and the queue full, or too late in a shutdown.
	Shed    int64 `json:"shed"`
	Pending int64 `json:"pending"`
}

// Status is the state of the write path.
type Status struct {
	// Counters has its own section in /status.
	Counters Counters `json:"-"`

	ReadingsStored        int64 `json:"readingsStored"`
	ReadingsFlagged       int64 `json:"readingsFlagged"`
	ReadingsDroppedByRule int64 `json:"readingsDroppedByRule"`
	// ReadingsDeadLettered were set aside by a rule, from events that were otherwise kept.
	ReadingsDeadLettered int64 `json:"readingsDeadLettered"`

	QueueBytes int64 `json:"queueBytes"`
	// OldestPendingSeconds is how long the head of the queue has waited.
	OldestPendingSeconds float64 `json:"oldestPendingSeconds"`
	// LagSeconds is the time from the latest live event's origin to its commit.
	LagSeconds float64 `json:"lagSeconds"`
	// SlowedSeconds is how long, in all, a full queue held up the bus. The broker may drop messages meanwhile.
	SlowedSeconds float64 `json:"slowedSeconds"`
	Stalled       bool    `json:"stalled"`
	WriteFailures int64   `json:"writeFailures"`

	DeadLettersKept    int64 `json:"deadLettersKept"`
	DeadLetterBytes    int64 `json:"deadLetterBytes"`
	DeadLettersEvicted int64 `json:"deadLettersEvicted"`

	OddClocks []pipeline.OddClock `json:"oddClocks"`
}

// Status returns the present figures.
func (q *Queue) Status() Status {
	letters := q.pipeline.DeadLetters().Stats()
	status := Status{
		DeadLettersKept: letters.Entries, DeadLetterBytes: letters.Bytes, DeadLettersEvicted: letters.Evicted,
		OddClocks: q.pipeline.OddClocks(),
	}
	q.lock.Lock()
	defer q.lock.Unlock()
	t := &q.tally
	status.Counters = q.counters()
	status.ReadingsStored, status.ReadingsFlagged = t.readingsStored, t.readingsFlagged
	status.ReadingsDroppedByRule, status.ReadingsDeadLettered = t.readingsDropped, t.readingsDeadLettered
	status.QueueBytes, status.Stalled, status.WriteFailures = q.waitingSize+q.writingSize, q.stalled, t.writeFailures
	status.LagSeconds, status.SlowedSeconds = t.lag.Seconds(), t.slowed.Seconds()
	if !t.slowedSince.IsZero() {
		status.SlowedSeconds += time.Since(t.slowedSince).Seconds()
	}
	if len(q.writing) > 0 {
		status.OldestPendingSeconds = time.Since(q.writing[0].arrived).Seconds()
	} else if len(q.waiting) > 0 {
		status.OldestPendingSeconds = time.Since(q.waiting[0].arrived).Seconds()
	}
	return status
}

// Counters returns the present counts.
func (q *Queue) Counters() Counters {
	q.lock.Lock()
	defer q.lock.Unlock()
	return q.counters()
}

func (q *Queue) counters() Counters {
	counters := q.tally.Counters
	counters.Pending = int64(len(q.waiting) + len(q.writing))
	return counters
}

// tally is the running figures. Queue.lock guards it.
type tally struct {
	Counters
	readingsStored, readingsFlagged       int64
	readingsDropped, readingsDeadLettered int64
	writeFailures                         int64
	lag, slowed                           time.Duration
	slowedSince, warned                   time.Time
	onShed                                func(arrived time.Time) // may be nil
}

func (t *tally) count(e *entry, now time.Time) {
	if e.ignored {
		t.Ignored++
		return
	}
	t.add(e.Fate, 1)
	t.readingsDropped += int64(e.ReadingsDropped)
	t.readingsDeadLettered += int64(e.ReadingsDeadLettered)
	if e.Fate == pipeline.Refused {
		t.Refused++
	}
	if e.Fate != pipeline.Stored {
		return
	}
	t.readingsStored += int64(len(e.Event.Readings))
	for i := range e.Event.Readings {
		if e.Event.Readings[i].Flags != "" {
			t.readingsFlagged++
		}
	}
	if !e.History && event.OddUnit(e.Event.Origin) == "" {
		t.lag = time.Duration(now.UnixNano() - e.Event.Origin)
	}
}

// giveUp counts an entry that will not be written.
func (t *tally) giveUp(e *entry) {
	if e.receipt != 0 || e.call != nil {
		t.Returned++
	} else {
		t.Shed++
		if t.onShed != nil {
			t.onShed(e.arrived)
		}
	}
}
