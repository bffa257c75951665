package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	dberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/storage"
)

// inspection is a look at the files before LevelDB opens them. Left alone, it
// would skip what it cannot read and then delete the evidence.
type inspection struct {
	files storage.Storage
	manifest
	present      []storage.FileDesc // in order of number
	manifestFile storage.FileDesc
	// intact is how much of the manifest and of each journal precedes a torn write.
	intact   map[storage.FileDesc]int64
	problems []error
	// listIsSound says that the manifest can be trusted to list the tables.
	listIsSound bool
}

func tableFile(number int64) storage.FileDesc {
	return storage.FileDesc{Type: storage.TypeTable, Num: number}
}

func damagedFile(name any, format string, args ...any) error {
	return fmt.Errorf("%w: %v %s", ErrDamaged, name, fmt.Sprintf(format, args...))
}

func newInspection(files storage.Storage) *inspection {
	return &inspection{files: files, manifest: manifest{tables: map[int64]listedTable{}}, intact: map[storage.FileDesc]int64{}}
}

// inspect changes nothing. It fails only if the disk does; damage is in problems.
func inspect(files storage.Storage) (*inspection, error) {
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

// isUnborn says that the database was never made, or that a power cut interrupted its making.
func (in *inspection) isUnborn() bool {
	return in.manifestFile.Zero() && !slices.ContainsFunc(in.present, func(fd storage.FileDesc) bool { return fd.Num > 0 })
}

func (in *inspection) report(name any, format string, args ...any) {
	in.problems = append(in.problems, damagedFile(name, format, args...))
}

func (in *inspection) readManifest() error {
	fd, err := in.files.GetMeta()
	if errors.Is(err, fs.ErrNotExist) || dberrors.IsCorrupted(err) {
		if !in.isUnborn() {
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
func (in *inspection) findListed() error {
	missing := false
	for _, number := range slices.Sorted(maps.Keys(in.tables)) {
		fd := tableFile(number)
		switch size, err := fileSize(in.files, fd); {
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
func (in *inspection) journals() []storage.FileDesc {
	return slices.DeleteFunc(slices.Clone(in.present), func(fd storage.FileDesc) bool {
		return fd.Type != storage.TypeJournal || in.listIsSound && fd.Num < in.journal
	})
}

// readJournals also follows the sequence numbers, which show a journal that has lost its end when another follows it.
func (in *inspection) readJournals() error {
	next := in.sequence + 1
	for _, fd := range in.journals() {
		data, err := readFile(in.files, fd)
		if err != nil {
			return err
		}
		file := readJournal(data)
		if in.intact[fd] = int64(file.intact); file.hasHole {
			in.report(fd, "is unreadable at byte %d, ahead of later writes", file.intact)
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

// inspected shows LevelDB no torn write, of which it would believe a part, and no table that would crash it.
type inspected struct {
	storage.Storage
	intact map[storage.FileDesc]int64
}

type fileSection struct {
	*io.SectionReader
	io.Closer
}

func (in inspected) Open(fd storage.FileDesc) (storage.Reader, error) {
	file, err := in.Storage.Open(fd)
	if fd.Type == storage.TypeTable {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, &storage.ErrCorrupted{Fd: fd, Err: err}
		}
		return tableReader{file, fd}, err
	}
	if size, ok := in.intact[fd]; ok && err == nil {
		return fileSection{io.NewSectionReader(file, 0, size), file}, nil
	}
	return file, err
}

// tableReader checks what LevelDB does not: that a read is whole, and that the
// footer, which has no checksum, points into the file.
type tableReader struct {
	storage.Reader
	fd storage.FileDesc
}

func (r tableReader) ReadAt(data []byte, offset int64) (int, error) {
	n, err := r.Reader.ReadAt(data, offset)
	if n < len(data) && errors.Is(err, io.EOF) {
		return n, &storage.ErrCorrupted{Fd: r.fd, Err: errors.New("the table is cut short")}
	}
	if n == footerSize && string(data[footerSize-len(tableMagic):]) == tableMagic {
		for handles, i := data, 0; i < 4; i++ {
			value, width := binary.Uvarint(handles)
			if width <= 0 || value > uint64(offset) {
				return n, &storage.ErrCorrupted{Fd: r.fd, Err: errors.New("the table's footer is unreadable")}
			}
			handles = handles[width:]
		}
	}
	return n, err
}

func fileSize(files storage.Storage, fd storage.FileDesc) (int64, error) {
	file, err := files.Open(fd)
	if err != nil {
		return 0, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	return size, errors.Join(err, file.Close())
}

func readFile(files storage.Storage, fd storage.FileDesc) ([]byte, error) {
	file, err := files.Open(fd)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	return data, errors.Join(err, file.Close())
}

func writeFile(files storage.Storage, fd storage.FileDesc, data []byte) error {
	file, err := files.Create(fd)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
