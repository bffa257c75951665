package kv

import (
	"errors"
	"slices"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"
)

var (
	// ErrNotFound is a key that has no record.
	ErrNotFound = errors.New("not found")
	// ErrEnough ends a scan without failing it, when a visit returns it.
	ErrEnough = errors.New("enough")
)

// Snapshot reads a database as it was after one batch.
type Snapshot struct {
	DB    *DB
	State *leveldb.Snapshot
	// Uncached keeps what will not be read again out of LevelDB's cache.
	Uncached bool
}

// Get returns a value that the caller may keep but not change, or ErrNotFound.
func (s Snapshot) Get(key []byte) ([]byte, error) {
	if err := s.DB.beginRead(); err != nil {
		return nil, err
	}
	defer s.DB.endRead()
	value, err := s.State.Get(key, &opt.ReadOptions{DontFillCache: s.Uncached})
	if errors.Is(err, leveldb.ErrNotFound) {
		return nil, ErrNotFound
	}
	return slices.Clip(value), s.DB.Noted(err)
}

// Scan visits the records in keys. Key and value are valid during the visit,
// which must not wait for anything slow: closing the database waits for it.
func (s Snapshot) Scan(keys *util.Range, descending bool, visit func(key, value []byte) error) error {
	if err := s.DB.beginRead(); err != nil {
		return err
	}
	defer s.DB.endRead()
	records := s.State.NewIterator(keys, &opt.ReadOptions{DontFillCache: s.Uncached})
	defer records.Release()
	first, next := records.First, records.Next
	if descending {
		first, next = records.Last, records.Prev
	}
	for ok := first(); ok; ok = next() {
		err := s.DB.Err()
		if err == nil {
			err = visit(records.Key(), records.Value())
		}
		if errors.Is(err, ErrEnough) {
			if descending {
				next() // going backwards, LevelDB reports damage one record late
			}
			break
		} else if err != nil {
			return s.DB.Noted(err)
		}
	}
	return s.DB.Noted(records.Error())
}
