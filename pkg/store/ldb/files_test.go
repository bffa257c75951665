package ldb

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb/journal"
)

func FuzzFileReaders(f *testing.F) {
	var changes batchChanges
	changes.Put([]byte("a"), make([]byte, 100))
	changes.Delete([]byte("ab"))
	table, err := encodeTable(changes.changes)
	require.NoError(f, err)
	list, err := (&manifest{tables: map[int64]listedTable{1: {1, 2, []byte("a"), []byte("b")}}}).encode()
	require.NoError(f, err)
	f.Add(table)
	f.Add(list)
	f.Fuzz(func(t *testing.T, data []byte) {
		require.LessOrEqual(t, totalSize(readTable(data).unreadable), len(data))
		file := readJournal(data)
		require.LessOrEqual(t, file.intact+totalSize(file.unreadable), len(data))
		_ = (&manifest{tables: map[int64]listedTable{}}).apply(data)
	})
}

func TestRecordsAreReadWhereverTheyMeetABlocksEnd(t *testing.T) {
	for size := journalBlock - 30; size < journalBlock+10; size++ {
		want := [][]byte{bytes.Repeat([]byte{1}, size), {2}, make([]byte, 3*journalBlock), {4}}
		var file bytes.Buffer
		records := journal.NewWriter(&file)
		for _, record := range want {
			w, err := records.Next()
			require.NoError(t, err)
			_, err = w.Write(record)
			require.NoError(t, err)
			require.NoError(t, records.Flush())
		}
		require.Equal(t, journalFile{records: want, intact: file.Len()}, readJournal(file.Bytes()))
		require.False(t, readJournal(file.Bytes()[:file.Len()-journalBlock]).hasHole)
		file.Bytes()[2*journalBlock+100]++
		require.True(t, readJournal(file.Bytes()).hasHole)
	}
}
