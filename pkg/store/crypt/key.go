// Package crypt encrypts a store at rest.
//
// LevelDB's files are encrypted with AES-256 in counter mode, under random data keys. Those lie in
// the keyring, which the user's Key seals. All that is written in one go is sealed in the age format:
// the keyring, backups, archives and small files. docs/encryption.md says what this protects against.
package crypt

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// A key's size in bytes. The upper bound stops a device, such as /dev/urandom, from passing for a key file.
const shortestKey, longestKey = 32, 64 << 10

// The refusals of encrypted data. Neither changes any file.
var (
	ErrNoKey = errors.New("it is encrypted, and no key was given; " +
		"name the key's file in HISTORIAN_STORE_KEYFILE")
	ErrWrongKey = errors.New("the key is wrong: it is encrypted with another key")
)

// Key is the user's key, with those that it has replaced. It seals with the first, and unseals with any.
// A nil Key stands for no encryption. A Key never changes.
type Key struct {
	// passphrases are the SHA-256 of each key, in hexadecimal.
	passphrases []string
}

// NewKey takes random bytes, or random text. White space around a text does not count.
func NewKey(material []byte) (*Key, error) {
	text := bytes.TrimSpace(material)
	if !slices.ContainsFunc(text, func(b byte) bool { return b > '~' || b < '\t' }) {
		material = text
	}
	if len(material) < shortestKey {
		return nil, fmt.Errorf("the key has %d bytes, and needs at least %d random ones", len(material), shortestKey)
	}
	sum := sha256.Sum256(material)
	return &Key{[]string{hex.EncodeToString(sum[:])}}, nil
}

// ReadKey reads a key file. It returns nil if path is empty.
func ReadKey(path string) (*Key, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		// The path stays out of the message, in case it is the key itself that was put in the setting.
		return nil, fmt.Errorf("the key file cannot be opened: %w", errors.Unwrap(err))
	}
	defer file.Close()
	material, err := io.ReadAll(io.LimitReader(file, longestKey+1))
	if err != nil {
		return nil, fmt.Errorf("the key file cannot be read: %w", err)
	}
	if len(material) > longestKey {
		return nil, fmt.Errorf("%s is over %d bytes long, and so is no key file", path, longestKey)
	}
	return NewKey(material)
}

// Replacing returns a key that also unseals what previous does. previous may be nil.
func (k *Key) Replacing(previous *Key) *Key {
	if k == nil || previous == nil {
		return k
	}
	all := slices.Clone(k.passphrases)
	for _, passphrase := range previous.passphrases {
		if !slices.Contains(all, passphrase) {
			all = append(all, passphrase)
		}
	}
	return &Key{all}
}

// Export gives the key and those that it has replaced, as one line. Write it only to what the key seals.
func (k *Key) Export() string { return strings.Join(k.passphrases, " ") }

// Import is the reverse of Export.
func Import(line string) *Key { return &Key{strings.Fields(line)} }

// Format keeps the key out of logs and errors.
func (*Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "<key>") }
