package storetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

const keyPadding = " is a key for tests, and for nothing else"

// Key returns the same key for the same name.
func Key(name string) *crypt.Key {
	key, _ := crypt.NewKey([]byte(name + keyPadding)) // it is long enough
	return key
}

// KeyFile writes Key(name) to a new file.
func KeyFile(t testing.TB, name string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(name+keyPadding+"\n"), 0o600))
	return path
}

// EncryptedSettings returns settings for a store in dir that is under Key("store").
func EncryptedSettings(t testing.TB, dir string) store.Settings {
	settings := Settings(dir)
	settings.KeyFile = KeyFile(t, "store")
	return settings
}

// SettingsBySeed returns settings for a new store, which is encrypted if the seed is odd.
func SettingsBySeed(t testing.TB, seed uint64) store.Settings {
	if seed%2 == 1 {
		return EncryptedSettings(t, t.TempDir())
	}
	return Settings(t.TempDir())
}

// Under returns the disk as a store with that key sees it, which it first encrypts if need be. The key may be nil.
func (d *Disk) Under(key *crypt.Key) (disk.Disk, error) {
	ring, err := crypt.Adopt(d, key, logger.NewMockClient())
	return encryptedDisk{ring.Files(d), d, ring.Key()}, err
}

// OpenStore opens the store on the disk, under StoreKey.
func (d *Disk) OpenStore(settings store.Settings, log logger.LoggingClient) (*store.Store, error) {
	files, err := d.Under(d.StoreKey)
	if err != nil {
		return nil, err
	}
	return store.OpenOn(files, settings, log)
}

type encryptedDisk struct {
	storage.Storage
	raw *Disk
	key *crypt.Key
}

func (d encryptedDisk) Usage() (disk.Usage, error) { return d.raw.Usage() }
func (d encryptedDisk) HoldSpare(size int64) error { return d.raw.HoldSpare(size) }
func (d encryptedDisk) Key() *crypt.Key            { return d.key }

// Key implements disk.Disk.
func (*Disk) Key() *crypt.Key { return nil }

// ReadFile implements crypt.Folder, as do the methods below.
func (d *Disk) ReadFile(name string) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	data, ok := d.named[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return data, nil
}

// ReplaceFile takes effect at once, or not at all.
func (d *Disk) ReplaceFile(name string, data []byte) error {
	return d.do("replace", storage.FileDesc{}, func(failed bool) {
		if !failed {
			d.named[name] = data
		}
	})
}

// Rename makes the name durable, but not the content.
func (d *Disk) Rename(from, to storage.FileDesc) error {
	return d.do("rename", to, func(failed bool) {
		if !failed {
			d.files[to] = d.files[from]
			delete(d.files, from)
			clear(d.removed)
		}
	})
}

// FreeSpace is in bytes.
func (d *Disk) FreeSpace() (int64, error) {
	usage, err := d.Usage()
	return usage.Free, err
}
