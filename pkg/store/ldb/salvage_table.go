package ldb

import (
	"bytes"
	"errors"

	"github.com/syndtr/goleveldb/leveldb/storage"
)

// MayLose reports whether the records from one key to another, both included, can be done without.
type MayLose func(first, last []byte) bool

var errNeeded = errors.New("the unreadable records cannot be done without")

// CheckSalvageTable returns why SalvageTable would refuse, and changes nothing.
func CheckSalvageTable(files storage.Storage, table storage.FileDesc, mayLose MayLose) error {
	_, err := inspectTable(files, table, mayLose)
	return err
}

// SalvageTable is Salvage for one table, and reads no other. It refuses unless mayLose
// allows each loss, and no older version of a lost record could take its place.
func SalvageTable(files storage.Storage, table storage.FileDesc, mayLose MayLose, keep Keeper) error {
	in, err := inspectTable(files, table, mayLose)
	if err != nil {
		return err
	}
	s := newSalvager(in, keep)
	for number, listed := range in.tables {
		if number != table.Num {
			s.next.tables[number] = listed
		}
	}
	if err := s.saveTable(table.Num); err != nil {
		return err
	}
	return s.finish()
}

func inspectTable(files storage.Storage, table storage.FileDesc, mayLose MayLose) (*Inspection, error) {
	in, err := Inspect(files)
	if err != nil {
		return nil, err
	}
	listed, ok := in.tables[table.Num]
	if !ok || len(in.Problems) > 0 {
		return nil, errNeeded
	}
	data, err := readFile(files, table)
	if err != nil {
		return nil, err
	}
	content := readTable(data)
	for _, at := range content.gaps {
		first, last := listed.first, listed.last
		if at > 0 {
			first = content.changes[at-1].key
		}
		if at < len(content.changes) {
			last = content.changes[at].key
		}
		if at > 0 && bytes.Equal(first, listed.last) {
			continue // the damage follows the last record
		}
		first, last = recordKey(first), recordKey(last)
		if !mayLose(first, last) || in.mayHoldOlder(table.Num, first, last) {
			return nil, errNeeded
		}
	}
	return in, nil
}

func recordKey(changeKey []byte) []byte { return changeKey[:len(changeKey)-keyTrailer] }

// mayHoldOlder reports whether another table, which is not above this one, overlaps some keys.
func (in *Inspection) mayHoldOlder(number int64, first, last []byte) bool {
	for otherNumber, other := range in.tables {
		overlaps := bytes.Compare(recordKey(other.first), last) <= 0 && bytes.Compare(first, recordKey(other.last)) <= 0
		if overlaps && otherNumber != number && other.level >= in.tables[number].level {
			return true
		}
	}
	return false
}
