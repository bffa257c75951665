package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
)

var errReadOnly = errors.New("the store is open for reading only")

// OpenReadOnly opens a stopped store and changes nothing in its folder.
// Here and in the other offline tools, a plain store needs no key.
func OpenReadOnly(dir string, key *crypt.Key) (*Store, error) {
	files, err := disk.OpenExisting(dir, true, key)
	if err != nil {
		return nil, err
	}
	s, err := loadReadOnly(files)
	if err = errors.Join(disk.CheckFinished(dir), err); err != nil {
		return nil, errors.Join(advise(err, dir), files.Close())
	}
	return s, nil
}

// offlineStore is not yet loaded, and has no merger.
func offlineStore(files *disk.Folder) (*Store, error) {
	s, err := newStore(files, Settings{Dir: files.Dir, KeepReadingIDs: true, SegmentSize: rebuiltSegmentSize}, logger.NewMockClient())
	s.readOnly, s.failure = true, errReadOnly
	return s, err
}

func loadReadOnly(files *disk.Folder) (*Store, error) {
	s, err := offlineStore(files)
	if err == nil {
		err = s.load(true)
	}
	return s, err
}

// Verify reads every byte of a stopped store and returns all that is wrong with it. It changes nothing.
func Verify(ctx context.Context, dir string, key *crypt.Key) (problems []error, err error) {
	files, err := disk.OpenExisting(dir, true, key)
	if err != nil {
		return nil, err
	}
	problems, err = verify(ctx, files)
	if unfinished := disk.CheckFinished(dir); unfinished != nil {
		problems = append(problems, unfinished)
	}
	return problems, errors.Join(err, files.Close())
}

func verify(ctx context.Context, files *disk.Folder) ([]error, error) {
	in, err := ldb.Inspect(files)
	if err != nil {
		return nil, err
	}
	opens := len(in.Problems) == 0 && !in.IsUnborn()
	if err := in.ReadTables(ctx); err != nil {
		return nil, err
	}
	if !opens {
		return in.Problems, nil
	}
	s, err := loadReadOnly(files)
	switch {
	case errors.Is(err, errNotMigrated):
		return in.Problems, nil // its checksums hold, and it can be migrated
	case errors.Is(err, ErrDamaged):
		return append(in.Problems, err), nil
	case err != nil:
		return nil, err
	}
	problems, err := s.problems(ctx)
	return append(in.Problems, problems...), errors.Join(err, s.unload(ErrClosed))
}

// Repair makes a stopped store sound again, with all that can still be read.
// It leaves a sound store as it is. If it is interrupted, the store refuses to
// open until it has been run again.
func Repair(ctx context.Context, dir string, key *crypt.Key) (report Repaired, err error) {
	if disk.Unfinished(dir) == restoreCommand {
		return report, disk.CheckFinished(dir)
	}
	files, err := disk.OpenExisting(dir, false, key)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(disk.Explain(err), files.Close()) }()
	if report.Problems, err = verify(ctx, files); err != nil {
		return report, err
	}
	if interrupted := disk.CheckFinished(dir); interrupted != nil {
		report.Problems = append(report.Problems, interrupted)
	}
	if len(report.Problems) == 0 {
		return report, nil
	}
	if err := files.Begin("repair"); err != nil {
		return report, err
	}
	var traces []*block.Header
	err = ldb.Salvage(ctx, files, func(name string, data []byte, unreadable [][]byte) (err error) {
		for _, stretch := range unreadable {
			traces = append(traces, tracesIn(stretch)...)
		}
		if report.Aside == "" {
			if report.Aside, err = files.NewAside(); err != nil {
				return err
			}
		}
		return files.SetAside(report.Aside, name, data)
	})
	if err != nil {
		return report, err
	}
	if err := rebuild(ctx, files, traces, &report); err != nil {
		return report, err
	}
	if left, err := verify(ctx, files); err != nil || len(left) > 0 {
		return report, fmt.Errorf("the repair did not succeed: %w", errors.Join(append(left, err)...))
	}
	return report, files.Finish()
}
