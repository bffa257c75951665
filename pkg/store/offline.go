package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
)

var errReadOnly = errors.New("the store is open for reading only")

// OpenReadOnly opens a stopped store and changes nothing in its folder.
func OpenReadOnly(dir string) (*Store, error) {
	files, err := openExisting(dir, true)
	if err != nil {
		return nil, err
	}
	s, err := loadReadOnly(files)
	if err = errors.Join(checkFinished(dir), err); err != nil {
		return nil, errors.Join(advise(err, dir), files.Close())
	}
	return s, nil
}

// offlineStore is not yet loaded, and has no merger.
func offlineStore(files *folder) (*Store, error) {
	s, err := newStore(files, Settings{Dir: files.dir, KeepReadingIDs: true, SegmentSize: rebuiltSegmentSize}, logger.NewMockClient())
	s.readOnly, s.failure = true, errReadOnly
	return s, err
}

func loadReadOnly(files *folder) (*Store, error) {
	s, err := offlineStore(files)
	if err == nil {
		err = s.load(true)
	}
	return s, err
}

// Verify reads every byte of a stopped store and returns all that is wrong with it. It changes nothing.
func Verify(ctx context.Context, dir string) (problems []error, err error) {
	files, err := openExisting(dir, true)
	if err != nil {
		return nil, err
	}
	problems, err = verify(ctx, files)
	if unfinished := checkFinished(dir); unfinished != nil {
		problems = append(problems, unfinished)
	}
	return problems, errors.Join(err, files.Close())
}

func verify(ctx context.Context, files *folder) ([]error, error) {
	in, err := inspect(files)
	if err != nil {
		return nil, err
	}
	opens := len(in.problems) == 0 && !in.isUnborn()
	for _, number := range in.tablesInUse() {
		data, err := readFile(files, tableFile(number))
		if errors.Is(err, fs.ErrNotExist) {
			continue // already reported
		} else if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if t := readTable(data); t.unreadable != nil {
			in.report(tableFile(number), "has %d unreadable bytes, from byte %d on", totalSize(t.unreadable), t.firstFault)
		}
	}
	if !opens {
		return in.problems, nil
	}
	s, err := loadReadOnly(files)
	if errors.Is(err, ErrDamaged) {
		return append(in.problems, err), nil
	} else if err != nil {
		return nil, err
	}
	problems, err := s.problems(ctx)
	return append(in.problems, problems...), errors.Join(err, s.unload(ErrClosed))
}

// tablesInUse is every table there is if the manifest cannot say.
func (in *inspection) tablesInUse() (numbers []int64) {
	if in.listIsSound {
		return slices.Sorted(maps.Keys(in.tables))
	}
	for _, fd := range in.present {
		if fd == tableFile(fd.Num) {
			numbers = append(numbers, fd.Num)
		}
	}
	return numbers
}

func totalSize(stretches [][]byte) (size int) {
	for _, stretch := range stretches {
		size += len(stretch)
	}
	return size
}

// Repair makes a stopped store sound again, with all that can still be read.
// It leaves a sound store as it is. If it is interrupted, the store refuses to
// open until it has been run again.
func Repair(ctx context.Context, dir string) (report Repaired, err error) {
	if unfinished(dir) == restoreCommand {
		return report, checkFinished(dir)
	}
	files, err := openExisting(dir, false)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(explain(err), files.Close()) }()
	if report.Problems, err = verify(ctx, files); err != nil {
		return report, err
	}
	if interrupted := checkFinished(dir); interrupted != nil {
		report.Problems = append(report.Problems, interrupted)
	}
	if len(report.Problems) == 0 {
		return report, nil
	}
	if err := files.begin("repair"); err != nil {
		return report, err
	}
	saved, err := salvage(ctx, files)
	if err != nil {
		return report, err
	}
	report.Aside = saved.aside
	if err := rebuild(ctx, files, saved.traces, &report); err != nil {
		return report, err
	}
	if left, err := verify(ctx, files); err != nil || len(left) > 0 {
		return report, fmt.Errorf("the repair did not succeed: %w", errors.Join(append(left, err)...))
	}
	return report, files.finish()
}
