package store

import (
	"sync/atomic"
	"time"

	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// Disk is where a store keeps its files: a folder or, in tests, a simulation.
// A file's name is durable once Create returns, and its content once it is synced.
type Disk interface {
	storage.Storage
	// Usage describes the file system.
	Usage() (Usage, error)
	// HoldSpare keeps that many bytes from other programs, in place of those that it kept before.
	HoldSpare(size int64) error
}

// Usage is a file system's bytes. Free leaves out what only root may use.
type Usage struct{ Used, Free int64 }

const (
	// slowWrite is how long a write takes before it counts as a stall.
	slowWrite = time.Second
	// checkRoomEvery is how much of a table is written between two looks at the free space.
	checkRoomEvery = 64 << 10
)

// guardedDisk stands between LevelDB and a Disk. It counts what is written,
// pauses compactions short of the reserve, and after one failed write lets no
// other through, since LevelDB would retry into files in an unknown state.
type guardedDisk struct {
	Disk
	floor int64 // compactions pause when no more is free

	written, removed, syncs, manifestWritten atomic.Int64
	journalBytes                             atomic.Int64 // in the journals that are not yet tables
	failure                                  atomic.Pointer[error]
	borrowers                                atomic.Int32
	writeBegan                               atomic.Pointer[time.Time] // of the batch being written
}

// borrow lets compactions go below the floor until the function it returns is called.
func (g *guardedDisk) borrow() (done func()) {
	g.borrowers.Add(1)
	return func() { g.borrowers.Add(-1) }
}

// waited is how long the batch being written has taken so far.
func (g *guardedDisk) waited() time.Duration {
	if began := g.writeBegan.Load(); began != nil {
		return time.Since(*began)
	}
	return 0
}

// awaitRoom gives way to a batch that waits for the compaction, as it holds the lock that deletes need.
func (g *guardedDisk) awaitRoom(size int) {
	for g.borrowers.Load() == 0 && g.waited() < slowWrite && g.err() == nil {
		if usage, err := g.Usage(); err != nil || usage.Free-int64(size) >= g.floor {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (g *guardedDisk) err() error {
	if err := g.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (g *guardedDisk) fail(err error) { g.failure.CompareAndSwap(nil, &err) }

func (g *guardedDisk) attempt(write func() error) error {
	err := g.err()
	if err == nil {
		if err = write(); err != nil {
			g.fail(err)
		}
	}
	return err
}

func (g *guardedDisk) Create(fd storage.FileDesc) (storage.Writer, error) {
	file := &guardedFile{disk: g, kind: fd.Type}
	if err := g.attempt(func() (err error) { file.Writer, err = g.Disk.Create(fd); return err }); err != nil {
		return nil, err
	}
	return file, nil
}

func (g *guardedDisk) SetMeta(fd storage.FileDesc) error {
	return g.attempt(func() error { return g.Disk.SetMeta(fd) })
}

// Remove keeps a manifest after a failure, as CURRENT may have come to name it.
func (g *guardedDisk) Remove(fd storage.FileDesc) error {
	if err := g.err(); err != nil && fd.Type == storage.TypeManifest {
		return err
	}
	size, _ := ldb.FileSize(g.Disk, fd) // FolderSize corrects itself
	err := g.Disk.Remove(fd)
	if err == nil {
		g.removed.Add(size)
	}
	if err == nil && fd.Type == storage.TypeJournal {
		g.journalBytes.Add(-size)
	}
	return err
}

// held is by how much LevelDB's files have grown since the start.
func (g *guardedDisk) held() int64 { return g.written.Load() - g.removed.Load() }

type guardedFile struct {
	storage.Writer
	disk    *guardedDisk
	kind    storage.FileType
	cleared int // bytes that may be written before the next look at the free space
}

func (f *guardedFile) Write(data []byte) (n int, err error) {
	if f.kind == storage.TypeTable && f.cleared < len(data) {
		f.cleared = max(checkRoomEvery, len(data))
		f.disk.awaitRoom(f.cleared)
	}
	err = f.disk.attempt(func() (err error) { n, err = f.Writer.Write(data); return err })
	f.cleared = max(0, f.cleared-n)
	f.disk.written.Add(int64(n))
	switch f.kind {
	case storage.TypeManifest:
		f.disk.manifestWritten.Add(int64(n))
	case storage.TypeJournal:
		f.disk.journalBytes.Add(int64(n))
	default:
	}
	return n, err
}

func (f *guardedFile) Sync() error {
	f.disk.syncs.Add(1)
	return f.disk.attempt(f.Writer.Sync)
}
