package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// The format's name is in a file of its own, so that a newer store is refused
// before LevelDB replays its journal.
const (
	formatFile   = "FORMAT"
	formatFamily = "app-historian storage format "
	formatName   = formatFamily + "1"
	// unfinishedFile names the command, repair or restore, that is at work on the folder or was interrupted.
	unfinishedFile = "UNFINISHED"
	spareFile      = "SPARE"
)

// folder is LevelDB's file storage, with what it lacks for a power cut.
type folder struct {
	storage.Storage
	dir string
}

// openFolder makes the folder if need be.
func openFolder(dir string) (*folder, error) {
	isNew, err := checkFormat(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, explain(err)
	}
	f, err := lockFolder(dir, false)
	if err == nil && isNew {
		if err := writeSynced(dir, formatFile, []byte(formatName+"\n")); err != nil {
			return nil, errors.Join(explain(err), f.Close())
		}
	}
	return f, err
}

// openExisting is for the offline tools, which must not take a mistyped path for an empty store.
func openExisting(dir string, readOnly bool) (*folder, error) {
	isNew, err := checkFormat(dir)
	if err != nil {
		return nil, err
	} else if isNew {
		return nil, fmt.Errorf("there is no store in %s", dir)
	}
	return lockFolder(dir, readOnly)
}

func lockFolder(dir string, readOnly bool) (*folder, error) {
	files, err := storage.OpenFile(dir, readOnly)
	if err != nil {
		return nil, explain(err)
	}
	return &folder{Storage: files, dir: dir}, nil
}

// explain adds what to do about a folder that cannot be used.
func explain(err error) error {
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

// unfinished returns the command that left the folder half-done, or "".
func unfinished(dir string) string {
	command, _ := os.ReadFile(filepath.Join(dir, unfinishedFile))
	return string(command)
}

func checkFinished(dir string) error {
	if command := unfinished(dir); command != "" {
		return fmt.Errorf("`app-historian %s` did not finish in this folder; run it again", command)
	}
	return nil
}

func (f *folder) begin(command string) error {
	return writeSynced(f.dir, unfinishedFile, []byte(command))
}

func (f *folder) finish() error {
	return errors.Join(os.Remove(filepath.Join(f.dir, unfinishedFile)), SyncPath(f.dir))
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
	if strings.HasPrefix(name, formatFamily) && strings.Trim(name[len(formatFamily):], "0123456789") == "" {
		return false, fmt.Errorf("%w: the folder holds %.60q and this release reads %q; run the release that wrote it", ErrFormat, name, formatName)
	}
	if _, err := os.Stat(filepath.Join(dir, "CURRENT")); err == nil {
		return false, fmt.Errorf("%w: the folder holds a database whose %s file is missing or unreadable. If it is ours, write the line %q to that file; if not, choose another folder",
			ErrFormat, formatFile, formatName)
	}
	return true, nil
}

func writeSynced(dir, name string, data []byte) error {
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

// Create syncs the directory entry, without which a power cut could take the whole file.
func (f *folder) Create(fd storage.FileDesc) (storage.Writer, error) {
	file, err := f.Storage.Create(fd)
	if err != nil {
		return nil, err
	}
	if err := SyncPath(f.dir); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if fd.Type == storage.TypeTable {
		return bufferedFile{bufio.NewWriterSize(file, checkRoomEvery), file}, nil
	}
	return file, nil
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
func (*folder) Log(string) {}

func (f *folder) Usage() (Usage, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(f.dir, &stat)
	if err == nil && stat.Blocks == 0 {
		return Usage{Free: 1 << 60}, nil // a file system that states no size
	}
	block := uint64(stat.Bsize)
	return Usage{Used: int64((stat.Blocks - stat.Bfree) * block), Free: int64(stat.Bavail * block)}, err
}

func (f *folder) HoldSpare(size int64) error {
	path := filepath.Join(f.dir, spareFile)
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
