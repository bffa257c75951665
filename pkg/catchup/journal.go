package catchup

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/prometheus/procfs"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// Past mostStretches, the two that lie closest become one.
	mostStretches = 1024
	// mostFilled are kept for the status.
	mostFilled = 16
	// journalTick is how soon a failed write is tried again, and the end of shedding is noticed.
	journalTick = time.Second
)

// WritePath is the parts that the journal follows and the fetcher feeds.
type WritePath struct {
	Store    *store.Store
	Pipeline *pipeline.Pipeline
	Queue    *ingest.Queue
}

// Journal is the record of the times in which we were not listening. It writes when one begins or ends, and
// otherwise only adds to commits. It is the pipeline's Listener and the bus's Watcher, and is safe for concurrent use.
type Journal struct {
	path    WritePath
	catalog *meaning.Catalog
	log     logger.LoggingClient
	// toSave wakes Run, and toFetch the fetcher.
	toSave, toFetch chan struct{}
	saving          sync.Mutex

	// lock is taken under the locks of the bus, the queue and the store, so none of them may be called under it.
	lock      sync.Mutex
	stretches []*stretch // oldest first
	lastID    uint64
	// unsaved holds the stretches that have changed or gone, each with the number of its last change.
	unsaved map[uint64]uint64
	changes uint64
	// since is the time from which the store has noted deletes and expiry, if it is older than that.
	since int64
	// history is the part of the store that holds core-data's history.
	history history
	hearing
	// muted says that we have stopped listening for good, or never meant to.
	muted bool
}

// Open reads the journal, puts the time since the last run on record, and follows the write path from now on.
// If nothing is expected of the bus or of core-data, that time is no outage.
func Open(path WritePath, catalog *meaning.Catalog, expectsEvents bool, log logger.LoggingClient) (*Journal, error) {
	j := &Journal{
		path: path, catalog: catalog, log: log,
		toSave: make(chan struct{}, 1), toFetch: make(chan struct{}, 1),
		unsaved: map[uint64]uint64{}, hearing: hearing{clocks: clocks{}},
	}
	found, err := j.load()
	if err != nil {
		return nil, err
	}
	if !found {
		err = j.begin()
	}
	if err != nil {
		return nil, err
	}
	if expectsEvents {
		j.noteDowntime()
	}
	j.muted = !expectsEvents
	j.publish()
	path.Pipeline.SetListener(j)
	path.Queue.OnShed(j.shed)
	j.saveOrLog()
	return j, nil
}

// begin starts the journal of a store that has none.
func (j *Journal) begin() error {
	view, err := j.path.Store.View(nil)
	if err != nil {
		return err
	}
	defer view.Close()
	if view.LastSeq() == 0 {
		j.heard = now()
		history := j.add(FirstStart, 0)
		history.Open, history.End = false, j.heard
		j.add(FirstStart, j.heard)
		return nil
	}
	// An earlier release kept no record of what it deleted or dropped, so nothing from its time is fetched.
	for _, stream := range view.Streams {
		j.heard = max(j.heard, stream.LastReceived)
	}
	if j.heard == 0 {
		j.heard = now()
	}
	j.since = j.heard
	j.changed(&stretch{}) // so that the next save writes
	return nil
}

// noteDowntime opens the stretch that lasts until the bus is connected, unless the last run has left it open.
func (j *Journal) noteDowntime() {
	j.endShedding()
	s := j.unconnected()
	if s == nil {
		s = j.add(Crash, j.heard)
		s.inherited = true
	}
	// What had arrived and was not committed is lost too.
	s.Start = min(s.Start, j.heard)
	s.Shared = s.Shared || bootTime() > s.Start
	j.changed(s)
}

// bootTime is 0 where the system does not tell it.
func bootTime() int64 {
	system, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, err := system.Stat()
	if err != nil {
		return 0
	}
	return int64(stat.BootTime) * int64(time.Second)
}

// Connected ends the stretch in which we were not connected. With no bus, call it at the start.
func (j *Journal) Connected() {
	j.lock.Lock()
	defer j.lock.Unlock()
	s := j.unconnected()
	if s == nil {
		return
	}
	s.close()
	j.awaitsWitness = true
	j.changed(s)
}

// Disconnected begins a stretch.
func (j *Journal) Disconnected(since time.Time) {
	j.lock.Lock()
	defer j.lock.Unlock()
	j.disconnect(BusDown, since.UnixNano())
}

func (j *Journal) disconnect(cause Cause, since int64) {
	if j.unconnected() != nil || j.muted {
		return
	}
	j.noteSilenceUntil(since)
	j.lastArrival = 0
	s := j.add(cause, since)
	s.Shared = cause == BusDown
	j.changed(s)
}

