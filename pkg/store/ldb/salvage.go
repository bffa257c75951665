package ldb

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/storage"
)

// A Keeper is handed each damaged file, and the stretches of it that could not be read.
// LevelDB deletes the original when it next opens.
type Keeper func(name string, data []byte, unreadable [][]byte) error

type salvager struct {
	*Inspection
	next manifest
	keep Keeper
}

// Salvage makes files that LevelDB can open out of every change that can be
// read. Sound tables stay as they are, so it needs little room. Nothing takes
// effect until the new manifest does.
func Salvage(ctx context.Context, files storage.Storage, keep Keeper) error {
	in, err := Inspect(files)
	if err != nil {
		return err
	}
	s := newSalvager(in, keep)
	for _, number := range in.tablesInUse() {
		if err := errors.Join(s.saveTable(number), ctx.Err()); err != nil {
			return err
		}
	}
	return s.finish()
}

func newSalvager(in *Inspection, keep Keeper) *salvager {
	next := manifest{nextFile: in.nextFile, sequence: in.sequence, tables: map[int64]listedTable{}}
	for _, fd := range in.present {
		next.nextFile = max(next.nextFile, fd.Num+1)
	}
	return &salvager{Inspection: in, keep: keep, next: next}
}

// finish saves the journals, and puts the new manifest in force.
func (s *salvager) finish() (err error) {
	files, journals := s.files, s.journals()
	for _, fd := range s.present {
		if slices.Contains(journals, fd) {
			err = s.saveJournal(fd)
		} else if fd.Type == storage.TypeManifest && !s.listIsSound {
			err = s.setAside(fd, nil)
		}
		if err != nil {
			return err
		}
	}
	journal, list := s.newFile(storage.TypeJournal), s.newFile(storage.TypeManifest)
	s.next.journal = journal.Num
	data, err := s.next.encode()
	if err := errors.Join(err, WriteFile(files, journal, nil), WriteFile(files, list, data)); err != nil {
		return err
	}
	return files.SetMeta(list)
}

func (s *salvager) newFile(kind storage.FileType) storage.FileDesc {
	s.next.nextFile++
	return storage.FileDesc{Type: kind, Num: s.next.nextFile - 1}
}

func (s *salvager) setAside(fd storage.FileDesc, unreadable [][]byte) error {
	data, err := readFile(s.files, fd)
	if err != nil {
		return err
	}
	return s.keep(fd.String(), data, unreadable)
}

// saveTable keeps a table on its level. Level 0 suits any table, if the manifest cannot say.
func (s *salvager) saveTable(number int64) error {
	data, err := readFile(s.files, tableFile(number))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var level uint64
	if s.listIsSound {
		level = s.tables[number].level
	}
	t := readTable(data)
	if t.unreadable == nil {
		s.list(number, level, len(data), t.changes)
		return nil
	}
	if err := s.setAside(tableFile(number), t.unreadable); err != nil {
		return err
	}
	return s.addTable(level, t.changes)
}

func (s *salvager) list(number int64, level uint64, size int, changes []change) {
	for _, c := range changes {
		s.next.sequence = max(s.next.sequence, c.sequence())
	}
	if len(changes) > 0 {
		s.next.tables[number] = listedTable{level, int64(size), changes[0].key, changes[len(changes)-1].key}
	}
}

func (s *salvager) addTable(level uint64, changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	data, err := encodeTable(changes)
	if err != nil {
		return err
	}
	fd := s.newFile(storage.TypeTable)
	s.list(fd.Num, level, len(data), changes)
	return WriteFile(s.files, fd, data)
}

// saveJournal turns a journal's readable batches into a table.
func (s *salvager) saveJournal(fd storage.FileDesc) error {
	data, err := readFile(s.files, fd)
	if err != nil {
		return err
	}
	file := readJournal(data)
	if file.unreadable != nil {
		if err := s.setAside(fd, file.unreadable); err != nil {
			return err
		}
	}
	var all batchChanges
	for _, record := range file.records {
		var batch leveldb.Batch
		// A record out of order is no batch, but part of a reading's value in one that is damaged.
		if first, count := readBatchHeader(record); count > 0 && first >= all.sequence && batch.Load(record[batchHeader:]) == nil {
			all.sequence = first
			if err := batch.Replay(&all); err != nil {
				return err
			}
		}
	}
	slices.SortFunc(all.changes, func(a, b change) int { return changeOrder{}.Compare(a.key, b.key) })
	return s.addTable(0, all.changes)
}

// batchChanges is a leveldb.BatchReplay.
type batchChanges struct {
	changes  []change
	sequence uint64
}

func (b *batchChanges) Put(key, value []byte) { b.add(key, value, 1) }
func (b *batchChanges) Delete(key []byte)     { b.add(key, nil, 0) }

func (b *batchChanges) add(key, value []byte, kind uint64) {
	b.changes = append(b.changes, change{binary.LittleEndian.AppendUint64(slices.Clip(key), b.sequence<<8|kind), value})
	b.sequence++
}
