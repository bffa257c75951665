// Package retention removes old data, by age and by the size of the data
// folder, after archiving it and rolling it up if asked to.
package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// Retention's table in the store, and its keys.
const (
	table    = "retention"
	clockKey = "clock"
	draftKey = "draft"
	takenKey = "taken"
)

const (
	// leastPause is the least time between two steps while events arrive.
	leastPause = 20 * time.Millisecond
	// retryAfter follows a failure, and a purge that could not get the folder under the quota.
	retryAfter = 5 * time.Second
	// The clock is saved at doubling intervals after a start, so that a power cut costs at most half of a short run.
	firstSave, longestUnsaved = 15 * time.Second, 10 * time.Minute
)

// Followers read the store in commit order, and are owed every event.
type Followers interface {
	// Unsent returns the lowest sequence that is still needed. Nothing from there on expires by age.
	Unsent() uint64
	// Taken says that the size quota takes all events up to a sequence. It is said again after a start.
	Taken(through uint64)
}

// Keeper applies the settings to a store. Only one goroutine may call Run, Step or Close.
type Keeper struct {
	// Trace, if it is set before Run, makes rollups keep the course of their readings.
	Trace store.Tracer

	store     *store.Store
	log       logger.LoggingClient
	time      Time
	followers Followers

	settings atomic.Pointer[Settings]
	changed  chan struct{}

	// applied is the settings in force, with MaxSize cut to what the disk can hold.
	applied, appliedFrom *Settings
	clock                clock
	running              time.Duration // at the last tick
	// The next three are values of clock.uptime.
	savedAt, nextByAge, nextBySize time.Duration
	madeUp                         time.Duration // since savedAt
	archive                        archive
	mayHaveDraft                   bool
	// As last measured: the folder's bytes that are neither events nor rollups, and its bytes for each byte of a block.
	other     int64
	inflation float64
	// leftBehind is why a purge kept something that was due. stuck is about how many bytes of blocks that is.
	leftBehind error
	stuck      int64
	// history may be nil; see RemoveFirst.
	history func() (before int64, through uint64)

	mu     sync.Mutex
	status Status
}

// New reads the stored clock. followers may be nil.
func New(s *store.Store, settings Settings, followers Followers, now Time, log logger.LoggingClient) (*Keeper, error) {
	k := &Keeper{
		store: s, log: log, time: now, followers: followers, changed: make(chan struct{}, 1),
		archive: archive{store: s, dir: settings.ArchiveDir}, inflation: 1,
	}
	k.settings.Store(&settings)
	s.SetQuota(settings.MaxSize)
	if err := k.load(); err != nil {
		return nil, fmt.Errorf("read retention's state: %w", err)
	}
	if followers != nil && k.status.TakenThrough > 0 {
		followers.Taken(k.status.TakenThrough)
	}
	return k, nil
}

func (k *Keeper) load() error {
	view, err := k.store.Tables()
	if err != nil {
		return err
	}
	defer view.Close()
	wall, running := k.time()
	k.clock, k.running = clock{now: sinceEpoch(wall)}, running
	var parseErr error
	err = view.Scan(table, "", func(key string, value []byte) bool {
		switch key {
		case clockKey:
			k.clock, parseErr = readClock(value, view.LastSeq())
		case draftKey:
			k.mayHaveDraft = true
		case takenKey:
			k.status.TakenThrough, parseErr = TakenThrough(view)
		}
		return parseErr == nil
	})
	return errors.Join(err, parseErr)
}

// TakenThrough is the sequence up to which the size quota has taken events, or is taking them, as of a view.
func TakenThrough(view *store.View) (uint64, error) {
	value, err := view.Get(table, takenKey)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	r := record.NewReader(value)
	return min(r.Uint(), view.LastSeq()), r.Err()
}

// Update applies other settings, from the next step on.
func (k *Keeper) Update(settings Settings) {
	k.settings.Store(&settings)
	pause.Wake(k.changed)
}

// Run takes steps until ctx ends, and then closes k.
func (k *Keeper) Run(ctx context.Context) {
	for ctx.Err() == nil {
		committed := k.store.Committed()
		_ = k.Step(ctx) // it is in the log and the status
		if k.nextByAge <= k.clock.uptime {
			continue
		}
		select {
		case <-ctx.Done():
		case <-k.changed:
		case <-time.After(min(k.nextByAge-k.clock.uptime, time.Second)):
		case <-committed:
			time.Sleep(leastPause)
		}
	}
	if err := k.Close(); err != nil {
		k.log.Warnf("Retention finishes this at the next start: %v", err)
	}
}

// Close saves the clock and names the archive file that is being written.
func (k *Keeper) Close() error {
	k.tick()
	return errors.Join(k.sealArchive(), k.saveClock())
}

// Step does what is due. A long purge by age takes many steps, so that the quota is not kept waiting.
func (k *Keeper) Step(ctx context.Context) error {
	isFirst := k.applied == nil
	k.apply(k.settings.Load())
	if arrived := k.tick(); arrived && isFirst || k.isSaveDue(arrived) {
		_ = k.saveClock() // the store reports its own trouble, and an unsaved clock only keeps data longer
	}
	byAge := k.clock.uptime >= k.nextByAge
	bySize := k.applied.MaxSize > 0 && k.clock.uptime >= k.nextBySize && k.isOverfull()
	if !byAge && !bySize {
		return nil
	}
	if byAge {
		k.leftBehind = nil
	}
	err := k.purge(ctx, byAge, bySize)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		k.tick()
		k.nextBySize = k.clock.uptime + retryAfter
		k.nextByAge = k.clock.uptime + min(k.applied.Interval, 12*retryAfter)
	}
	err = cmp.Or(err, k.leftBehind)
	k.report(err)
	return err
}

