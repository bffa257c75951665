package store

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/syndtr/goleveldb/leveldb"
	dberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// pageOverhead is what LevelDB adds to a page in a block of its own: the key, its lengths and the block's end.
const pageOverhead = 33

// database is one opening of LevelDB. It can be closed under its readers,
// which LevelDB itself does not allow: they get an error.
type database struct {
	*leveldb.DB
	readOnly      bool
	levelOneLimit int64 // the size above which LevelDB compacts level 1
	onDamage      func(error)
	readers       atomic.Int32
	versions      atomic.Int32 // that are in use
	closed        atomic.Pointer[error]
	memo          atomic.Pointer[memo] // nil while a view has it
}

// openDatabase refuses damaged files before it changes any.
func openDatabase(files storage.Storage, tableSize, quota int64, readOnly bool) (*database, error) {
	in, err := ldb.Inspect(files)
	if err != nil {
		return nil, err
	}
	if len(in.Problems) > 0 {
		return nil, in.Problems[0]
	}
	if in.IsUnborn() {
		if readOnly {
			return nil, errors.New("the store has never been started")
		}
		if err := in.RemoveFiles(); err != nil {
			return nil, err
		}
	}
	options := fitToMemory(fitToQuota(quota, &opt.Options{
		ReadOnly:               readOnly,
		Strict:                 opt.StrictAll,
		Compression:            opt.NoCompression, // blocks are packed already
		WriteBuffer:            int(tableSize),
		BlockCacheCapacity:     2 * opt.MiB,
		CompactionTableSize:    int(tableSize),
		CompactionTotalSize:    int(tableSize) * 5 / 2, // level 1 holds ten times this
		OpenFilesCacheCapacity: 200,
		NoWriteMerge:           true,
		// LevelDB's pool doubles a buffer for a block above this size, so it is exactly that of one page's.
		// It also keeps a table's index under four times that, from where it would get a whole table's buffer.
		BlockSize: pageSize + pageOverhead,
		// LevelDB gives a removed table's number to the next one, which would then be read from the old one's cached blocks.
		BlockCacheEvictRemoved: true,
		// A failed large-batch transaction keeps the write lock for good, and
		// compacting after seeks would make queries wear the flash.
		DisableLargeBatchTransaction: true,
		DisableSeeksCompaction:       true,
	}))
	db, err := leveldb.Open(in.Guarded(), options)
	if err != nil {
		return nil, classify(err)
	}
	d := &database{DB: db, readOnly: readOnly, levelOneLimit: options.GetCompactionTotalSize(1), onDamage: func(error) {}}
	d.memo.Store(newMemo(0))
	return d, nil
}

// fitToMemory bounds the two write buffers, and the tables, as LevelDB allocates a table's size to write one.
// Level 0 then takes more of them, since each of its compactions rewrites the whole tail.
func fitToMemory(options *opt.Options) *opt.Options {
	const largest, largestOutput = 2 << 20, 1 << 20
	if options.WriteBuffer > largest {
		tables := opt.DefaultCompactionL0Trigger * options.WriteBuffer / largest
		options.CompactionL0Trigger, options.WriteL0SlowdownTrigger, options.WriteL0PauseTrigger = tables, tables+4, tables+8
		options.WriteBuffer = largest
	}
	options.CompactionTableSize = min(options.CompactionTableSize, largestOutput)
	return options
}

// tableSizes describes the tables in use.
type tableSizes struct {
	count, bytes int64
	levelOne     int64 // the bytes of that level
	ofKeys       int64 // the bytes that hold the keys asked for
}

func (d *database) tableSizes(keys ...util.Range) (tableSizes, error) {
	d.readers.Add(1)
	defer d.readers.Add(-1)
	if err := d.err(); err != nil {
		return tableSizes{}, err
	}
	var stats leveldb.DBStats
	sizes, err := d.SizeOf(keys)
	err = errors.Join(err, d.Stats(&stats))
	tables := tableSizes{bytes: stats.LevelSizes.Sum(), ofKeys: sizes.Sum()}
	for _, count := range stats.LevelTablesCounts {
		tables.count += int64(count)
	}
	if len(stats.LevelSizes) > 1 {
		tables.levelOne = stats.LevelSizes[1]
	}
	return tables, err
}

// classify marks LevelDB's corruption errors as ErrDamaged.
func classify(err error) error {
	if dberrors.IsCorrupted(err) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

// damaged reports a record that is missing or that does not parse.
func damaged(key []byte, cause error) error {
	return fmt.Errorf("%w: record %x: %w", ErrDamaged, key, cause)
}

func (d *database) err() error {
	if reason := d.closed.Load(); reason != nil {
		return *reason
	}
	return nil
}

// noted classifies the error of a read, and reports damage.
func (d *database) noted(err error) error {
	if err = classify(err); errors.Is(err, ErrDamaged) {
		d.onDamage(err)
	}
	return err
}

func (d *database) close(reason error) error {
	d.closed.Store(&reason)
	for d.readers.Load() > 0 {
		time.Sleep(time.Millisecond)
	}
	return d.Close()
}

// snapshot reads the database as it was after one batch.
type snapshot struct {
	db    *database
	state *leveldb.Snapshot
	memo  *memo // see View.Remember
	// passing keeps a scan of what will not be read again out of LevelDB's cache.
	passing bool
	// lean keeps only the start of each small block that a shelf lists, and reads the rest when it is needed.
	lean bool
}

// get returns a value that the caller may keep but not change, or ErrNotFound.
func (s snapshot) get(key []byte) ([]byte, error) {
	s.db.readers.Add(1)
	defer s.db.readers.Add(-1)
	if err := s.db.err(); err != nil {
		return nil, err
	}
	value, err := s.state.Get(key, nil)
	if errors.Is(err, leveldb.ErrNotFound) {
		return nil, ErrNotFound
	}
	return slices.Clip(value), s.db.noted(err)
}

// errEnough ends a scan early without failing it.
var errEnough = errors.New("enough")

// scan visits the records in keys. Key and value are valid during the visit,
// which must not wait for anything slow: closing the database waits for it.
func (s snapshot) scan(keys *util.Range, descending bool, visit func(key, value []byte) error) error {
	s.db.readers.Add(1)
	defer s.db.readers.Add(-1)
	if err := s.db.err(); err != nil {
		return err
	}
	records := s.state.NewIterator(keys, &opt.ReadOptions{DontFillCache: s.passing})
	defer records.Release()
	first, next := records.First, records.Next
	if descending {
		first, next = records.Last, records.Prev
	}
	for ok := first(); ok; ok = next() {
		err := s.db.err()
		if err == nil {
			err = visit(records.Key(), records.Value())
		}
		if errors.Is(err, errEnough) {
			if descending {
				next() // going backwards, LevelDB reports damage one record late
			}
			break
		} else if err != nil {
			return s.db.noted(err)
		}
	}
	return s.db.noted(records.Error())
}

func prefixed(prefix ...byte) *util.Range { return util.BytesPrefix(prefix) }
