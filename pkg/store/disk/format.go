package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The format's name is in a file of its own, so that a newer store is refused
// before LevelDB replays its journal.
const (
	formatFile   = "FORMAT"
	formatFamily = "app-historian storage format "
	// Format names the layout of the records.
	Format = formatFamily + "2"
	// EarlierFormat is one that is migrated when the store is opened.
	EarlierFormat = formatFamily + "1"
)

// checkFormat refuses a folder that this release cannot read, and reports whether it holds no store yet.
func checkFormat(dir string) (isNew bool, err error) {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	name := strings.TrimSpace(string(text))
	if name == Format || name == EarlierFormat {
		return false, nil
	}
	if strings.HasPrefix(name, formatFamily) && strings.Trim(name[len(formatFamily):], "0123456789") == "" {
		return false, fmt.Errorf("%w: the folder holds %.60q and this release reads %q; run the release that wrote it",
			ErrFormat, name, Format)
	}
	if _, err := os.Stat(filepath.Join(dir, "CURRENT")); err == nil {
		return false, fmt.Errorf("%w: the folder holds a database whose %s file is missing or unreadable. "+
			"If it is ours, write the line %q to that file; if not, choose another folder", ErrFormat, formatFile, Format)
	}
	return true, nil
}

// WriteFormat marks the folder as one of this release's format.
func (f *Folder) WriteFormat() error { return WriteSynced(f.Dir, formatFile, []byte(Format+"\n")) }

// UpgradeFormat marks a folder of the earlier format as one of this release's. It changes
// one character in place, so a power cut leaves the one name or the other.
func (f *Folder) UpgradeFormat() error {
	path := filepath.Join(f.Dir, formatFile)
	text, err := os.ReadFile(path)
	at := strings.Index(string(text), EarlierFormat)
	if err != nil || at < 0 {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt([]byte(Format), int64(at))
	return errors.Join(err, file.Sync(), file.Close())
}
