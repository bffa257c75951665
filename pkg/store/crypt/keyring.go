package crypt

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/syndtr/goleveldb/leveldb/storage"
)

// KeyringFile is kept twice, since all of the store is lost without it.
const KeyringFile = "KEYRING"

var keyringFiles = []string{KeyringFile, KeyringFile + ".copy"}

const dataKeySize = 32

// Folder is where the files lie, as they are on the disk. Its Rename is atomic and durable.
type Folder interface {
	storage.Storage
	// ReadFile reads a file that is not LevelDB's.
	ReadFile(name string) ([]byte, error)
	// ReplaceFile leaves the old content or the new after a power cut, and the new once it has returned.
	ReplaceFile(name string, data []byte) error
	// FreeSpace is in bytes.
	FreeSpace() (int64, error)
}

// Keyring holds the data keys of an encrypted store. A nil Keyring stands for a plain store.
type Keyring struct {
	stored   storedKeyring
	sealed   []byte // the file that it was read from
	key      *Key
	ciphers  map[[keyIDSize]byte]cipher.Block
	newestID [keyIDSize]byte
}

// storedKeyring is what KeyringFile seals, as JSON.
type storedKeyring struct {
	// DataKeys are oldest first. New files take the last.
	DataKeys []dataKey `json:"dataKeys"`
	// UserKeys lets the present key open backups and archives from before a rotation.
	UserKeys string `json:"userKeys"`
	// Encrypting is set while some files may still be plain.
	Encrypting bool `json:"encrypting,omitempty"`
}

type dataKey struct {
	ID  []byte `json:"id"`
	Key []byte `json:"key"`
}

// Key returns the key that the keyring was opened with, and all that the store has had before.
func (r *Keyring) Key() *Key {
	if r == nil {
		return nil
	}
	return r.key
}

// ReadKeyring unseals the first copy of the keyring that it can. It returns nil if there is none.
func ReadKeyring(readFile func(name string) ([]byte, error), key *Key) (*Keyring, error) {
	var refusal, failure error
	for _, name := range keyringFiles {
		sealed, err := readFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r := &Keyring{sealed: sealed, ciphers: map[[keyIDSize]byte]cipher.Block{}}
		if err == nil {
			err = r.unseal(key)
		}
		switch {
		case err == nil:
			return r, nil
		case errors.Is(err, ErrNoKey), errors.Is(err, ErrWrongKey):
			refusal = err
		default:
			failure = fmt.Errorf("the store is encrypted, and neither %s nor its copy can be read: %w", KeyringFile, err)
		}
	}
	return nil, cmp.Or(refusal, failure)
}

func (r *Keyring) unseal(key *Key) error {
	content, err := key.decryptAll(r.sealed)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, &r.stored); err != nil {
		return err
	}
	if len(r.stored.DataKeys) == 0 {
		return errors.New("it holds no data key")
	}
	r.key = key.Replacing(Import(r.stored.UserKeys))
	for _, k := range r.stored.DataKeys {
		if err := r.use(k); err != nil {
			return err
		}
	}
	return nil
}

func (r *Keyring) use(k dataKey) (err error) {
	copy(r.newestID[:], k.ID)
	r.ciphers[r.newestID], err = aes.NewCipher(k.Key)
	return err
}

func (r *Keyring) addDataKey() error {
	k := dataKey{make([]byte, keyIDSize), make([]byte, dataKeySize)}
	_, _ = rand.Read(k.ID) // it never fails
	_, _ = rand.Read(k.Key)
	r.stored.DataKeys = append(r.stored.DataKeys, k)
	return r.use(k)
}

func (r *Keyring) save(folder Folder) error {
	r.stored.UserKeys = r.key.Export()
	content, err := json.Marshal(r.stored)
	if err != nil {
		return err
	}
	r.sealed, err = r.key.Seal(content)
	if err != nil {
		return err
	}
	return r.copyTo(folder)
}

// copyTo writes each copy of the keyring that is not as it should be.
func (r *Keyring) copyTo(folder Folder) error {
	for _, name := range keyringFiles {
		found, _ := folder.ReadFile(name) // an unreadable copy is replaced too
		if bytes.Equal(found, r.sealed) {
			continue
		}
		if err := folder.ReplaceFile(name, r.sealed); err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
	}
	return nil
}

// Unlock returns a store's keyring, and changes nothing. It returns nil for a plain store, whatever the key.
func Unlock(folder Folder, key *Key) (*Keyring, error) {
	r, err := findKeyring(folder, key)
	if r != nil && r.stored.Encrypting {
		return nil, errors.New("the store is only partly encrypted; start the service with the key, and it goes on")
	}
	return r, err
}

// findKeyring does not take a store that has lost its keyring for a plain one, which a repair would empty.
func findKeyring(folder Folder, key *Key) (*Keyring, error) {
	r, err := ReadKeyring(folder.ReadFile, key)
	if r != nil || err != nil {
		return r, err
	}
	all, err := folder.List(databaseFiles)
	if err != nil {
		return nil, err
	}
	const sample = 8
	isEncrypted := func(fd storage.FileDesc) bool { return startsWithLabel(folder, fd) }
	if slices.ContainsFunc(all[:min(len(all), sample)], isEncrypted) {
		return nil, fmt.Errorf("the store is encrypted, and its file %s is missing; put it back, or restore a backup",
			KeyringFile)
	}
	return nil, nil
}

func startsWithLabel(folder Folder, fd storage.FileDesc) bool {
	file, err := folder.Open(fd)
	if err != nil {
		return false // LevelDB will report it
	}
	defer file.Close()
	start := make([]byte, labelSize)
	_, _ = file.ReadAt(start, 0) // a shorter file does not parse
	_, ok := parseLabel(start)
	return ok
}

// Adopt is Unlock that also puts the store under the key, unless that is nil. It encrypts a plain store,
// and rotates one that is under a key that this one replaces. After a power cut, it goes on where it was.
func Adopt(folder Folder, key *Key, log logger.LoggingClient) (*Keyring, error) {
	r, err := findKeyring(folder, key)
	switch {
	case err != nil || key == nil:
		return nil, err
	case r == nil:
		r = &Keyring{key: key, ciphers: map[[keyIDSize]byte]cipher.Block{}, stored: storedKeyring{Encrypting: true}}
		if err := checkRoomToEncrypt(folder); err != nil {
			return nil, err
		}
		if err := r.renew(folder); err != nil {
			return nil, err
		}
	case !key.HasSealed(r.sealed):
		if err := r.renew(folder); err != nil {
			return nil, err
		}
		log.Info("The store's key has been rotated, and the previous key no longer opens it")
	default:
		if err := r.copyTo(folder); err != nil {
			log.Warnf("The store has only one good copy of its keyring: %v", err) // a full disk must not stop the start
		}
	}
	if r.stored.Encrypting {
		if err := r.encryptAll(folder, log); err != nil {
			return nil, fmt.Errorf("encrypt the store: %w", err)
		}
	}
	return r, nil
}

// renew seals the keyring with the present key. New files get a data key that no earlier key has sealed.
func (r *Keyring) renew(folder Folder) error {
	if err := r.addDataKey(); err != nil {
		return err
	}
	return r.save(folder)
}
