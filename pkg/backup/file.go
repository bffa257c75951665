package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

// Save writes a backup to a file, checking it on the way. The file appears,
// or replaces an older one, only once it is whole and synced.
func Save(path string, backup io.Reader) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name one, such as historian.backup", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".part-")
	if err != nil {
		return err
	}
	if err = Check(io.TeeReader(backup, file)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return disk.SyncPath(filepath.Dir(path))
}
