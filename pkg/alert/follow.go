package alert

import (
	"cmp"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// While nothing changes, the cursor is saved after so many events or so long, which bounds a start's work.
	cursorEvents   = 50_000
	cursorInterval = 5 * time.Minute
	// readTries is how often the store is asked for events that are yet to be judged, before they are passed over.
	readTries = 3
)

// readLimits bound the memory of events that are read back from the store.
var readLimits = store.FollowLimits{Events: 16_384, Bytes: 4 << 20}

// cursor is the engine's place in the commit sequence. It is saved with every change of state.
type cursor struct {
	// Judged is the sequence of the last event that the state reflects.
	Judged uint64 `json:"judged"`
	// Runs are the later events that are not live data from the bus, in order. The store does not know that of them.
	Runs []run `json:"runs,omitempty"`
}

// run is the events with a sequence from First to Last, which all came in the same way.
type run struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	event.Provenance
}

// note records how an event came. Events must be noted in order.
func (c *cursor) note(seq uint64, from event.Provenance) {
	from.Held = false // which is nothing to alerts
	last := len(c.Runs) - 1
	switch {
	case from == event.Provenance{}:
	case last >= 0 && c.Runs[last].Last == seq-1 && c.Runs[last].Provenance == from:
		c.Runs[last].Last = seq
	default:
		c.Runs = append(c.Runs, run{seq, seq, from})
	}
}

// pass moves the cursor to an event, and returns how that came.
func (c *cursor) pass(seq uint64) event.Provenance {
	c.Judged = seq
	for len(c.Runs) > 0 && c.Runs[0].Last < seq {
		c.Runs = c.Runs[1:]
	}
	if len(c.Runs) == 0 || c.Runs[0].First > seq {
		return event.Provenance{}
	}
	from := c.Runs[0].Provenance
	if c.Runs[0].Last == seq {
		c.Runs = c.Runs[1:]
	}
	return from
}

// cutAt forgets what lies past the store's last event. A commit that did not land leaves its sequences to the next.
func (c *cursor) cutAt(lastSeq uint64) {
	c.Judged = min(c.Judged, lastSeq)
	c.Runs = slices.DeleteFunc(c.Runs, func(r run) bool { return r.First > lastSeq })
	if last := len(c.Runs) - 1; last >= 0 {
		c.Runs[last].Last = min(c.Runs[last].Last, lastSeq)
	}
}

// Record adds to a commit how its events came, and any changes that wait. It judges nothing.
// The events are those that t stores, in order. Commits must take turns, each with its Record and its Follow.
func (e *Engine) Record(t *store.Tx, events []*event.Event, from []event.Provenance) {
	e.lock.Lock()
	defer e.lock.Unlock()
	j := &e.journal
	j.cursor.cutAt(t.LastSeq() - uint64(len(events)))
	if !e.judging.Load() {
		// A rule that is added from now on begins with the latest stored values.
		j.cursor.pass(t.LastSeq())
		return
	}
	for i, ev := range events {
		j.cursor.note(ev.Seq, from[i])
	}
	isStale := j.cursor.Judged >= j.savedJudged+cursorEvents || time.Since(j.cursorSaved) >= cursorInterval
	if len(j.cursor.Runs) > 0 || isStale {
		j.setCursor()
	}
	j.writeIn(t)
}

// Follow judges the events of a commit that has landed. Any earlier ones that
// it has not seen, as from a commit that failed and yet landed, are judged first.
func (e *Engine) Follow(events []*event.Event) {
	through := e.service.Store.LastSeq()
	if len(events) > 0 {
		through = events[0].Seq - 1
	}
	if !e.catchUp(through) {
		return
	}
	e.judgeInOrder(events, func(*event.Event) time.Time { return e.now() })
}

// catchUp judges the stored events after the cursor, up to a sequence. It reports false if that is left for later.
func (e *Engine) catchUp(through uint64) bool {
	e.lock.Lock()
	after := e.journal.cursor.Judged
	e.lock.Unlock()
	if after >= through {
		return true
	}
	var err error
	if e.judging.Load() {
		err = e.judgeStoredEvents(after, through)
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	if err != nil {
		e.failedReads++
		if e.failedReads < readTries {
			return false
		}
		e.log.Errorf("Some stored events were not checked for alerts, since they cannot be read: %v", err)
	}
	e.failedReads = 0
	e.journal.cursor.pass(through)
	return true
}

// judgeStoredEvents judges each event as of when it was stored, so that an outage since makes none late.
func (e *Engine) judgeStoredEvents(after, through uint64) error {
	view, err := e.service.Store.View(nil)
	if err != nil {
		return err
	}
	defer view.Close()
	now := e.now()
	arrived := func(ev *event.Event) time.Time {
		return now.Add(-max(0, now.Sub(time.Unix(0, ev.Received))))
	}
	sweep := store.Sweep{Through: after, SkipsDamage: true}
	for sweep.Through < min(through, view.LastSeq()) {
		if err := sweep.Plan(view, readLimits, 1, func(string) bool { return true }); err != nil {
			return err
		}
		var events []*event.Event
		for !sweep.Done() {
			err := sweep.Step(view, func(ev *event.Event) {
				if ev.Seq <= through {
					own := *ev
					own.Readings = slices.Clone(ev.Readings)
					events = append(events, &own)
				}
			})
			if err != nil {
				return err
			}
		}
		for _, damage := range sweep.TakeDamage() {
			e.log.Errorf("Events of %.200q were not checked for alerts: %v", damage.Device, damage.Cause)
		}
		slices.SortFunc(events, func(a, b *event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
		e.judgeInOrder(events, arrived)
	}
	return nil
}

// judgeInOrder judges those of the events that lie after the cursor, and moves it past them.
func (e *Engine) judgeInOrder(events []*event.Event, arrived func(*event.Event) time.Time) {
	e.lock.Lock()
	defer e.lock.Unlock()
	j := &e.journal
	j.isRepeatable = true
	defer func() { j.isRepeatable = false }()
	var received int64
	var in *arrival
	for _, ev := range events {
		if ev.Seq <= j.cursor.Judged {
			continue
		}
		if in == nil || ev.Received != received { // the events of one commit came together
			in, received = e.newArrival(arrived(ev)), ev.Received
		}
		in.event, in.from, in.values, in.kept = ev, j.cursor.pass(ev.Seq), nil, nil
		e.judgeArrival(in)
	}
	e.scope.Set(nil, nil) // or it would keep the whole message
}
