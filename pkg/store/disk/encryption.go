package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// asidePrefix begins the name of each folder of damaged files.
const asidePrefix = "damaged-"

// Unlock lets an encrypted store be read and written, and changes nothing. A plain store needs no key.
func (f *Folder) Unlock(key *crypt.Key) error {
	ring, err := crypt.Unlock(f.raw(), key)
	f.use(ring)
	return err
}

// Adopt is Unlock that also encrypts a plain store, or rotates the key. See crypt.Adopt.
func (f *Folder) Adopt(key *crypt.Key, log logger.LoggingClient) error {
	ring, err := crypt.Adopt(f.raw(), key, log)
	if ring == nil {
		return Explain(err)
	}
	f.use(ring)
	aside, _ := fs.Glob(os.DirFS(f.Dir), asidePrefix+"*/*") // fails only on a bad pattern
	for _, name := range aside {
		if err := SealFile(filepath.Join(f.Dir, name), f.key); err != nil {
			log.Warnf("A file that a repair set aside may be in clear; delete it: %v", err)
		}
	}
	return nil
}

// raw is the folder without encryption. Call it before use.
func (f *Folder) raw() *Folder { return &Folder{Storage: f.Storage, Dir: f.Dir} }

func (f *Folder) use(ring *crypt.Keyring) { f.Storage, f.key = ring.Files(f.Storage), ring.Key() }

// Key implements Disk.
func (f *Folder) Key() *crypt.Key { return f.key }

// KeyOf checks a key against the store in dir, which may be running. It returns the key together
// with those that the store has had before, or as it is if dir holds no encrypted store.
func KeyOf(dir string, key *crypt.Key) (*crypt.Key, error) {
	ring, err := crypt.ReadKeyring((&Folder{Dir: dir}).ReadFile, key)
	if ring == nil {
		return key, err
	}
	return ring.Key(), nil
}

// SealFile puts a small file under the key, unless the key is nil or the file is absent.
func SealFile(path string, key *crypt.Key) error {
	if key == nil {
		return nil
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && key.HasSealed(content) {
		return nil
	}
	if err == nil {
		content, err = key.Unseal(content)
	}
	if err == nil {
		content, err = key.Seal(content)
	}
	if err == nil {
		err = replaceFile(path, content)
	}
	if err != nil {
		return fmt.Errorf("encrypt %s: %w", path, err)
	}
	return nil
}

// NewAside makes a folder for damaged files, and returns its path.
func (f *Folder) NewAside() (string, error) { return os.MkdirTemp(f.Dir, asidePrefix) }

// SetAside keeps a damaged file's content in a folder from NewAside. It is sealed if the store is encrypted.
func (f *Folder) SetAside(aside, name string, content []byte) error {
	content, err := f.key.Seal(content)
	if err != nil {
		return err
	}
	return WriteSynced(aside, name, content)
}

// ReadFile implements crypt.Folder.
func (f *Folder) ReadFile(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(f.Dir, name))
}

// ReplaceFile implements crypt.Folder. A keyring is written before any file is encrypted, so this is
// the moment to shut out an earlier release, whose repair would take encrypted files for damage.
func (f *Folder) ReplaceFile(name string, data []byte) error {
	if err := f.UpgradeFormat(); err != nil {
		return err
	}
	return replaceFile(filepath.Join(f.Dir, name), data)
}

// FreeSpace implements crypt.Folder.
func (f *Folder) FreeSpace() (int64, error) {
	usage, err := f.Usage()
	return usage.Free, err
}

// replaceFile leaves the old content or the new after a power cut.
func replaceFile(path string, data []byte) error {
	draft := path + ".partial"
	err := os.WriteFile(draft, data, 0o600)
	if err == nil {
		err = SyncPath(draft)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // it may not have been made
		return err
	}
	return SyncPath(filepath.Dir(path))
}
