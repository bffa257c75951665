package store

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/migrate"
)

var errNotMigrated = errors.New("the store has an earlier storage format; " +
	"start the service on it once, with a disk that takes writes, to migrate it")

// upgrade brings a database that has just been opened to the present format, if it may write to it.
func (s *Store) upgrade(db *database) error {
	if !db.readOnly {
		return s.migrate(db, nil)
	}
	needed, err := migrate.IsNeeded(db.DB)
	if needed {
		return cmp.Or(migrate.Check(db.DB), errNotMigrated)
	}
	return err
}

// migrate does nothing to a store of the present format. For lose, see migrate.Options.
func (s *Store) migrate(db *database, lose func(*block.Header)) error {
	needed, err := migrate.IsNeeded(db.DB)
	if err != nil {
		return err
	}
	if needed {
		usage, err := s.files.Usage()
		if err != nil {
			return err
		}
		if least := commitRoom/2 + 4*s.budget.tableSize; usage.Free < least {
			return fmt.Errorf("%w: migrating the store needs %s of free space, and there is %s",
				ErrFull, size(least), size(usage.Free))
		}
	}
	// From here on, an earlier release must refuse the folder.
	if folder, ok := s.files.Disk.(*disk.Folder); ok {
		if err := folder.UpgradeFormat(); err != nil {
			return err
		}
	}
	if !needed {
		return nil
	}
	defer s.files.Borrow()() // it frees as it goes
	step := int(min(stepBytes, s.budget.tableSize))
	return migrate.Run(db.DB, migrate.Options{StepBytes: step, Progress: s.log.Infof, Lose: lose})
}
