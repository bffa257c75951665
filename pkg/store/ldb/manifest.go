package ldb

import (
	"bytes"
	"errors"

	"github.com/syndtr/goleveldb/leveldb/comparer"
	"github.com/syndtr/goleveldb/leveldb/journal"

	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// The fields of a record in LevelDB's manifest.
const (
	fieldComparer = 1 + iota
	fieldJournal
	fieldNextFile
	fieldSequence
	fieldCompactionPointer
	fieldRemovedTable
	fieldAddedTable
	_
	fieldPreviousJournal
)

// manifest says which files make up the database.
type manifest struct {
	journal  int64 // the oldest that is not yet in a table
	nextFile int64
	sequence uint64 // of the last change that is in a table
	tables   map[int64]listedTable
}

type listedTable struct {
	level       uint64
	size        int64
	first, last []byte
}

// apply takes in one record. LevelDB writes a record's removals before its additions.
func (m *manifest) apply(edit []byte) error {
	r := record.NewReader(edit)
	for len(r.Rest()) > 0 && r.Err() == nil {
		switch r.Uint() {
		case fieldComparer:
			r.Bytes()
		case fieldJournal:
			m.journal = int64(r.Uint())
		case fieldNextFile:
			m.nextFile = int64(r.Uint())
		case fieldSequence:
			m.sequence = r.Uint()
		case fieldCompactionPointer:
			_, _ = r.Uint(), r.Bytes()
		case fieldRemovedTable:
			r.Uint()
			delete(m.tables, int64(r.Uint()))
		case fieldAddedTable:
			level, number := r.Uint(), int64(r.Uint())
			m.tables[number] = listedTable{level, int64(r.Uint()), r.Bytes(), r.Bytes()}
		case fieldPreviousJournal:
			r.Uint()
		default:
			r.Require(false)
		}
	}
	return r.Err()
}

// encode returns a whole manifest file.
func (m *manifest) encode() ([]byte, error) {
	edit := record.AppendText([]byte{fieldComparer}, comparer.DefaultComparer.Name())
	edit = record.AppendCount(append(edit, fieldJournal), m.journal)
	edit = record.AppendCount(append(edit, fieldNextFile), m.nextFile)
	edit = record.AppendCount(append(edit, fieldSequence), m.sequence)
	for number, t := range m.tables {
		edit = record.AppendCount(record.AppendCount(append(edit, fieldAddedTable), t.level), number)
		edit = record.AppendText(record.AppendText(record.AppendCount(edit, t.size), t.first), t.last)
	}
	var file bytes.Buffer
	records := journal.NewWriter(&file)
	w, err := records.Next()
	if err == nil {
		_, err = w.Write(edit)
	}
	err = errors.Join(err, records.Close())
	return file.Bytes(), err
}
