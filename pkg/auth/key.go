package auth

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

const minKeyBytes = 32

// KeyName is the key's file in the data folder.
const KeyName = "token.key"

// A Key signs and checks tokens.
type Key []byte

// KeyPath is where the key of the service with that data folder lies.
func (s Settings) KeyPath(dataDir string) string {
	return cmp.Or(s.KeyFile, filepath.Join(dataDir, KeyName))
}

// LoadKey reads the key, and first makes one if the file is not there.
// Unless storeKey is nil, it seals a new file.
func LoadKey(path string, storeKey *crypt.Key) (key Key, created bool, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createKey(path, storeKey)
		created = err == nil
		if created || errors.Is(err, fs.ErrExist) { // another process was first
			content, err = os.ReadFile(path)
		}
	}
	if err == nil {
		content, err = storeKey.Unseal(content)
	}
	if err != nil {
		return nil, false, fmt.Errorf("load the token key: %w", err)
	}
	if key = bytes.TrimSpace(content); len(key) < minKeyBytes {
		return nil, false, fmt.Errorf("the token key in %s is shorter than %d bytes; delete the file to get a new key", path, minKeyBytes)
	}
	return key, created, nil
}

func createKey(path string, storeKey *crypt.Key) error {
	content, err := storeKey.Seal([]byte(rand.Text() + rand.Text() + "\n"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