// goOn keeps for the status an error that stops nothing else, and returns any other.
func (k *Keeper) goOn(err error) error {
	if !errors.Is(err, store.ErrLeftBehind) {
		return err
	}
	k.leftBehind = err
	return nil
}

func (k *Keeper) apply(settings *Settings) {
	if settings == k.appliedFrom {
		return
	}
	applied := *settings
	applied.MaxSize = k.store.SetQuota(settings.MaxSize)
	if applied.MaxSize < settings.MaxSize {
		k.log.Warnf("The disk cannot hold a MaxSize of %s, so the data folder is kept to %s",
			humanize.IBytes(uint64(settings.MaxSize)), humanize.IBytes(uint64(applied.MaxSize)))
	}
	k.applied, k.appliedFrom, k.nextByAge, k.nextBySize = &applied, settings, 0, 0
}

func (k *Keeper) purge(ctx context.Context, byAge, bySize bool) (err error) {
	if k.applied.MaxSize > 0 {
		defer k.store.Brake(k.applied.trigger())() // also while a purge by age keeps the quota waiting
	}
	// A draft that is on record but not open is from a crash or a failure.
	if k.archive.file == nil || k.archive.dir != k.applied.ArchiveDir {
		k.archive.dir = k.applied.ArchiveDir
		if err := k.sealArchive(); err != nil && k.applied.ArchiveDir != "" {
			return err
		}
	}
	if byAge {
		err = k.purgeByAge(ctx)
	}
	if bySize && err == nil {
		err = k.purgeBySize(ctx)
	}
	if goesOn := k.nextByAge <= k.clock.uptime; err != nil || !goesOn || k.archive.landed.size >= fullArchive {
		err = errors.Join(err, k.sealArchive())
	}
	return err
}

// tick moves the clock on, and reports whether events have arrived.
func (k *Keeper) tick() bool {
	lastSeq := k.store.LastSeq() // before the time, which must not precede an arrival
	wall, running := k.time()
	k.madeUp += k.clock.tick(wall, running-k.running)
	k.running = running
	k.note(func(s *Status) { s.ClockBehindSeconds = k.clock.owed.Seconds() })
	return k.clock.note(lastSeq)
}

// isSaveDue lets an idle service write only while it makes up for a power-off that matters to an age.
func (k *Keeper) isSaveDue(arrived bool) bool {
	catchingUp := k.madeUp > 0 && k.madeUp+k.clock.owed >= time.Minute && k.applied.hasAges()
	return (arrived || catchingUp) && k.clock.uptime-k.savedAt >= min(max(k.savedAt, firstSave), longestUnsaved)
}

func (k *Keeper) saveClock() error {
	if k.savedAt, k.madeUp = k.clock.uptime, 0; len(k.clock.arrivals) == 0 {
		return nil
	}
	return k.store.Update(func(t *store.Tx) error { t.Put(table, clockKey, k.clock.encode()); return nil })
}

func (k *Keeper) sealArchive() error {
	if !k.mayHaveDraft {
		return nil
	}
	size, err := k.archive.seal()
	if stranded, ok := errors.AsType[strandedDraftError](err); ok {
		k.log.Error(stranded.Error())
		k.note(func(s *Status) { s.UnfinishedArchive = stranded.path })
		err = nil
	}
	if k.mayHaveDraft = err != nil; size > 0 {
		k.note(func(s *Status) { s.ArchiveFiles, s.ArchiveBytes = s.ArchiveFiles+1, s.ArchiveBytes+size })
	}
	return err
}

// expire removes readings in the way that the settings ask for, and counts them.
func (k *Keeper) expire(ctx context.Context, x store.Expiry, count func(*Status) *Removed) error {
	if x.Rollups = k.applied.Rollups.Enabled; k.applied.ArchiveDir != "" {
		x.Archive, k.mayHaveDraft = &k.archive, true
	}
	x.Trace = k.Trace
	landed := x.Removed
	x.Removed = func(e store.Expired) {
		k.archive.noteLanded()
		k.note(func(s *Status) {
			r := count(s)
			r.Events, r.Readings, r.Bytes = r.Events+e.Events, r.Readings+e.Readings, r.Bytes+max(e.Bytes, 0)
			s.LastRemoval, _ = k.time()
		})
		if landed != nil {
			landed(e)
		}
	}
	return k.goOn(k.store.Expire(ctx, x))
}

func (k *Keeper) expireRollups(ctx context.Context, tier rollup.Tier, cutoff store.Cutoff) error {
	if cutoff.Seq == 0 {
		return nil
	}
	buckets, err := k.store.ExpireRollups(ctx, tier, cutoff)
	k.note(func(s *Status) {
		if tier == rollup.Minutes {
			s.MinutesMerged += buckets
		} else {
			s.HoursRemoved += buckets
		}
	})
	return k.goOn(err)
}

// lastSent is the highest sequence that no follower needs.
func (k *Keeper) lastSent() uint64 {
	if k.followers == nil {
		return math.MaxUint64
	}
	return max(k.followers.Unsent(), 1) - 1
}
