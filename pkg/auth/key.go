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
)

const minKeyBytes = 32

// A Key signs and checks tokens.
type Key []byte

// KeyPath is where the key of the service with that data folder lies.
func (s Settings) KeyPath(dataDir string) string {
	return cmp.Or(s.KeyFile, filepath.Join(dataDir, "token.key"))
}

// LoadKey reads the key, and first makes one if the file is not there.
func LoadKey(path string) (key Key, created bool, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createKey(path)
		created = err == nil
		if created || errors.Is(err, fs.ErrExist) { // another process was first
			content, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, false, fmt.Errorf("load the token key: %w", err)
	}
	if key = bytes.TrimSpace(content); len(key) < minKeyBytes {
		return nil, false, fmt.Errorf("the token key in %s is shorter than %d bytes; delete the file to get a new key", path, minKeyBytes)
	}
	return key, created, nil
}

func createKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(rand.Text() + rand.Text() + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
