package disk

import (
	"sync/atomic"
	"time"

	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

const (
	// SlowWrite is how long a write takes before it counts as a stall.
	SlowWrite = time.Second
	// checkRoomEvery is how much of a table is written between two looks at the free space.
	checkRoomEvery = 64 << 10
	// lookAgainAfter paces a paused compaction, since nothing tells us when another program frees space.
	lookAgainAfter = 100 * time.Millisecond
)

// Guarded stands between LevelDB and a Disk. It counts what is written, and pauses
// compactions short of the reserve. After one failed write it lets no other through,
// since LevelDB would retry into files in an unknown state.
type Guarded struct {
	Disk
	// Written and Removed are bytes of LevelDB's files, and Syncs counts their syncs.
	Written, Removed, Syncs atomic.Int64
	// ManifestWritten and JournalBytes are the bytes written to the manifest, and those in
	// the journals that are not yet tables. Whoever opens the database resets them.
	ManifestWritten, JournalBytes atomic.Int64

	floor      int64 // compactions pause when no more is free
	failure    atomic.Pointer[error]
	borrowers  atomic.Int32
	opening    atomic.Bool
	batchBegan atomic.Pointer[time.Time]
	changed    atomic.Pointer[chan struct{}] // closed to wake the paused compactions
}

// Guard pauses compactions while no more than floor bytes are free.
func Guard(files Disk, floor int64) *Guarded {
	g := &Guarded{Disk: files, floor: floor}
	g.changed.Store(new(make(chan struct{})))
	return g
}

func (g *Guarded) wake() { close(*g.changed.Swap(new(make(chan struct{})))) }

// Changed returns a channel that is closed when a file is next removed, or the disk fails. It may be closed sooner.
func (g *Guarded) Changed() <-chan struct{} { return *g.changed.Load() }

// Borrow lets compactions go below the floor until the function that it returns is called.
func (g *Guarded) Borrow() (done func()) {
	g.borrowers.Add(1)
	g.wake()
	return func() { g.borrowers.Add(-1) }
}

// BorrowToOpen is Borrow for the tables that an opening writes. It ends by itself at
// the new journal, since LevelDB starts its compactions before its Open returns.
func (g *Guarded) BorrowToOpen() (done func()) {
	g.opening.Store(true)
	return func() { g.opening.Store(false) }
}

// BeginBatch starts the clock that Waited reads.
func (g *Guarded) BeginBatch() { g.batchBegan.Store(new(time.Now())) }

// EndBatch returns how long the batch took.
func (g *Guarded) EndBatch() time.Duration { return time.Since(*g.batchBegan.Swap(nil)) }

// Waited is how long the batch being written has taken so far.
func (g *Guarded) Waited() time.Duration {
	if began := g.batchBegan.Load(); began != nil {
		return time.Since(*began)
	}
	return 0
}

// awaitRoom pauses a compaction until there is room for that many bytes. The pause also ends
// when a batch waits for the compaction, since that batch holds the lock that deletes need.
func (g *Guarded) awaitRoom(size int) {
	for {
		changed := *g.changed.Load()
		if g.borrowers.Load() > 0 || g.opening.Load() || g.Waited() >= SlowWrite || g.Err() != nil {
			return
		}
		usage, err := g.Usage()
		if err != nil || usage.Free-int64(size) >= g.floor {
			return
		}
		select {
		case <-changed:
		case <-time.After(lookAgainAfter):
		}
	}
}

// Err returns the failure that has stopped all writes, or nil.
func (g *Guarded) Err() error {
	if err := g.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Fail stops all writes until Resume is called.
func (g *Guarded) Fail(err error) {
	g.failure.CompareAndSwap(nil, &err)
	g.wake()
}

// Resume lets writes through again. The database must be closed.
func (g *Guarded) Resume() { g.failure.Store(nil) }

func (g *Guarded) attempt(write func() error) error {
	if err := g.Err(); err != nil {
		return err
	}
	err := write()
	if err != nil {
		g.Fail(err)
	}
	return err
}

// Create implements storage.Storage.
func (g *Guarded) Create(fd storage.FileDesc) (storage.Writer, error) {
	if fd.Type == storage.TypeJournal {
		g.opening.Store(false)
	}
	file := &guardedFile{disk: g, kind: fd.Type}
	err := g.attempt(func() (err error) {
		file.Writer, err = g.Disk.Create(fd)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// SetMeta implements storage.Storage.
func (g *Guarded) SetMeta(fd storage.FileDesc) error {
	return g.attempt(func() error { return g.Disk.SetMeta(fd) })
}

// Remove keeps a manifest after a failure, as CURRENT may have come to name it.
func (g *Guarded) Remove(fd storage.FileDesc) error {
	if err := g.Err(); err != nil && fd.Type == storage.TypeManifest {
		return err
	}
	size, _ := ldb.FileSize(g.Disk, fd) // the next listing of the folder corrects a miss
	if err := g.Disk.Remove(fd); err != nil {
		return err
	}
	g.Removed.Add(size)
	g.wake()
	if fd.Type == storage.TypeJournal {
		g.JournalBytes.Add(-size)
	}
	return nil
}

// Growth is by how much LevelDB's files have grown since the start.
func (g *Guarded) Growth() int64 { return g.Written.Load() - g.Removed.Load() }

type guardedFile struct {
	storage.Writer
	disk    *Guarded
	kind    storage.FileType
	cleared int // bytes that may be written before the next look at the free space
}

func (f *guardedFile) Write(data []byte) (n int, err error) {
	if f.kind == storage.TypeTable && f.cleared < len(data) {
		f.cleared = max(checkRoomEvery, len(data))
		f.disk.awaitRoom(f.cleared)
	}
	err = f.disk.attempt(func() (err error) {
		n, err = f.Writer.Write(data)
		return err
	})
	f.cleared = max(0, f.cleared-n)
	f.disk.Written.Add(int64(n))
	switch f.kind {
	case storage.TypeManifest:
		f.disk.ManifestWritten.Add(int64(n))
	case storage.TypeJournal:
		f.disk.JournalBytes.Add(int64(n))
	default:
	}
	return n, err
}

func (f *guardedFile) Sync() error {
	f.disk.Syncs.Add(1)
	return f.disk.attempt(f.Writer.Sync)
}
