package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// The format's name is in a file of its own, so that a newer store is refused
// before LevelDB replays its journal.
const (
	formatFile = "FORMAT"
	formatName = "app-historian storage format 1"
)

// folder is LevelDB's file storage, with what it lacks for a power cut.
type folder struct {
	storage.Storage
	dir string
}

func openFolder(dir string) (storage.Storage, error) {
	isNew, err := checkFormat(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	files, err := storage.OpenFile(dir, false)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%w: stop it, or give this one a folder of its own", ErrLocked)
	}
	if err != nil {
		return nil, err
	}
	if isNew {
		if err := writeFormat(dir); err != nil {
			return nil, errors.Join(err, files.Close())
		}
	}
	return folder{files, dir}, nil
}

func checkFormat(dir string) (isNew bool, err error) {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	name := strings.TrimSpace(string(text))
	if name == formatName {
		return false, nil
	}
	if name != "" {
		return false, fmt.Errorf("%w: the folder holds %.60q and this release reads %q; run the release that wrote it", ErrFormat, name, formatName)
	}
	if _, err := os.Stat(filepath.Join(dir, "CURRENT")); err == nil {
		return false, fmt.Errorf("%w: the folder holds a database with no %s file; if it is not ours, choose another folder", ErrFormat, formatFile)
	}
	return true, nil
}

func writeFormat(dir string) error {
	path := filepath.Join(dir, formatFile)
	if err := os.WriteFile(path, []byte(formatName+"\n"), 0o600); err != nil {
		return err
	}
	return errors.Join(syncPath(path), syncPath(dir), syncPath(filepath.Dir(filepath.Clean(dir))))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Create syncs a new journal's directory entry, without which a power cut
// could take the whole journal.
func (f folder) Create(fd storage.FileDesc) (storage.Writer, error) {
	file, err := f.Storage.Create(fd)
	if err == nil && fd.Type == storage.TypeJournal {
		if err := syncPath(f.dir); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, err
}

// Log drops LevelDB's running commentary, which would only wear the flash.
func (folder) Log(string) {}

// folderSize adds up the files in dir. Files that vanish meanwhile count as empty.
func folderSize(dir string) (size int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			size += info.Size()
		}
	}
	return size
}

// meteredStorage counts what LevelDB writes.
type meteredStorage struct {
	storage.Storage
	written, syncs atomic.Int64
}

func (m *meteredStorage) Create(fd storage.FileDesc) (storage.Writer, error) {
	file, err := m.Storage.Create(fd)
	if err != nil {
		return nil, err
	}
	return meteredFile{file, m}, nil
}

type meteredFile struct {
	storage.Writer
	meter *meteredStorage
}

func (f meteredFile) Write(data []byte) (int, error) {
	n, err := f.Writer.Write(data)
	f.meter.written.Add(int64(n))
	return n, err
}

func (f meteredFile) Sync() error {
	f.meter.syncs.Add(1)
	return f.Writer.Sync()
}
