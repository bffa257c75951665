// Package kv opens LevelDB with the store's options, and reads it through snapshots.
// It adds what LevelDB lacks: damage is refused before any file is changed, and a
// database can be closed under its readers.
package kv

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/syndtr/goleveldb/leveldb"
	dberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// DB is one opening of LevelDB.
type DB struct {
	*leveldb.DB
	// OnDamage hears of the damage that reads meet. Set it before the first read.
	OnDamage func(error)

	// inUse is shared by the reads under way, and taken for good by Shut.
	inUse      sync.RWMutex
	shutReason atomic.Pointer[error]
}

// Open refuses damaged files before it changes any.
func Open(files storage.Storage, options *opt.Options) (*DB, error) {
	in, err := ldb.Inspect(files)
	if err != nil {
		return nil, err
	}
	if len(in.Problems) > 0 {
		return nil, in.Problems[0]
	}
	if in.IsUnborn() {
		if options.ReadOnly {
			return nil, errors.New("the store has never been started")
		}
		if err := in.RemoveFiles(); err != nil {
			return nil, err
		}
	}
	db, err := leveldb.Open(in.Guarded(), options)
	if err != nil {
		return nil, Classify(err)
	}
	return &DB{DB: db, OnDamage: func(error) {}}, nil
}

// Shut waits for the reads under way, and closes the database. Later reads get reason as their error.
func (d *DB) Shut(reason error) error {
	if d.shutReason.Swap(&reason) == nil {
		d.inUse.Lock()
	}
	return d.Close()
}

// Err returns the reason given to Shut, or nil while the database is open.
func (d *DB) Err() error {
	if reason := d.shutReason.Load(); reason != nil {
		return *reason
	}
	return nil
}

// beginRead keeps the database open until endRead. It never waits, so reads may nest.
func (d *DB) beginRead() error {
	if !d.inUse.TryRLock() {
		return d.Err()
	}
	return nil
}

func (d *DB) endRead() { d.inUse.RUnlock() }

// Classify marks LevelDB's corruption errors as ldb.ErrDamaged.
func Classify(err error) error {
	if dberrors.IsCorrupted(err) {
		return fmt.Errorf("%w: %w", ldb.ErrDamaged, err)
	}
	return err
}

// Noted classifies the error of a read, and tells OnDamage of damage.
func (d *DB) Noted(err error) error {
	err = Classify(err)
	if errors.Is(err, ldb.ErrDamaged) {
		d.OnDamage(err)
	}
	return err
}

// TableSizes describes the tables in use.
type TableSizes struct {
	Count, Bytes int64
	LevelOne     int64 // the bytes of that level
	OfKeys       int64 // the bytes that hold the keys asked for
}

// TableSizes reads no table's data.
func (d *DB) TableSizes(keys ...util.Range) (TableSizes, error) {
	if err := d.beginRead(); err != nil {
		return TableSizes{}, err
	}
	defer d.endRead()
	var stats leveldb.DBStats
	sizes, err := d.SizeOf(keys)
	err = errors.Join(err, d.Stats(&stats))
	tables := TableSizes{Bytes: stats.LevelSizes.Sum(), OfKeys: sizes.Sum()}
	for _, count := range stats.LevelTablesCounts {
		tables.Count += int64(count)
	}
	if len(stats.LevelSizes) > 1 {
		tables.LevelOne = stats.LevelSizes[1]
	}
	return tables, err
}