// shed begins a stretch, or makes it longer. Its end is saved once the store takes writes again.
func (j *Journal) shed(arrived time.Time) {
	j.lock.Lock()
	defer j.lock.Unlock()
	at := arrived.UnixNano()
	s := j.shedding()
	if s == nil {
		s = j.add(Shed, at)
	}
	s.Start, s.End = min(s.Start, at), max(s.End, at)
	j.lastArrival = 0
}

func (j *Journal) endShedding() {
	s := j.shedding()
	if s != nil {
		s.close()
		j.awaitsWitness = true
		j.changed(s)
	}
}

func (j *Journal) unconnected() *stretch {
	return j.find(func(s *stretch) bool { return s.Open && s.Cause != Shed })
}

func (j *Journal) shedding() *stretch {
	return j.find(func(s *stretch) bool { return s.Open && s.Cause == Shed })
}

func (j *Journal) find(wanted func(*stretch) bool) *stretch {
	for _, s := range slices.Backward(j.stretches) {
		if wanted(s) {
			return s
		}
	}
	return nil
}

// add opens a stretch.
func (j *Journal) add(cause Cause, start int64) *stretch {
	j.prune()
	j.lastID++
	s := &stretch{ID: j.lastID, Cause: cause, Start: start, End: start, Open: true, began: time.Now()}
	j.stretches = append(j.stretches, s)
	j.changed(s)
	return s
}

// prune makes room for one more stretch.
func (j *Journal) prune() {
	filled := 0
	for _, s := range slices.Backward(slices.Clone(j.stretches)) {
		if !s.isFilledByBus() && (!s.Settled || !s.isFilled()) {
			continue
		}
		filled++
		if filled >= mostFilled || len(j.stretches) >= mostStretches {
			j.remove(s)
		}
	}
	if len(j.stretches) < mostStretches {
		return
	}
	var first, second *stretch
	for i, b := range j.stretches[1:] {
		a := j.stretches[i]
		if a.Cause == FirstStart || a.Open || b.Open {
			continue
		}
		if first == nil || b.Start-a.End < second.Start-first.End {
			first, second = a, b
		}
	}
	span := first.span().Union(second.span())
	// We were listening in between, so events from there have met the rules.
	*first = stretch{ID: first.ID, Cause: first.Cause, Start: span.Start, End: span.End, Judged: span.End, Shared: true}
	j.changed(first)
	j.remove(second)
}

func (j *Journal) remove(s *stretch) {
	j.stretches = slices.DeleteFunc(j.stretches, func(other *stretch) bool { return other == s })
	j.changed(s)
}

func (j *Journal) changed(s *stretch) {
	j.changes++
	j.unsaved[s.ID] = j.changes
	j.publish()
	pause.Wake(j.toSave)
	pause.Wake(j.toFetch)
}

// publish tells queries of the times that are not filled.
func (j *Journal) publish() { j.catalog.SetOutages(j.outages()) }

func (j *Journal) outages() []event.Span {
	var spans []event.Span
	for _, s := range j.stretches {
		spans = append(spans, s.unfilled()...)
	}
	return union(spans)
}

// update changes a stretch of which the fetcher has a copy, unless it has been joined to another meanwhile.
func (j *Journal) update(copied *stretch, change func(*stretch)) {
	j.lock.Lock()
	defer j.lock.Unlock()
	change(copied)
	s := j.find(func(s *stretch) bool { return s.ID == copied.ID && s.span() == copied.span() })
	if s == nil {
		return
	}
	before := *s
	change(s)
	before.due = s.due
	if *s != before {
		j.changed(s)
	}
}

// knowledge is a copy of what the journal has learned from the bus.
type knowledge struct {
	clocks       clocks
	rhythm       rhythm
	latestOrigin int64
	since        int64
}

func (j *Journal) knowledge() knowledge {
	j.lock.Lock()
	defer j.lock.Unlock()
	return knowledge{maps.Clone(j.clocks), j.rhythm, j.latestOrigin, j.since}
}

// Run saves each change until ctx ends, which it takes for the end of our listening.
func (j *Journal) Run(ctx context.Context) {
	for pause.OrUntil(ctx, journalTick, j.toSave) {
		takesWrites := j.path.Queue.Health() == nil
		j.lock.Lock()
		if takesWrites {
			j.endShedding()
		}
		j.lock.Unlock()
		j.saveOrLog()
	}
	j.lock.Lock()
	defer j.lock.Unlock()
	j.disconnect(Stop, now())
	j.muted = true
}

// Close saves the stop. Call it after the queue's Close, and before the store's.
func (j *Journal) Close() {
	j.lock.Lock()
	j.endShedding()
	s := j.unconnected()
	if s != nil {
		j.changed(s)
	}
	j.lock.Unlock()
	j.saveOrLog()
}
