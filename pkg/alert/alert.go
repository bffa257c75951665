// Package alert watches readings and the service itself, and tells people of trouble.
//
// Readings are judged in commit order, once they are on disk. What they change, a notice
// included, is saved in one batch with the cursor that says how far that has come. After
// a crash, the events past the saved cursor are read from the store and judged, so none
// is missed and none counts twice. Notices wait in an outbox for each channel, and
// arrive at least once.
package alert

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/alert/channel"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// Errors that callers tell apart.
var (
	ErrInvalid  = errors.New("invalid alert rule")
	ErrExists   = errors.New("there already")
	ErrNotFound = errors.New("not found")
	ErrChannel  = errors.New("the notice did not get through")
)

// Service is what the engine needs of the service around it.
type Service struct {
	Store       *store.Store
	Query       *query.Engine
	Credentials channel.Credentials
	// Host and the name that Gateway gives go into every notice. Gateway may be nil.
	Host    string
	Gateway func() string
	// Publish puts a rule's notice on the bus, and marks its errors as channel.Send does.
	// It is nil when there is no bus.
	Publish func(ctx context.Context, rule string, notice []byte) error
	// Hearing says whether events could be stored all the time since its last call,
	// and whether the bus was connected all that time.
	Hearing func() (ingest, bus bool)
	Probes  Probes
}

// Engine is safe for concurrent use.
type Engine struct {
	service Service
	catalog *meaning.Catalog
	log     logger.LoggingClient
	now     func() time.Time
	started time.Time
	opened  chan struct{} // an outbox needs a sender
	crowded chan struct{} // the watches are at their limit
	// judging is false while there is no enabled rule.
	judging atomic.Bool
	editing sync.Mutex // held through a change of the rules

	lock                sync.Mutex
	settings            Settings
	journal             journal
	rules               map[string]*liveRule
	builtIns            []*liveRule
	devices             map[string]*device // an index of the watches, dropped whenever the rules change
	byProfile           bool               // some rule names a profile
	scope               expression.Scope   // the reading being judged
	watches, watchLimit int
	spells              int
	trials              map[*watch]time.Time // those with readings that are held, and since when
	heldBytes           int
	changes             deviceChanges
	hearing             hearing
	history             []pastAlert // oldest first
	outboxes            []*outbox
	lastID              uint64
	failedReads         int // in a row, of events that are yet to be judged
	counts              Counts
}

// Counts are since the start.
type Counts struct {
	Fired    int64 `json:"fired"`
	Resolved int64 `json:"resolved"`
	// LateReadings matched a rule, but were too old to set it off.
	LateReadings int64 `json:"lateReadings"`
	// HeldBack is how often trouble had to wait, in a storm of alerts.
	HeldBack int64 `json:"heldBack"`
	// Unwatched is how often a rule had to pass over a series, at the limit of watches.
	Unwatched int64 `json:"unwatched"`
}

// Status sums the engine up.
type Status struct {
	Rules          int `json:"rules"`
	Watches        int `json:"watches"`
	Firing         int `json:"firing"`
	Unacknowledged int `json:"unacknowledged"`
	Counts
	Channels []ChannelStatus `json:"channels"`
	// Error is why the state is not on disk.
	Error string `json:"error,omitempty"`
}

// New reads the stored state, and judges the events that it does not reflect yet.
// Each commit from then on must call Record and Follow. Run does all that goes by time.
func New(service Service, settings Settings, channels Channels, log logger.LoggingClient) (*Engine, error) {
	return newEngine(service, settings, channels, log, time.Now)
}

func newEngine(service Service, settings Settings, channels Channels, log logger.LoggingClient, now func() time.Time) (*Engine, error) {
	e := &Engine{
		service: service, log: log, now: now, started: now(), opened: make(chan struct{}, 1),
		settings: settings, rules: map[string]*liveRule{},
		catalog: service.Query.Catalog(), changes: newDeviceChanges(), trials: map[*watch]time.Time{},
		crowded: make(chan struct{}, 1), watchLimit: maxWatches,
	}
	e.journal = journal{
		store: service.Store, log: log, lock: &e.lock,
		wake: make(chan struct{}, 1), unsaved: map[place]change{}, progress: make(chan struct{}),
	}
	e.hearing = hearing{checked: e.started, ingest: e.started, bus: e.started}
	e.makeBuiltIns()
	if err := e.load(); err != nil {
		return nil, fmt.Errorf("read the state of alerts: %w", err)
	}
	e.Update(settings, channels)
	e.followDevices()
	e.catchUp(service.Store.LastSeq())
	return e, nil
}

// Update puts valid settings in force at once, also for the notices that wait.
func (e *Engine) Update(settings Settings, channels Channels) {
	e.lock.Lock()
	defer e.lock.Unlock()
	e.settings = settings
	e.setChannels(channels)
	e.configureBuiltIns()
	e.trimHistory()
}

// Run keeps time, saves and delivers until ctx ends. Call Flush once commits have ended too.
func (e *Engine) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { e.journal.run(ctx) })
	workers.Go(func() { e.keepTidy(ctx) })
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for served := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			e.tick()
		case <-e.opened:
			e.lock.Lock()
			for _, o := range e.outboxes[served:] {
				workers.Go(func() { e.deliver(ctx, o) })
			}
			served = len(e.outboxes)
			e.lock.Unlock()
		}
	}
}

// Flush writes what is not yet on disk.
func (e *Engine) Flush() error {
	e.lock.Lock()
	if e.judging.Load() && e.journal.cursor.Judged != e.journal.savedJudged {
		e.journal.setCursor()
	}
	saved := len(e.journal.unsaved) == 0
	e.lock.Unlock()
	if saved {
		return nil
	}
	return e.journal.save()
}

// change makes an edit that a user has asked for, and returns once it is on disk.
func (e *Engine) change(edit func() error) error {
	e.lock.Lock()
	err := edit()
	e.lock.Unlock()
	if err != nil {
		return err
	}
	if err := e.Flush(); err != nil {
		return fmt.Errorf("the change is in force, but not yet on disk: %w", err)
	}
	return nil
}

// Footprint estimates the bytes of heap that the rules and their watches take up.
func (e *Engine) Footprint() int64 {
	const watchFootprint = 512
	e.lock.Lock()
	defer e.lock.Unlock()
	return int64(len(e.rules))*expression.Footprint + int64(e.watches)*watchFootprint
}

// Status returns the present figures.
func (e *Engine) Status() Status {
	status := Status{Channels: e.Channels()}
	e.lock.Lock()
	defer e.lock.Unlock()
	status.Rules, status.Watches, status.Counts = len(e.rules), e.watches, e.counts
	for w := range e.firing() {
		if status.Firing++; w.spell.Alert.AcknowledgedAt.IsZero() {
			status.Unacknowledged++
		}
	}
	if e.journal.failure != nil {
		status.Error = e.journal.failure.Error()
	}
	return status
}
