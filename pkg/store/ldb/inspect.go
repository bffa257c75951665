package ldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	dberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/storage"
)

// Inspection is a look at the files before LevelDB opens them. Left alone, it
// would skip what it cannot read and then delete the evidence.
type Inspection struct {
	// Problems are the damage found. Each is an ErrDamaged.
	Problems []error

	files storage.Storage
	manifest
	present      []storage.FileDesc // in order of number
	manifestFile storage.FileDesc
	// intact is how much of the manifest and of each journal precedes a torn write.
	intact map[storage.FileDesc]int64
	// listIsSound says that the manifest can be trusted to list the tables.
	listIsSound bool
}

func newInspection(files storage.Storage) *Inspection {
	return &Inspection{files: files, manifest: manifest{tables: map[int64]listedTable{}}, intact: map[storage.FileDesc]int64{}}
}

// Inspect changes nothing. It fails only if the disk does; damage is in Problems.
func Inspect(files storage.Storage) (*Inspection, error) {
	in := newInspection(files)
	var err error
	if in.present, err = files.List(storage.TypeManifest | storage.TypeJournal | storage.TypeTable); err != nil {
		return nil, err
	}
	slices.SortFunc(in.present, func(a, b storage.FileDesc) int { return cmp.Compare(a.Num, b.Num) })
	if err := in.readManifest(); err != nil {
		return nil, err
	}
	if in.listIsSound {
		if err := in.findListed(); err != nil {
			return nil, err
		}
	}
	return in, in.readJournals()
}

// IsUnborn says that the database was never made, or that a power cut interrupted its making.
func (in *Inspection) IsUnborn() bool {
	return in.manifestFile.Zero() && !slices.ContainsFunc(in.present, func(fd storage.FileDesc) bool { return fd.Num > 0 })
}

// RemoveFiles clears away what an unborn database has left.
func (in *Inspection) RemoveFiles() error {
	for _, fd := range in.present {
		if err := in.files.Remove(fd); err != nil {
			return err
		}
	}
	return nil
}

// FirstKeys returns the lowest key of each table that the manifest lists.
func FirstKeys(files storage.Storage) (keys [][]byte, err error) {
	in := newInspection(files)
	err = in.readManifest()
	for _, table := range in.tables {
		keys = append(keys, slices.Clip(table.first[:len(table.first)-keyTrailer]))
	}
	return keys, err
}

func (in *Inspection) report(name any, format string, args ...any) {
	in.Problems = append(in.Problems, fmt.Errorf("%w: %v %s", ErrDamaged, name, fmt.Sprintf(format, args...)))
}

func (in *Inspection) readManifest() error {
	fd, err := in.files.GetMeta()
	if errors.Is(err, fs.ErrNotExist) || dberrors.IsCorrupted(err) {
		if !in.IsUnborn() {
			in.report("CURRENT", "is missing or unreadable, or the manifest that it names is missing")
		}
		return nil
	} else if err != nil {
		return err
	}
	data, err := readFile(in.files, fd)
	if err != nil {
		return err
	}
	file := readJournal(data)
	in.manifestFile, in.intact[fd], in.listIsSound = fd, int64(file.intact), !file.hasHole && file.intact > 0
	for _, edit := range file.records {
		in.listIsSound = in.listIsSound && in.apply(edit) == nil
	}
	if !in.listIsSound {
		in.report(fd, "is unreadable at byte %d", file.intact)
	}
	return nil
}

// findListed also catches a manifest that has lost its end: files are deleted only once it says so.
func (in *Inspection) findListed() error {
	missing := false
	for _, number := range slices.Sorted(maps.Keys(in.tables)) {
		fd := tableFile(number)
		switch size, err := FileSize(in.files, fd); {
		case errors.Is(err, fs.ErrNotExist):
			missing = true
			in.report(fd, "is missing")
		case err != nil:
			return err
		case size != in.tables[number].size:
			in.report(fd, "has %d bytes and should have %d", size, in.tables[number].size)
		}
	}
	if fd := (storage.FileDesc{Type: storage.TypeJournal, Num: in.journal}); in.journal > 0 && !slices.Contains(in.present, fd) {
		missing = true
		in.report(fd, "is missing")
	}
	if missing && slices.ContainsFunc(in.present, func(fd storage.FileDesc) bool {
		_, listed := in.tables[fd.Num]
		return fd.Type == storage.TypeTable && !listed
	}) {
		in.listIsSound = false
		in.report(in.manifestFile, "does not list every table; it may have lost its end")
	}
	return nil
}

// journals lists those whose changes may be in no table, oldest first.
func (in *Inspection) journals() []storage.FileDesc {
	return slices.DeleteFunc(slices.Clone(in.present), func(fd storage.FileDesc) bool {
		return fd.Type != storage.TypeJournal || in.listIsSound && fd.Num < in.journal
	})
}

// readJournals also follows the sequence numbers, which show a journal that has lost its end when another follows it.
func (in *Inspection) readJournals() error {
	next := in.sequence + 1
	for _, fd := range in.journals() {
		data, err := readFile(in.files, fd)
		if err != nil {
			return err
		}
		file := skimJournal(data, batchHeader)
		if in.intact[fd] = int64(file.intact); file.hasHole {
			in.report(fd, "is unreadable at byte %d, ahead of later writes", file.intact)
		} else if isUndecipherable(in.files, fd) {
			in.report(fd, "has lost its start, without which it cannot be decrypted")
		}
		for _, batch := range file.records {
			first, count := readBatchHeader(batch)
			if first != next && in.listIsSound && !file.hasHole {
				in.report(fd, "goes on from change %d, and change %d is nowhere", first, next)
			}
			next = first + count
		}
	}
	return nil
}

// ReadTables reads every table whole, and adds what it finds to Problems.
func (in *Inspection) ReadTables(ctx context.Context) error {
	for _, number := range in.tablesInUse() {
		data, err := readFile(in.files, tableFile(number))
		if errors.Is(err, fs.ErrNotExist) {
			continue // already reported
		} else if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if t := readTable(data); t.unreadable != nil {
			in.report(tableFile(number), "has %d unreadable bytes, from byte %d on", totalSize(t.unreadable), t.firstFault)
		}
	}
	return nil
}

// tablesInUse is every table there is if the manifest cannot say.
func (in *Inspection) tablesInUse() (numbers []int64) {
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
