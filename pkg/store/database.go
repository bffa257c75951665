package store

import (
	"fmt"
	"sync/atomic"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/kv"
)

// database is one opening of LevelDB, with what the store keeps for as long as that lasts.
type database struct {
	*kv.DB
	readOnly      bool
	levelOneLimit int64         // the size above which LevelDB compacts level 1
	versions      atomic.Int32  // that are in use
	released      chan struct{} // signals that a user has let go of a version

	cache *cache
}

func openDatabase(files storage.Storage, tableSize, quota int64, readOnly bool) (*database, error) {
	options := kv.FitToMemory(fitToQuota(quota, kv.Options(tableSize, pageSize)))
	options.ReadOnly = readOnly
	db, err := kv.Open(files, options)
	if err != nil {
		return nil, err
	}
	d := &database{
		DB: db, readOnly: readOnly, levelOneLimit: options.GetCompactionTotalSize(1), released: make(chan struct{}, 1),
	}
	d.cache = newCache()
	return d, nil
}

// noteRelease wakes a reopen that waits for the queries under way.
func (d *database) noteRelease() {
	select {
	case d.released <- struct{}{}:
	default:
	}
}

// damaged reports a record that is missing or that does not parse.
func damaged(key []byte, cause error) error {
	return fmt.Errorf("%w: record %x: %w", ErrDamaged, key, cause)
}

// snapshot is a kv.Snapshot that also reaches its database's caches.
type snapshot struct {
	db    *database
	state *leveldb.Snapshot
	// cache and lastPage are nil unless View.UseCache has set them.
	cache    *cache
	lastPage *lastPage
	// passing keeps a scan of what will not be read again out of LevelDB's cache.
	passing bool
}

func (s snapshot) records() kv.Snapshot {
	return kv.Snapshot{DB: s.db.DB, State: s.state, Uncached: s.passing}
}

func (s snapshot) get(key []byte) ([]byte, error) { return s.records().Get(key) }

// errEnough ends a scan early without failing it.
var errEnough = kv.ErrEnough

func (s snapshot) scan(keys *util.Range, descending bool, visit func(key, value []byte) error) error {
	return s.records().Scan(keys, descending, visit)
}

func prefixed(prefix ...byte) *util.Range { return util.BytesPrefix(prefix) }
