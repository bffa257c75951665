package ldb

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// Guarded returns the files for LevelDB to open. They show no torn write, of
// which it would believe a part, and no table that would crash it.
func (in *Inspection) Guarded() storage.Storage { return guarded{in.files, in.intact} }

type guarded struct {
	storage.Storage
	intact map[storage.FileDesc]int64
}

type fileSection struct {
	*io.SectionReader
	io.Closer
}

func (in guarded) Open(fd storage.FileDesc) (storage.Reader, error) {
	file, err := in.Storage.Open(fd)
	if fd.Type == storage.TypeTable {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, &storage.ErrCorrupted{Fd: fd, Err: err}
		}
		return tableReader{file, fd}, err
	}
	if size, ok := in.intact[fd]; ok && err == nil {
		return fileSection{io.NewSectionReader(file, 0, size), file}, nil
	}
	return file, err
}

// tableReader checks what LevelDB does not: that a read is whole, and that the
// footer, which has no checksum, points into the file.
type tableReader struct {
	storage.Reader
	fd storage.FileDesc
}

func (r tableReader) ReadAt(data []byte, offset int64) (int, error) {
	n, err := r.Reader.ReadAt(data, offset)
	if n < len(data) && errors.Is(err, io.EOF) {
		return n, &storage.ErrCorrupted{Fd: r.fd, Err: errors.New("the table is cut short")}
	}
	if n == footerSize && string(data[footerSize-len(tableMagic):]) == tableMagic {
		for handles, i := data, 0; i < 4; i++ {
			value, width := binary.Uvarint(handles)
			if width <= 0 || value > uint64(offset) {
				return n, &storage.ErrCorrupted{Fd: r.fd, Err: errors.New("the table's footer is unreadable")}
			}
			handles = handles[width:]
		}
	}
	return n, err
}
