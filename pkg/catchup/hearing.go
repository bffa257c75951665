package catchup

import (
	"encoding/binary"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// What changes slowly is added to a commit at most this often.
const rhythmInterval, clocksInterval = 5 * time.Second, time.Minute

// hearing is what the journal learns from the messages that arrive.
type hearing struct {
	// heard is when the last message arrived that is being written. A crash loses nothing from before recorded.
	heard, recorded int64
	// lastArrival is when the present silence began, or 0 if we may have missed the messages that ended it.
	lastArrival   int64
	latestOrigin  int64
	awaitsWitness bool
	// backlogsChanged says that some stretch has backlogChanged set.
	backlogsChanged bool

	rhythm                   rhythm
	clocks                   clocks
	clocksChanged            bool
	rhythmSaved, clocksSaved time.Time
}

// Hear learns from a batch of the pipeline.
func (j *Journal) Hear(items []*pipeline.Item) {
	j.lock.Lock()
	defer j.lock.Unlock()
	for _, item := range items {
		if item.Heard == 0 {
			continue
		}
		j.heard = item.Heard
		j.noteSilenceUntil(item.Heard)
		j.lastArrival = max(j.lastArrival, item.Heard)
		// A message that is rejected or echoed may lack a device or an origin.
		if item.Event == nil || item.Event.Device == "" || item.Event.Origin == 0 {
			continue
		}
		j.latestOrigin = item.Event.Origin
		// The age of a backlog says nothing of its devices' clocks.
		if !j.noteBacklog(item) && j.clocks.learn(item.Event, item.Heard) {
			j.clocksChanged = true
		}
		if j.awaitsWitness {
			j.noteWitness(item)
		}
	}
	j.publishBacklogs()
}

func (h *hearing) noteSilenceUntil(end int64) {
	if h.lastArrival != 0 && end > h.lastArrival {
		h.rhythm.add(end - h.lastArrival)
	}
}

// noteWitness passes over a broker's backlog, which core-data may have stored long before the stretch ended.
func (j *Journal) noteWitness(item *pipeline.Item) {
	j.awaitsWitness = false
	for _, s := range j.stretches {
		if s.Open || s.Settled || s.Witness != 0 {
			continue
		}
		if item.Heard >= s.End && (item.Event.Origin >= s.End || item.Heard >= s.End+slack) {
			s.Witness = item.Event.Origin
		} else {
			j.awaitsWitness = true
		}
	}
}

// Record adds to a commit how far we have heard. It leaves that as it is while a stretch has yet to reach the disk,
// so that after a crash the stretch of the crash covers it.
func (j *Journal) Record(tx *store.Tx) {
	j.lock.Lock()
	defer j.lock.Unlock()
	if j.heard == j.recorded || len(j.unsaved) > 0 || j.shedding() != nil {
		return
	}
	j.recorded = j.heard
	putTime(tx, heardKey, j.heard)
	if time.Since(j.rhythmSaved) >= rhythmInterval {
		j.putRhythm(tx)
	}
	if time.Since(j.clocksSaved) >= clocksInterval {
		j.putClocks(tx)
	}
}

func putTime(tx *store.Tx, key string, at int64) { tx.Put(table, key, binary.AppendVarint(nil, at)) }

func (h *hearing) putRhythm(tx *store.Tx) {
	h.rhythmSaved = time.Now()
	putJSON(tx, rhythmKey, h.rhythm)
}

func (h *hearing) putClocks(tx *store.Tx) {
	if h.clocksChanged {
		h.clocksSaved, h.clocksChanged = time.Now(), false
		putJSON(tx, clocksKey, h.clocks)
	}
}
