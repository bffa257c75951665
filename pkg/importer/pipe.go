package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/dustin/go-humanize"
)

// pipeMemory is the most of a pipe that is kept in memory. A longer one is copied to a file.
const pipeMemory = 8 << 20

const tempPattern = "historian-import-"

// content is a source's bytes, which can be read more than once.
type content struct {
	io.ReaderAt
	size  int64
	path  string // unless it has none
	close func()
}

func contentOf(file *os.File, size int64) content {
	return content{ReaderAt: file, size: size, close: func() { _ = file.Close() }}
}

// copyPipe reads a pipe to its end, since a source is checked whole before any of it is stored.
// spareDir may be "". It is used where there is no temporary folder, as in a read-only container.
func copyPipe(pipe io.Reader, inMemory int, spareDir string) (content, error) {
	start, err := io.ReadAll(io.LimitReader(pipe, int64(inMemory)))
	if err != nil || len(start) < inMemory {
		return content{ReaderAt: bytes.NewReader(start), size: int64(len(start)), close: func() {}}, err
	}
	file, err := os.CreateTemp(tempDir(spareDir), tempPattern)
	if err != nil {
		return content{}, fmt.Errorf("keep a copy of the pipe: %w; name a folder for it in TMPDIR", err)
	}
	_ = os.Remove(file.Name()) // so that no crash leaves it behind

	room := halfOfFreeSpace(file)
	size, err := io.Copy(file, io.LimitReader(io.MultiReader(bytes.NewReader(start), pipe), room))
	if err == nil && size == room {
		err = fmt.Errorf("a copy of the pipe would take over half of the disk's free space, %s; "+
			"compress or split the input, or name another folder in TMPDIR", humanize.IBytes(uint64(room)))
	}
	if err != nil {
		return content{}, errors.Join(err, file.Close())
	}
	return contentOf(file, size), nil
}

// halfOfFreeSpace leaves the other half to the service, whose store may be on the same disk.
func halfOfFreeSpace(file *os.File) int64 {
	var stat syscall.Statfs_t
	if err := syscall.Fstatfs(int(file.Fd()), &stat); err != nil || stat.Blocks == 0 {
		return 1 << 60 // a file system that states no size
	}
	return int64(stat.Bavail * uint64(stat.Bsize) / 2)
}
