package crypt

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"golang.org/x/time/rate"

	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// A plain store is encrypted one file at a time. Each is copied to a draft, which then takes its
// place. LevelDB sees the same bytes before and after, so the records' format does not matter.

const databaseFiles = storage.TypeManifest | storage.TypeJournal | storage.TypeTable

var draftFile = storage.FileDesc{Type: storage.TypeTemp}

// checkRoomToEncrypt refuses to begin what could not end, while the store still opens without a key.
func checkRoomToEncrypt(folder Folder) error {
	all, err := folder.List(databaseFiles)
	if err != nil {
		return err
	}
	const diskBlock = 4 << 10
	var largest, growth int64
	for _, fd := range all {
		size, err := ldb.FileSize(folder, fd)
		if err != nil {
			return err
		}
		largest = max(largest, size)
		growth += (size/frameContent+1)*headerSize + diskBlock
	}
	free, err := folder.FreeSpace()
	if needed := largest + growth; err == nil && free < needed {
		return fmt.Errorf("to encrypt the store takes %s of free space, and there is %s; free some, or start without a key",
			humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(free)))
	}
	return err
}

func (r *Keyring) encryptAll(folder Folder, log logger.LoggingClient) error {
	all, err := folder.List(databaseFiles)
	if err != nil {
		return err
	}
	progress := rate.Sometimes{Interval: 5 * time.Second}
	for i, fd := range all {
		progress.Do(func() { log.Infof("Encrypting the store: %d of %d files are done", i, len(all)) })
		if err := r.encryptFile(folder, fd); err != nil {
			return err
		}
	}
	r.stored.Encrypting = false
	if err := r.save(folder); err != nil {
		return err
	}
	log.Info("The store is now encrypted. Keep a copy of its key elsewhere: without it, nothing can be read")
	return nil
}

// encryptFile passes over a file that is encrypted already.
func (r *Keyring) encryptFile(folder Folder, fd storage.FileDesc) error {
	plain, err := folder.Open(fd)
	if err != nil {
		return err
	}
	defer plain.Close()
	size, err := plain.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	l, err := findLabel(plain, size)
	if err != nil || l != nil && r.ciphers[l.keyID] != nil {
		return err
	}
	draft, err := r.Files(folder).Create(draftFile)
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, io.NewSectionReader(plain, 0, size))
	if err == nil {
		err = draft.Sync()
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return errors.Join(err, folder.Remove(draftFile))
	}
	return folder.Rename(draftFile, fd)
}
