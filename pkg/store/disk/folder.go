package disk

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// SpareFile holds the bytes of HoldSpare.
const SpareFile = "SPARE"

// Folder is LevelDB's file storage, with what it lacks for a power cut. It is locked until it is closed.
type Folder struct {
	storage.Storage
	Dir string
	key *crypt.Key
}

// Open makes the folder if need be, and puts it under the key, unless that is nil.
func Open(dir string, key *crypt.Key, log logger.LoggingClient) (*Folder, error) {
	if _, err := KeyOf(dir, key); err != nil {
		return nil, Explain(err) // before any file is touched
	}
	f, err := openForWriting(dir)
	if err != nil {
		return nil, err
	}
	if err := f.Adopt(key, log); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func openForWriting(dir string) (*Folder, error) {
	isNew, err := checkFormat(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, Explain(err)
	}
	f, err := Lock(dir, false)
	if err == nil && isNew {
		if err := f.WriteFormat(); err != nil {
			return nil, errors.Join(Explain(err), f.Close())
		}
	}
	return f, err
}

// OpenExisting is for the offline tools, which must not take a mistyped path for an empty store.
// key may be nil.
func OpenExisting(dir string, readOnly bool, key *crypt.Key) (*Folder, error) {
	isNew, err := checkFormat(dir)
	if err != nil {
		return nil, err
	} else if isNew {
		return nil, fmt.Errorf("there is no store in %s", dir)
	}
	f, err := Lock(dir, readOnly)
	if err != nil {
		return nil, err
	}
	if err := f.Unlock(key); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", dir, err), f.Close())
	}
	return f, nil
}

// Lock opens a folder, whatever it holds.
func Lock(dir string, readOnly bool) (*Folder, error) {
	files, err := storage.OpenFile(dir, readOnly)
	if err != nil {
		return nil, Explain(err)
	}
	return &Folder{Storage: files, Dir: dir}, nil
}

// RemoveDatabase removes LevelDB's files, and their keyring.
func (f *Folder) RemoveDatabase() error {
	return f.removeAll("CURRENT*", "MANIFEST-[0-9]*", "[0-9]*.log", "[0-9]*.ldb", crypt.KeyringFile+"*")
}

// RemoveStore removes all that a store puts in its folder.
func (f *Folder) RemoveStore() error {
	return errors.Join(f.RemoveDatabase(), f.removeAll(formatFile, "LOG", "LOCK", unfinishedFile))
}

func (f *Folder) removeAll(patterns ...string) (err error) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(f.Dir), pattern) // fails only on a bad pattern
		for _, name := range names {
			err = errors.Join(err, os.Remove(filepath.Join(f.Dir, name)))
		}
	}
	return err
}

// Create syncs the directory entry, without which a power cut could take the whole file.
func (f *Folder) Create(fd storage.FileDesc) (storage.Writer, error) {
	file, err := f.Storage.Create(fd)
	if err != nil {
		return nil, err
	}
	if err := SyncPath(f.Dir); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if fd.Type == storage.TypeTable {
		return bufferedFile{bufio.NewWriterSize(file, checkRoomEvery), file}, nil
	}
	return file, nil
}

// Rename is durable once it returns.
func (f *Folder) Rename(from, to storage.FileDesc) error {
	if err := f.Storage.Rename(from, to); err != nil {
		return err
	}
	return SyncPath(f.Dir)
}

// bufferedFile spares a table the system call that LevelDB makes for each of its blocks.
type bufferedFile struct {
	*bufio.Writer
	file storage.Writer
}

func (f bufferedFile) Sync() error {
	if err := f.Flush(); err != nil {
		return err
	}
	return f.file.Sync()
}

func (f bufferedFile) Close() error { return errors.Join(f.Flush(), f.file.Close()) }

// Log drops LevelDB's running commentary, which would only wear the flash.
func (*Folder) Log(string) {}

// Usage implements Disk.
func (f *Folder) Usage() (Usage, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(f.Dir, &stat)
	if err == nil && stat.Blocks == 0 {
		return Usage{Free: 1 << 60}, nil // a file system that states no size
	}
	block := uint64(stat.Bsize)
	return Usage{Used: int64((stat.Blocks - stat.Bfree) * block), Free: int64(stat.Bavail * block)}, err
}

// HoldSpare implements Disk.
func (f *Folder) HoldSpare(size int64) error {
	path := filepath.Join(f.Dir, SpareFile)
	if size == 0 {
		return os.Remove(path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	held, err := file.Seek(0, io.SeekEnd)
	if err == nil && held > size {
		err = file.Truncate(size)
	} else if err == nil && held < size {
		_, err = file.Write(make([]byte, size-held)) // a hole would take no room
	}
	return errors.Join(err, file.Close())
}
