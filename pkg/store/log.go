package store

import (
	"encoding/binary"
	"errors"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// logStates is the table that holds each log's state under the log's name.
const logStates = "logs"

const deadLetterLog = "deadletters"

// entryOverhead is what an entry costs beside its value.
const entryOverhead = 32

// Log is a durable list bounded in bytes: the oldest entries make way for new
// ones. Entries are numbered from 1, and no number is used twice.
type Log struct {
	store    *Store
	name     string
	maxBytes int64
}

// LogStats describes a Log. Evicted counts over its whole life.
type LogStats struct{ Entries, Bytes, Evicted int64 }

type logState struct {
	LogStats
	gone, last uint64 // no entry up to gone is left
}

// Log returns the log of that name, which is also its table's.
func (s *Store) Log(name string, maxBytes int64) *Log { return &Log{s, name, maxBytes} }

// DeadLetters returns the log of messages that could not be stored.
func (s *Store) DeadLetters() *Log { return s.Log(deadLetterLog, s.settings.DeadLetterSize) }

func entryKey(id uint64) string { return string(binary.BigEndian.AppendUint64(nil, id)) }

func entrySize(value []byte) int64 { return int64(len(value)) + entryOverhead }

func (l *Log) state(v *version) (*logState, error) {
	value, err := v.Get(logStates, l.name)
	if errors.Is(err, ErrNotFound) {
		return &logState{}, nil
	} else if err != nil {
		return &logState{}, err
	}
	r := record.NewReader(value)
	return &logState{LogStats{int64(r.Uint()), int64(r.Uint()), int64(r.Uint())}, r.Uint(), r.Uint()}, r.Err()
}

// change edits the log's state within t.
func (l *Log) change(t *Tx, edit func(*logState) error) (err error) {
	state := t.logs[l.name]
	if state == nil {
		if state, err = l.state(&t.version); err != nil {
			return err
		}
		if t.logs == nil {
			t.logs = map[string]*logState{}
		}
		t.logs[l.name] = state
	}
	before := *state
	if err := edit(state); err != nil || *state == before {
		return err
	}
	var value []byte
	for _, n := range [...]uint64{uint64(state.Entries), uint64(state.Bytes), uint64(state.Evicted), state.gone, state.last} {
		value = record.AppendCount(value, n)
	}
	t.Put(logStates, l.name, value)
	return nil
}

func (l *Log) scan(v *version, after uint64, visit func(id uint64, value []byte) bool) error {
	return v.Scan(l.name, entryKey(after)+"\x00", func(key string, value []byte) bool {
		return visit(binary.BigEndian.Uint64([]byte(key)), value)
	})
}

func (l *Log) remove(t *Tx, state *logState, id uint64, value []byte) {
	t.Remove(l.name, entryKey(id))
	state.Entries, state.Bytes = state.Entries-1, state.Bytes-entrySize(value)
}

// Append adds entries, synced. The newest is kept even if it is over the bound by itself.
func (l *Log) Append(values ...[]byte) error {
	return l.store.Update(func(t *Tx) error { return l.AppendIn(t, values...) })
}

// AppendIn is Append as part of a larger change, which must not also remove from this log.
func (l *Log) AppendIn(t *Tx, values ...[]byte) error {
	t.takesIn = t.takesIn || l.name == deadLetterLog && len(values) > 0
	return l.change(t, func(state *logState) error {
		for _, value := range values {
			state.Entries, state.Bytes = state.Entries+1, state.Bytes+entrySize(value)
		}
		isOver := func() bool { return state.Bytes > l.store.withinLimit(l.maxBytes, logsInQuota) && state.Entries > 1 }
		var err error
		if isOver() {
			err = l.scan(&t.version, state.gone, func(id uint64, value []byte) bool {
				l.remove(t, state, id, value)
				state.Evicted, state.gone = state.Evicted+1, id
				return isOver()
			})
		}
		// If the oldest entries cannot be read, the log outgrows its bound until a repair. Health shows the damage.
		canEvict := !IsUnreadable(err)
		if !canEvict {
			err = nil
		}
		for _, value := range values {
			state.last++
			if canEvict && isOver() {
				l.remove(t, state, state.last, value)
				state.Evicted++
			} else {
				t.Put(l.name, entryKey(state.last), value)
			}
		}
		return err
	})
}

// Scan visits the entries after one, oldest first, until visit returns false.
// The value is valid during the visit, which must not wait for anything slow.
func (l *Log) Scan(after uint64, visit func(id uint64, value []byte) bool) error {
	v, err := l.store.acquire(nil)
	if err != nil {
		return err
	}
	defer v.release()
	state, err := l.state(v)
	if err != nil {
		return err
	}
	return l.scan(v, max(after, state.gone), visit)
}

// Remove deletes entries. It passes over those that are gone.
func (l *Log) Remove(ids ...uint64) error {
	return l.store.Update(func(t *Tx) error {
		return l.change(t, func(state *logState) error {
			removed := map[uint64]bool{}
			for _, id := range ids {
				value, err := t.Get(l.name, entryKey(id))
				if errors.Is(err, ErrNotFound) || removed[id] {
					continue
				} else if err != nil {
					return err
				}
				l.remove(t, state, id, value)
				if removed[id] = true; id == state.gone+1 {
					state.gone = id
				}
			}
			return nil
		})
	})
}

// Clear deletes every entry and frees their space.
func (l *Log) Clear() error {
	err := l.store.Update(func(t *Tx) error {
		return l.change(t, func(state *logState) error {
			defer func() { state.gone = state.last }()
			return l.scan(&t.version, state.gone, func(id uint64, value []byte) bool {
				l.remove(t, state, id, value)
				return true
			})
		})
	})
	if err != nil {
		return err
	}
	return l.store.compact(prefixed(tableKey(l.name, "")...))
}

// Stats describes the log. It is zero while the store cannot be read.
func (l *Log) Stats() LogStats {
	v, err := l.store.acquire(nil)
	if err != nil {
		return LogStats{}
	}
	defer v.release()
	state, _ := l.state(v)
	return state.LogStats
}
