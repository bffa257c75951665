package catchup

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/store"
)

// The journal's table in the store, and its keys.
const (
	table         = "catchup"
	heardKey      = "heard"
	sinceKey      = "since"
	rhythmKey     = "rhythm"
	clocksKey     = "clocks"
	historyKey    = "history"
	stretchPrefix = "stretch/"
)

func stretchKey(id uint64) string { return fmt.Sprintf("%s%016x", stretchPrefix, id) }

func putJSON(tx *store.Tx, key string, value any) {
	text, _ := json.Marshal(value) // plain structs never fail
	tx.Put(table, key, text)
}

// load reports whether the store has a journal. A record that cannot be read does not keep the service from starting.
func (j *Journal) load() (found bool, err error) {
	view, err := j.path.Store.Tables()
	if err != nil {
		return false, err
	}
	defer view.Close()
	err = view.Scan(table, "", func(key string, value []byte) bool {
		found = found || key == heardKey
		if err := j.loadRecord(key, value); err != nil {
			j.log.Warnf("The record %q of the times in which we were not listening is left out: %v", key, err)
		}
		return true
	})
	if err != nil {
		return false, fmt.Errorf("read the times in which we were not listening: %w", err)
	}
	j.recorded, j.awaitsWitness = j.heard, true
	return found, nil
}

func (j *Journal) loadRecord(key string, value []byte) error {
	switch key {
	case heardKey:
		j.heard, _ = binary.Varint(value)
	case sinceKey:
		j.since, _ = binary.Varint(value)
	case rhythmKey:
		return json.Unmarshal(value, &j.rhythm)
	case historyKey:
		return json.Unmarshal(value, &j.history)
	case clocksKey:
		return json.Unmarshal(value, &j.clocks)
	default:
		id, err := strconv.ParseUint(strings.TrimPrefix(key, stretchPrefix), 16, 64)
		if err != nil {
			return err
		}
		s := &stretch{ID: id, began: time.Now(), inherited: true}
		if err := json.Unmarshal(value, s); err != nil {
			return err
		}
		j.stretches, j.lastID = append(j.stretches, s), id
	}
	return nil
}

// saveOrLog leaves the reporting to the store, and the next try to Run.
func (j *Journal) saveOrLog() {
	if err := j.save(); err != nil {
		j.log.Debugf("The times in which we were not listening are not yet saved: %v", err)
	}
}

// save writes the stretches that have changed, if any have.
func (j *Journal) save() error {
	j.saving.Lock()
	defer j.saving.Unlock()
	j.lock.Lock()
	idle := len(j.unsaved) == 0
	j.lock.Unlock()
	if idle {
		return nil
	}
	settled := now()
	settled -= int64(j.path.Queue.Status().OldestPendingSeconds * float64(time.Second))
	if err := j.path.Pipeline.SaveDiscards(); err != nil {
		return err
	}
	var saved map[uint64]uint64
	err := j.path.Store.Update(func(tx *store.Tx) error {
		j.lock.Lock()
		defer j.lock.Unlock()
		saved = maps.Clone(j.unsaved)
		j.putAll(tx, settled)
		return nil
	})
	j.lock.Lock()
	defer j.lock.Unlock()
	if err != nil {
		j.clocksChanged = true
		return err
	}
	maps.DeleteFunc(j.unsaved, func(id, change uint64) bool { return saved[id] == change })
	return nil
}

// putAll takes the time before which all that has arrived is settled.
func (j *Journal) putAll(tx *store.Tx, settled int64) {
	for id := range j.unsaved {
		s := j.find(func(s *stretch) bool { return s.ID == id })
		if s == nil {
			tx.Remove(table, stretchKey(id))
		} else {
			putJSON(tx, stretchKey(id), s)
		}
	}
	// Up to the end of the last stretch, each moment is either heard or on record.
	heard := j.heard
	last := j.find(func(s *stretch) bool { return s.Cause != Shed })
	if last != nil {
		heard = max(heard, last.Start, last.End)
	}
	shedding := j.shedding()
	if shedding != nil {
		settled = min(settled, shedding.Start)
	}
	putTime(tx, heardKey, min(heard, settled))
	putTime(tx, sinceKey, j.since)
	putJSON(tx, historyKey, j.history)
	j.putRhythm(tx)
	j.putClocks(tx)
}
