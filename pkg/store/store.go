// Package store keeps events in LevelDB.
//
// When Commit returns, its events are on disk. Each commit adds a small block
// per stream to the tail; a background merger folds the tail into large blocks,
// which fill segments in order of arrival. Every change is one synced batch,
// and a View sees the store as it was between two of them.
// docs/storage-format.md gives the keys and values.
package store

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// Errors that callers tell apart.
var (
	ErrLocked   = errors.New("another process is using the data folder")
	ErrFormat   = errors.New("unknown storage format")
	ErrClosed   = errors.New("the store is closed")
	ErrNotFound = errors.New("not found")
	ErrDamaged  = errors.New("the store is damaged")
)

// Settings configure a Store.
type Settings struct {
	// Dir is the data folder.
	Dir string
	// KeepReadingIDs costs 16 bytes a reading.
	KeepReadingIDs bool
	// MaxSeries bounds memory. A series counts once for each source that reports it.
	MaxSeries int
	// SegmentSize is how much arrives before the whole tail is folded. A smaller
	// one makes shorter blocks; a larger one, a longer tail to read at start.
	SegmentSize int64
	// DeadLetterSize is the bytes of dead letters kept before the oldest go.
	DeadLetterSize int64
}

// Validate names the first setting that cannot work.
func (s Settings) Validate() error {
	switch {
	case s.Dir == "":
		return errors.New("Dir must name a folder")
	case s.MaxSeries <= 0:
		return errors.New("MaxSeries must be above 0")
	case s.SegmentSize <= 0:
		return errors.New("SegmentSize must be above 0")
	case s.DeadLetterSize <= 0:
		return errors.New("DeadLetterSize must be above 0")
	}
	return nil
}

// Store is safe for concurrent use.
type Store struct {
	settings Settings
	log      logger.LoggingClient
	files    *meteredStorage

	// writer admits one change at a time, and guards the fields below it.
	writer  sync.Mutex
	batch   leveldb.Batch
	encoder block.Encoder
	backlog backlog

	// mu guards the fields below it. Changing them takes writer too, so the
	// writer reads them without mu.
	mu         sync.RWMutex
	current    *version // nil when closed, or when reopening failed
	catalog    catalog
	failure    error // why the database must be reopened before the next write
	pending    int   // see Stats.PendingMerges
	lastCommit time.Time
	committed  chan struct{}

	merging sync.Mutex // held through a run of the merger
	wake    chan struct{}
	stop    chan struct{}
	stopped sync.WaitGroup
}

// Open opens the store in settings.Dir, making it if need be.
func Open(settings Settings, log logger.LoggingClient) (*Store, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	files, err := openFolder(settings.Dir)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", settings.Dir, err)
	}
	s, err := openOn(files, settings, log)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", settings.Dir, err)
	}
	s.stopped.Go(s.runMerger)
	return s, nil
}

// openOn opens a store whose merger has not started. It takes files over.
func openOn(files storage.Storage, settings Settings, log logger.LoggingClient) (*Store, error) {
	s := &Store{
		settings: settings, log: log, files: &meteredStorage{Storage: files},
		encoder:   block.Encoder{DropReadingIDs: !settings.KeepReadingIDs},
		committed: make(chan struct{}), wake: make(chan struct{}, 1), stop: make(chan struct{}),
	}
	if err := s.load(false); err != nil {
		return nil, errors.Join(err, files.Close())
	}
	return s, nil
}

// Close waits for the change in progress. Later calls, and open Views, fail with ErrClosed.
func (s *Store) Close() error {
	s.writer.Lock()
	if s.isClosed() {
		s.writer.Unlock()
		return nil
	}
	close(s.stop)
	err := s.unload(ErrClosed)
	s.writer.Unlock()
	s.stopped.Wait()
	return errors.Join(err, s.files.Close())
}

func (s *Store) isClosed() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}

// Health returns why writes fail, or nil.
func (s *Store) Health() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.failure
}
