// Package store keeps events in LevelDB.
//
// When Commit returns, its events are on disk. Each commit appends pages to the
// commit log; a background merger folds each stream's entries into large blocks,
// which fill segments in order of arrival. Every change is one synced batch,
// and a View sees the store as it was between two of them.
// docs/storage-format.md gives the keys and values.
package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/kv"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// Errors that callers tell apart.
var (
	ErrLocked   = disk.ErrLocked
	ErrFormat   = disk.ErrFormat
	ErrClosed   = errors.New("the store is closed")
	ErrNotFound = kv.ErrNotFound
	ErrDamaged  = ldb.ErrDamaged
	// ErrFull and ErrUnavailable pass by themselves once the disk allows.
	ErrFull        = errors.New("the disk is full")
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrUnfit and ErrTooLarge come from what a change holds, so it is no use to try the same again.
	ErrUnfit    = errors.New("the event cannot be stored")
	ErrTooLarge = errors.New("too large for the disk")
)

// Disk is where a store keeps its files.
type Disk = disk.Disk

// Settings configure a Store.
type Settings struct {
	// Dir is the data folder.
	Dir string
	// KeepReadingIDs costs 16 bytes a reading.
	KeepReadingIDs bool
	// MaxSeries bounds memory. A series counts once for each source that reports it.
	MaxSeries int
	// SegmentSize is how much arrives before the whole commit log is folded. A smaller
	// one makes shorter blocks; a larger one, a longer log to read at start.
	SegmentSize int64
	// DeadLetterSize is the bytes of dead letters kept before the oldest go.
	DeadLetterSize int64
	// MinFreeSpace is the reserve on the disk. 0 is a twentieth of the disk, up to 256 MiB.
	MinFreeSpace int64
	// KeyFile holds the key that encrypts the store, or SecretName names a secret that does.
	KeyFile, SecretName string
	// PreviousKeyFile holds the key that is to be replaced.
	PreviousKeyFile string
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
	case s.MinFreeSpace < 0:
		return errors.New("MinFreeSpace must not be negative")
	case s.KeyFile != "" && s.SecretName != "":
		return errors.New("KeyFile and SecretName both name a key; set only one")
	case s.PreviousKeyFile != "" && s.KeyFile == "" && s.SecretName == "":
		return errors.New("PreviousKeyFile needs the new key in KeyFile or SecretName")
	}
	return nil
}

// Store is safe for concurrent use.
type Store struct {
	settings Settings
	log      logger.LoggingClient
	files    *disk.Guarded
	budget   budget
	spare    spare
	readOnly bool // opened by an offline tool

	damage                      atomic.Pointer[error] // the first that a read met
	stalls, stalledFor, reopens atomic.Int64

	// writer admits one change at a time, and guards the fields below it.
	writer        sync.Mutex
	batch         leveldb.Batch
	encoder       block.Encoder
	pages         commitlog.Writer
	decoder       commitlog.Decoder
	backlog       backlog
	rolledOnly    rolledOnly
	nextReopen    time.Time
	reopenDelay   *backoff.ExponentialBackOff
	beyondMending storage.FileDesc // see mend

	// mu guards the fields below it. Changing them takes writer too, so the
	// writer reads them without mu.
	mu         sync.RWMutex
	current    *version // nil when closed, or when reopening failed
	catalog    catalog
	failure    error     // why the database must be reopened before the next write
	pending    int       // see Stats.PendingMerges
	aside      asideList // the backlog's, as of the last change
	lastCommit time.Time
	committed  chan struct{}
	reopened   chan struct{} // while a reopen lasts; closed at its end
	retired    []retired

	quota atomic.Int64          // see SetQuota
	brake atomic.Pointer[brake] // see Brake

	listed atomic.Pointer[listing] // see FolderSize

	merging   sync.Mutex // held through a run of the merger
	wasPinned bool       // guarded by merging: the last Free was not exact
	wake      chan struct{}
	stop      chan struct{}
	stopped   sync.WaitGroup
	// compaction is full while compact or a reopen runs, and from Close on.
	compaction chan struct{}
}

// Open opens the store in settings.Dir, making it if need be. On a disk that
// takes no writes it opens for queries, and starts writing when it can.
func Open(settings Settings, log logger.LoggingClient) (*Store, error) {
	key, err := settings.LoadKey(nil)
	if err != nil {
		return nil, err
	}
	return OpenWithKey(settings, key, log)
}

// OpenWithKey is Open with a key that has been loaded already, or nil. A plain store is first encrypted with it.
func OpenWithKey(settings Settings, key *crypt.Key, log logger.LoggingClient) (s *Store, err error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	var files *disk.Folder
	if err = disk.CheckFinished(settings.Dir); err == nil {
		files, err = disk.Open(settings.Dir, key, log)
	}
	if err == nil {
		s, err = OpenOn(files, settings, log)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", settings.Dir, err)
	}
	return s, nil
}

// OpenOn is Open on another kind of disk, which it takes over.
func OpenOn(files Disk, settings Settings, log logger.LoggingClient) (*Store, error) {
	s, err := newStore(files, settings, log)
	if err == nil {
		if err = s.loadOrDegrade(); s.current != nil {
			s.addUpTables()
			s.stopped.Go(s.runMerger)
			s.stopped.Go(s.watch)
			return s, nil
		}
	}
	return nil, errors.Join(disk.Explain(err), files.Close())
}

// newStore returns a store that is not yet loaded.
func newStore(files Disk, settings Settings, log logger.LoggingClient) (*Store, error) {
	s := &Store{
		settings: settings, log: log,
		encoder:     block.Encoder{DropReadingIDs: !settings.KeepReadingIDs},
		pages:       commitlog.Writer{DropReadingIDs: !settings.KeepReadingIDs},
		reopenDelay: backoff.NewExponentialBackOff(),
		committed:   make(chan struct{}), wake: make(chan struct{}, 1), stop: make(chan struct{}),
		compaction: make(chan struct{}, 1),
	}
	s.reopenDelay.InitialInterval, s.reopenDelay.MaxInterval = 50*time.Millisecond, 10*time.Second
	usage, err := files.Usage()
	s.budget.plan(usage, settings.MinFreeSpace)
	s.files = disk.Guard(files, s.budget.reserve+2*s.budget.tableSize)
	return s, err
}

// Close waits for the change in progress. Later calls, and open Views, fail with ErrClosed.
func (s *Store) Close() error {
	s.writer.Lock()
	if s.isClosed() {
		s.writer.Unlock()
		return nil
	}
	close(s.stop)
	s.holdCompactions()
	healthy := s.failure == nil && s.files.Err() == nil
	err := s.unload(ErrClosed)
	s.writer.Unlock()
	s.stopped.Wait()
	if !healthy {
		err = nil // it repeats what has been logged
	} else if err == nil {
		err = s.emptyJournal()
	}
	return errors.Join(err, s.files.Close())
}

// emptyJournal moves the journal into a table, as the next start would. Damage
// to a journal's end passes for a torn write; damage to a table never does.
func (s *Store) emptyJournal() error {
	if usage, err := s.files.Usage(); err != nil || usage.Free < s.roomToOpen(0)+2*s.budget.tableSize {
		return err
	}
	defer s.files.Borrow()()
	db, err := openDatabase(s.files, s.budget.tableSize, s.sizeLimit(), false)
	if err != nil {
		return err
	}
	s.files.JournalBytes.Store(0)
	s.shrinkSpare()
	return db.Shut(ErrClosed)
}

func (s *Store) isClosed() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}
