// Package ldb reads and writes LevelDB's own files, without LevelDB. It finds
// the damage that LevelDB would pass over, and saves what can still be read.
package ldb

import (
	"bytes"
	"errors"
	"io"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// ErrDamaged marks what is wrong with the files, as against a disk that fails to read them.
var ErrDamaged = errors.New("the store is damaged")

func tableFile(number int64) storage.FileDesc {
	return storage.FileDesc{Type: storage.TypeTable, Num: number}
}

// FileSize is in bytes.
func FileSize(files storage.Storage, fd storage.FileDesc) (int64, error) {
	file, err := files.Open(fd)
	if err != nil {
		return 0, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	return size, errors.Join(err, file.Close())
}

func readFile(files storage.Storage, fd storage.FileDesc) ([]byte, error) {
	size, err := FileSize(files, fd)
	if err != nil {
		return nil, err
	}
	file, err := files.Open(fd)
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = data.ReadFrom(file)
	return data.Bytes(), errors.Join(err, file.Close())
}

// isUndecipherable reports whether a file is encrypted, and damage has taken what is needed to decrypt it.
func isUndecipherable(files storage.Storage, fd storage.FileDesc) bool {
	file, err := files.Open(fd)
	if err != nil {
		return false
	}
	defer file.Close()
	encrypted, ok := file.(interface{ IsUndecipherable() bool })
	return ok && encrypted.IsUndecipherable()
}

// WriteFile makes a file and syncs it.
func WriteFile(files storage.Storage, fd storage.FileDesc, data []byte) error {
	file, err := files.Create(fd)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
