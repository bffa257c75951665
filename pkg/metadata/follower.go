// Package metadata follows EdgeX's core-metadata, and tells a meaning.Catalog what it says about
// devices. It lists everything from time to time, takes changes from the system events on the bus,
// and keeps a copy in the store for when core-metadata is away.
package metadata

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// tick is how often we see whether a sync is due, and save what has changed.
	tick = time.Second
	// longestRetry is the longest wait for a sync that is needed.
	longestRetry = 30 * time.Second
	// restFactor keeps core-metadata from spending more than a fifth of its time on our lists.
	restFactor = 4
)

// Settings say whether to follow core-metadata, and where it is.
type Settings struct {
	// Enabled false also leaves the stored copy unused.
	Enabled bool
	// URL is empty if the registry is to be asked.
	URL string
	// Interval is the time between full lists, which make up for system events that were lost.
	Interval time.Duration
}

// Validate names the first setting that is wrong.
func (s Settings) Validate() error {
	if s.Interval < time.Second {
		return errors.New("Interval must be at least 1s")
	}
	return client.ValidatePeerURL(s.URL, "http://edgex-core-metadata:59881")
}

// Follower keeps a catalog up to date. Its methods are safe for concurrent use.
type Follower struct {
	peer     *client.Peer
	interval func() time.Duration
	log      logger.LoggingClient
	now      func() time.Time

	events     chan systemEvent
	syncWanted atomic.Bool

	// These belong to Run.
	inventory *inventory
	// missing holds the devices that the last complete list lacked, and when that list was made.
	missing map[string]int64
	// horizon is the time of the latest sync or system event. An event from before it may be out of date.
	horizon   int64
	nextSync  time.Time
	restUntil time.Time
	retry     *backoff.ExponentialBackOff

	lock   sync.Mutex
	status Status
}

// New fills the catalog from the copy in the store. It does not call core-metadata.
func New(
	peer *client.Peer, interval func() time.Duration,
	s *store.Store, catalog *meaning.Catalog, log logger.LoggingClient,
) *Follower {
	f := &Follower{
		peer:      peer,
		interval:  interval,
		log:       log,
		now:       time.Now,
		events:    make(chan systemEvent, maxWaitingEvents),
		inventory: newInventory(s, catalog),
		retry:     backoff.NewExponentialBackOff(),
	}
	f.retry.InitialInterval = tick
	f.retry.MaxInterval = longestRetry
	f.retry.RandomizationFactor = 0
	if err := f.inventory.load(); err != nil {
		log.Warnf("Some of the stored copy of core-metadata cannot be read, and will be fetched again: %v", err)
	}
	f.count()
	return f
}

// HasSource reports whether a setting or a registry can lead to core-metadata. If not, Run is of no use.
func (f *Follower) HasSource() bool { return f.peer.Configured() != "" || f.peer.Find != nil }

// Resync asks for a full list soon.
func (f *Follower) Resync() { f.syncWanted.Store(true) }

// Run follows core-metadata until ctx ends. busState tells of the connection that feeds Receive.
func (f *Follower) Run(ctx context.Context, busState func() bus.State) {
	f.update(func(s *Status) { s.Following = true })
	defer f.save()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	outagesMadeUp := int64(-1) // the time before the first connection is one too
	for ctx.Err() == nil {
		state := busState()
		f.noteBus(state)
		if state.Connected && state.OutageCount != outagesMadeUp {
			outagesMadeUp = state.OutageCount
			f.Resync()
		}
		f.syncIfDue(ctx)
		f.save()
		f.applyEventsUntil(ctx, ticker.C)
	}
}

func (f *Follower) applyEventsUntil(ctx context.Context, tick <-chan time.Time) {
	for {
		select {
		case e := <-f.events:
			f.apply(e)
		case <-tick:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (f *Follower) syncIfDue(ctx context.Context) {
	began := f.now()
	if began.Before(f.restUntil) || began.Before(f.nextSync) && !f.syncWanted.Load() {
		return
	}
	f.syncWanted.Store(false)
	err := f.sync(ctx)
	if ctx.Err() != nil {
		return
	}
	f.noteSync(err)
	f.inventory.tidy(began.UnixNano())

	ended := f.now()
	wait := f.interval()
	if err == nil {
		f.retry.Reset()
	} else {
		wait = min(wait, f.retry.NextBackOff())
	}
	f.nextSync = ended.Add(wait)
	f.restUntil = ended.Add(min(restFactor*ended.Sub(began), longestRetry))
}

// save leaves what it could not write for the next time. The catalog has it already.
func (f *Follower) save() {
	if !f.inventory.hasUnsaved() {
		return
	}
	f.count()
	f.noteSave(f.inventory.save())
}
