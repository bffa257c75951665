package alert

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// The store's tables. Values are JSON.
const (
	rulesTable   = "alert-rules"   // by name
	watchesTable = "alert-watches" // by rule, device and resource
	historyTable = "alert-history" // by number, in order of resolving
	outboxTable  = "alert-outbox"  // by number
	journalTable = "alert-journal" // the number of the last change written
	cursorTable  = "alert-cursor"  // how far events have been judged
)

const (
	lastChangeKey = "last"
	cursorKey     = "cursor"
	// savePause lets a storm of changes share fsyncs.
	savePause = 100 * time.Millisecond
	// saveRetry is the pause after a write that failed.
	saveRetry = 2 * time.Second
)

type place struct{ table, key string }

type change struct {
	number uint64
	value  any // nil removes
}

// journal carries changes from memory, which is always ahead, to the store. They
// ride in the next commit, or else in a write of their own. While the
// store fails they wait here, and alerting goes on.
type journal struct {
	store *store.Store
	log   logger.LoggingClient
	// lock is the engine's, so that a write holds all of a step or none. It is
	// taken inside the store's writer lock, and so never held around a write.
	lock *sync.Mutex
	wake chan struct{}

	unsaved     map[place]change
	last, saved uint64
	progress    chan struct{} // closed when saved moves
	failure     error

	cursor cursor
	// savedJudged is the cursor's place as last written, and cursorSaved when that was.
	savedJudged uint64
	cursorSaved time.Time
	// isRepeatable is set while events are judged. A start after a crash
	// would make those changes again, so they are worth no write of their own.
	isRepeatable bool
}

// set records a value, which must not change afterwards.
func (j *journal) set(table, key string, value any) {
	j.last++
	j.unsaved[place{table, key}] = change{j.last, value}
	if !j.isRepeatable {
		pause.Wake(j.wake)
	}
}

// setCursor has the next write save the cursor as it is then, even if nothing else has changed.
func (j *journal) setCursor() {
	j.last++
	j.unsaved[place{cursorTable, cursorKey}] = change{j.last, &j.cursor}
}

func (j *journal) remove(table, key string) { j.set(table, key, nil) }

// writeIn adds what the store lacks to t. Only the store knows whether an earlier write has landed.
func (j *journal) writeIn(t *store.Tx) {
	if len(j.unsaved) == 0 {
		return
	}
	j.confirm(lastChange(t))
	if len(j.unsaved) == 0 {
		return
	}
	j.unsaved[place{cursorTable, cursorKey}] = change{j.last, &j.cursor}
	j.savedJudged, j.cursorSaved = j.cursor.Judged, time.Now()
	for at, c := range j.unsaved {
		if c.value == nil {
			t.Remove(at.table, at.key)
			continue
		}
		value, err := json.Marshal(c.value)
		if err != nil {
			j.log.Errorf("The record %q of %s is only in memory, since it cannot be written: %v", at.key, at.table, err)
			continue
		}
		t.Put(at.table, at.key, value)
	}
	t.Put(journalTable, lastChangeKey, fmt.Append(nil, j.last))
}

// lastChange gives 0 if its record is absent or cannot be read. Writing a change twice does no harm.
func lastChange(t *store.Tx) uint64 {
	value, _ := t.Get(journalTable, lastChangeKey)
	number, err := strconv.ParseUint(string(value), 10, 64)
	if err != nil {
		return 0
	}
	return number
}

func (j *journal) confirm(landed uint64) {
	if landed <= j.saved {
		return
	}
	// A new map, since one that has held a storm stays large, and slow to range over.
	left := map[place]change{}
	for at, c := range j.unsaved {
		if c.number > landed {
			left[at] = c
		}
	}
	close(j.progress)
	j.unsaved, j.saved, j.progress = left, landed, make(chan struct{})
}

// save returns once every change so far is on disk. It writes nothing if a commit has done so.
func (j *journal) save() error {
	var written uint64
	err := j.store.Update(func(t *store.Tx) error {
		j.lock.Lock()
		defer j.lock.Unlock()
		j.cursor.cutAt(t.LastSeq())
		written = j.last
		j.writeIn(t)
		return nil
	})
	j.lock.Lock()
	defer j.lock.Unlock()
	if err == nil {
		j.confirm(written)
	} else if j.failure == nil {
		j.log.Errorf("The state of alerts is only in memory until the store takes writes again: %v", err)
	}
	j.failure = err
	return err
}

func (j *journal) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-j.wake:
		}
		rest := savePause
		if j.save() != nil {
			rest = saveRetry
			pause.Wake(j.wake)
		}
		pause.For(ctx, rest)
	}
}

// await has a change written, and waits until it is on disk or ctx ends.
func (j *journal) await(ctx context.Context, number uint64) {
	for ctx.Err() == nil {
		j.lock.Lock()
		saved, progress := j.saved, j.progress
		j.lock.Unlock()
		if saved >= number {
			return
		}
		pause.Wake(j.wake)
		select {
		case <-progress:
		case <-ctx.Done():
		}
	}
}

// load visits a table's values in order of key. It passes over one that it cannot read, since alerts must not stop the start.
func load[T any](j *journal, view *store.View, table string, visit func(key string, value T)) error {
	return view.Scan(table, "", func(key string, text []byte) bool {
		var value T
		if err := json.Unmarshal(text, &value); err != nil {
			j.log.Errorf("The record %q of %s cannot be read: %v", key, table, err)
		} else {
			visit(key, value)
		}
		return true
	})
}

// numberKey sorts as the number does.
func numberKey(number uint64) string { return fmt.Sprintf("%016x", number) }
