package store

import (
	"errors"
	"fmt"

	dberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

// LevelDB takes no more writes once a compaction has met damage. Most of a store is the pages of large
// blocks, and a read notices a page that is missing. So a table that has lost only pages is written anew
// without them, and the store goes on. Any other loss could give wrong answers, and needs a repair.

// writesStoppedError is damage that stops all writes. It is an ErrUnavailable too.
type writesStoppedError struct{ error }

func (e writesStoppedError) Unwrap() []error { return []error{e.error, ErrUnavailable} }

// damagedTable returns the table that LevelDB names in an error, or the zero value.
func damagedTable(err error) storage.FileDesc {
	corrupted, ok := errors.AsType[*dberrors.ErrCorrupted](err)
	if !ok || corrupted.Fd.Type != storage.TypeTable {
		return storage.FileDesc{}
	}
	return corrupted.Fd
}

func holdsOnlyPages(first, last []byte) bool { return first[0] == prefixData && last[0] == prefixData }

// mend ends a failure that is from damage, if it can. It needs the writer lock.
func (s *Store) mend() error {
	cause, table := s.failure, damagedTable(s.failure)
	files, isFolder := s.files.Disk.(*disk.Folder)
	if table.Zero() || table == s.beyondMending || !isFolder {
		return cause
	}
	if ldb.CheckSalvageTable(files, table, holdsOnlyPages) != nil {
		s.beyondMending = table
		return cause
	}
	defer s.drain(drainTime)()
	_ = s.unload(errReopened) // it can only repeat the damage
	err := ldb.SalvageTable(files, table, holdsOnlyPages, func(name string, data []byte, _ [][]byte) error {
		aside, err := files.NewAside()
		if err != nil {
			return err
		}
		return files.SetAside(aside, name, data)
	})
	if err != nil {
		s.beyondMending = table
		s.log.Errorf("Could not set the damaged table %s aside: %v", table, err)
	} else {
		s.log.Warnf("Writes go on without the unreadable part of %s. A copy is in %s/damaged-…", table, files.Dir)
		s.noteDamage(fmt.Errorf("%w: a part of %s was unreadable, and has been set aside", ErrDamaged, table))
	}
	s.reopens.Add(1)
	return s.loadOrDegrade()
}
