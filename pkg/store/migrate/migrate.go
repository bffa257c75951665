// Package migrate turns a database of storage format 1 into format 2, in place. No other package knows format 1.
//
// Format 1 kept recent events as small blocks under `t`, its stream records under `s` and its counters under `m`.
// Each step of the migration is one synced batch that takes old records away as it adds new ones, or
// that moves a cursor. So it goes on from wherever a power cut has stopped it. The old counters go last.
package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/kv"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// The prefixes that only format 1 has.
const (
	oldCounters = 'm'
	oldStream   = 's'
	oldTail     = 't'
)

const (
	reportEvery = 5 * time.Second
	// stepsBeforeFreeing is how many batches are written before LevelDB is made to free what they replace.
	stepsBeforeFreeing = 4
)

// Options tune a migration.
type Options struct {
	// StepBytes is about the size of a batch. The migration needs free space for a dozen of them, and for LevelDB's compactions.
	StepBytes int
	// Progress gets a line at the start, every few seconds, and at the end.
	Progress func(format string, args ...any)
	// Lose is for a repair. Unless it is nil, records that do not parse are dropped,
	// and it is told of each small block among them. Otherwise they fail the migration.
	Lose func(*block.Header)
}

// IsNeeded reports whether the database has records of format 1.
func IsNeeded(db *kv.DB) (needed bool, err error) {
	m := migration{db: db}
	for _, prefix := range []byte{oldCounters, oldStream, oldTail, layout.Migration} {
		err := m.scan(prefixed(prefix), false, func(_, _ []byte) error {
			needed = true
			return kv.ErrEnough
		})
		if needed || err != nil {
			return needed, err
		}
	}
	return false, nil
}

// Run migrates the database, to which nothing else may write meanwhile.
func Run(db *kv.DB, options Options) error {
	m := &migration{Options: options, db: db, reported: time.Now()}
	m.Progress("Migrating the store to storage format 2. It is safe to stop, and goes on at the next start")
	stages := []func() error{
		m.readCounters, m.moveTail, m.moveStreams, m.summariseBlocks, m.convertRollups, m.measureRollups, m.finish,
	}
	for _, stage := range stages {
		if err := stage(); err != nil {
			return fmt.Errorf("migrate the store to format 2: %w", kv.Classify(err))
		}
	}
	m.Progress("The store has been migrated")
	return nil
}

type migration struct {
	Options
	db       *kv.DB
	batch    leveldb.Batch
	counters layout.Counters
	reported time.Time
	// unfreed covers the keys that the last steps have replaced.
	unfreed      util.Range
	unfreedSteps int
}

func prefixed(prefix ...byte) *util.Range { return util.BytesPrefix(prefix) }

func keyAfter(key []byte) []byte { return append(bytes.Clone(key), 0) }

func (m *migration) read(look func(kv.Snapshot) error) error {
	state, err := m.db.GetSnapshot()
	if err != nil {
		return err
	}
	defer state.Release()
	return look(kv.Snapshot{DB: m.db, State: state, Uncached: true})
}

func (m *migration) scan(keys *util.Range, descending bool, visit func(key, value []byte) error) error {
	return m.read(func(s kv.Snapshot) error { return s.Scan(keys, descending, visit) })
}

func (m *migration) get(key []byte) (value []byte, err error) {
	err = m.read(func(s kv.Snapshot) error {
		value, err = s.Get(key)
		return err
	})
	return value, err
}

// unreadable fails the migration for a record that does not parse, unless this is a repair.
func (m *migration) unreadable(key []byte, cause error) error {
	if m.Lose != nil {
		return nil
	}
	return fmt.Errorf("%w: record %x: %w", ldb.ErrDamaged, key, cause)
}

func (m *migration) report(what string, done, all int64) {
	if time.Since(m.reported) >= reportEvery {
		m.reported = time.Now()
		m.Progress("Migrating the store: %d%% of %s", min(100*done/max(all, 1), 100), what)
	}
}

func (m *migration) isStepFull() bool { return len(m.batch.Dump()) >= m.StepBytes }

// replaced notes a key whose old value the batch makes garbage of.
func (m *migration) replaced(key []byte) {
	if m.unfreed.Start == nil || bytes.Compare(key, m.unfreed.Start) < 0 {
		m.unfreed.Start = bytes.Clone(key)
	}
	if bytes.Compare(key, m.unfreed.Limit) >= 0 {
		m.unfreed.Limit = keyAfter(key)
	}
}

// endStep writes the batch. No scan may be under way, as that would keep the garbage alive.
func (m *migration) endStep() error {
	if m.batch.Len() == 0 {
		return nil
	}
	defer m.batch.Reset()
	if err := m.db.Write(&m.batch, &opt.WriteOptions{Sync: true}); err != nil {
		return err
	}
	m.unfreedSteps++
	if m.unfreedSteps < stepsBeforeFreeing {
		return nil
	}
	return m.free()
}

func (m *migration) free() error {
	keys := m.unfreed
	m.unfreed, m.unfreedSteps = util.Range{}, 0
	if keys.Start == nil {
		return nil
	}
	return m.db.CompactRange(keys)
}

func (m *migration) endStage() error {
	if err := m.endStep(); err != nil {
		return err
	}
	return m.free()
}

// inSteps converts the records in keys, a batch at a time. After each batch, it calls ended with the last key.
func (m *migration) inSteps(keys util.Range, convert func(key, value []byte) (effort int, err error), ended func(last []byte)) error {
	const mostEffort = 32 << 20
	for {
		var last []byte
		var effort int
		err := m.scan(&keys, false, func(key, value []byte) error {
			spent, err := convert(key, bytes.Clone(value))
			last, effort = append(last[:0], key...), effort+spent
			if err == nil && (m.isStepFull() || effort >= mostEffort) {
				return kv.ErrEnough
			}
			return err
		})
		if err != nil {
			return err
		}
		if last == nil {
			return m.endStage()
		}
		ended(last)
		if err := m.endStep(); err != nil {
			return err
		}
		keys.Start = keyAfter(last)
	}
}

// readCounters reads the old counters, and finds where the log that an earlier try has begun ends.
func (m *migration) readCounters() error {
	c := &m.counters
	*c = layout.NewCounters()
	value, err := m.get([]byte{oldCounters})
	if errors.Is(err, kv.ErrNotFound) {
		value, err = nil, nil
	}
	if err != nil {
		return err
	}
	r := record.NewReader(value)
	c.LastSeq, c.NextBlock, c.FoldedSeq = r.Uint(), max(r.Uint(), 1), r.Uint()
	r.Uint() // how much the tail has changed
	c.RollupBytes, c.RollupGarbage = int64(r.Uint()), int64(r.Uint())
	if r.Err() != nil {
		if err := m.unreadable([]byte{oldCounters}, r.Err()); err != nil {
			return err
		}
	}
	return m.scan(prefixed(layout.Log), false, func(key, _ []byte) error {
		c.LogEnd = layout.LogPageIn(key) + 1
		return kv.ErrEnough
	})
}

func (m *migration) finish() error {
	m.batch.Put([]byte{layout.Counter}, m.counters.Encode())
	m.batch.Delete([]byte{oldCounters})
	m.batch.Delete([]byte{layout.Migration})
	return m.endStep()
}
