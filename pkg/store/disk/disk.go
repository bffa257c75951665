// Package disk is where a store keeps its files: the data folder and its lock, the syncs
// that a power cut calls for, and the guard that stands between LevelDB and a failing disk.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// Errors that callers tell apart.
var (
	ErrLocked = errors.New("another process is using the data folder")
	ErrFormat = errors.New("unknown storage format")
)

// Disk is a Folder or, in tests, a simulation.
// A file's name is durable once Create returns, and its content once it is synced.
type Disk interface {
	storage.Storage
	// Usage describes the file system.
	Usage() (Usage, error)
	// HoldSpare keeps that many bytes from other programs, in place of those that it kept before.
	HoldSpare(size int64) error
	// Key returns the key of encrypted files, and nil for plain ones.
	Key() *crypt.Key
}

// Usage is a file system's bytes. Free leaves out what only root may use.
type Usage struct{ Used, Free int64 }

// Explain adds what to do about a folder that cannot be used.
func Explain(err error) error {
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return fmt.Errorf("%w: stop it, or give this one a folder of its own", ErrLocked)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; give the folder to user %d, or choose another", err, os.Getuid())
	case errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%w; mount it for writing, and check the card if it turned read-only by itself", err)
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%w; free some space", err)
	}
	return err
}

// WriteSynced writes a file, and makes it durable together with its folder, which may be new.
func WriteSynced(dir, name string, data []byte) error {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return errors.Join(SyncPath(path), SyncPath(dir), SyncPath(filepath.Dir(filepath.Clean(dir))))
}

// SyncPath makes a file's content, or the names in a folder, durable.
func SyncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
