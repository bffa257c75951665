package forward

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// The values of Status.State.
const (
	Running  = "running"
	Retrying = "retrying"
	Paused   = "paused"
)

// Status describes a forwarder. SetAside and the gaps count over its whole life, the other figures since the start.
type Status struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Address string `json:"address"`
	Gateway string `json:"gateway"`
	State   string `json:"state"`

	// Cursor is the sequence up to which the target has everything, and Backlog the events after it, before filters.
	Cursor  uint64 `json:"cursor"`
	Backlog int64  `json:"backlog"`
	// LagSeconds is how long the oldest of them has been ready to go.
	LagSeconds float64 `json:"lagSeconds"`

	ReadingsSent int64     `json:"readingsSent"`
	BytesSent    int64     `json:"bytesSent"`
	LastSent     time.Time `json:"lastSent,omitzero"`
	SetAside     int64     `json:"setAside"` // readings
	GapEvents    int64     `json:"gapEvents"`
	Gaps         []Gap     `json:"gaps"`

	Failures      int64     `json:"failures"`
	LastError     string    `json:"lastError,omitempty"`
	LastErrorTime time.Time `json:"lastErrorTime,omitzero"`
	NextTry       time.Time `json:"nextTry,omitzero"`
}

type trouble struct {
	failures    int64
	last        string
	at, nextTry time.Time // nextTry is zero once the target has answered
}

// oldestUnsent remembers when the event after a cursor was received. One caller looks it up for all.
type oldestUnsent struct {
	sync.Mutex
	cursor   uint64
	received int64
}

// noteFailure logs only the first of a run of failures.
func (f *forwarder) noteFailure(err error, wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	message, now := f.link.tell(err.Error()), time.Now().UTC()
	if f.trouble.nextTry.IsZero() {
		f.Log.Warnf("The forwarder %q cannot send to %s, and keeps trying: %s", f.name, f.link.address(), message)
	}
	f.trouble = trouble{f.trouble.failures + 1, message, now, now.Add(wait)}
}

func (f *forwarder) noteSuccess() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.trouble.nextTry.IsZero() {
		f.Log.Infof("The forwarder %q sends again", f.name)
		f.trouble.nextTry = time.Time{}
	}
}

// Statuses describes every forwarder, by name. It never waits for a target.
func (m *Manager) Statuses() []Status {
	statuses := []Status{}
	for _, f := range *m.active.Load() {
		statuses = append(statuses, f.status())
	}
	return statuses
}

// Status describes one forwarder.
func (m *Manager) Status(name string) (Status, error) {
	f, err := m.find(name)
	if err != nil {
		return Status{}, err
	}
	return f.status(), nil
}

func (f *forwarder) status() Status {
	s := Status{Name: f.name, Type: f.settings.kind(), Address: f.link.address(), Gateway: f.shared.Gateway, State: Running}
	l := f.ledger
	l.mu.Lock()
	s.Cursor, s.ReadingsSent, s.LastSent, s.BytesSent = l.Cursor, l.sent, l.lastSent.UTC(), l.traffic.out.Load()
	s.SetAside, s.GapEvents, s.Gaps = l.SetAside, l.GapEvents, append([]Gap{}, l.Gaps...)
	paused := l.Paused
	l.mu.Unlock()

	if s.Backlog = max(int64(f.Store.LastSeq()-s.Cursor), 0); s.Backlog > 0 {
		s.LagSeconds = f.lag(s.Cursor).Seconds()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s.Failures, s.LastError, s.LastErrorTime = f.trouble.failures, f.trouble.last, f.trouble.at
	if paused {
		s.State = Paused
	} else if !f.trouble.nextTry.IsZero() && s.Backlog > 0 {
		s.State, s.NextTry = Retrying, f.trouble.nextTry
	}
	return s
}

// lag leaves out the time that a bucket takes to fill.
func (f *forwarder) lag(cursor uint64) time.Duration {
	f.oldest.Lock()
	defer f.oldest.Unlock()
	if f.oldest.cursor != cursor || f.oldest.received == 0 {
		view, err := f.Store.View(nil)
		if err != nil {
			return 0
		}
		e, _ := view.FirstAfter(cursor) // the forwarder meets and reports the same error
		if view.Close(); e == nil {
			return 0
		}
		f.oldest.cursor, f.oldest.received = cursor, e.Received
	}
	lag := time.Since(time.Unix(0, f.oldest.received))
	if f.settings.Interval > 0 {
		lag -= f.settings.Interval + f.shared.BucketDelay
	}
	return max(lag, 0)
}

// SetAside names data that a target would not take. The data itself stays in the store.
type SetAside struct {
	Time     time.Time `json:"time"`
	Reason   string    `json:"reason"`
	Device   string    `json:"deviceName"`
	Resource string    `json:"resourceName,omitempty"` // empty for a whole event
	Origin   int64     `json:"origin"`
	Readings int64     `json:"readings"`
	Record   string    `json:"record,omitempty"` // the start of what was sent
}

func (r rejection) entry() []byte {
	entry := SetAside{time.Now().UTC(), r.reason, r.device, r.resource, r.origin, r.readings, fmt.Sprintf("%.200s", r.data)}
	text, _ := json.Marshal(entry) // it has nothing that could fail
	return text
}

// SetAside returns a page of what a forwarder has set aside, oldest first, and how many entries there are.
func (m *Manager) SetAside(name string, offset int64, limit int) (page []json.RawMessage, total int64, err error) {
	f, err := m.find(name)
	if err != nil {
		return nil, 0, err
	}
	page = []json.RawMessage{}
	err = f.ledger.setAside().Scan(0, func(_ uint64, value []byte) bool {
		if total++; total > offset && len(page) < limit {
			page = append(page, append([]byte(nil), value...))
		}
		return true
	})
	return page, total, err
}
