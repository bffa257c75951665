package store

import (
	"bytes"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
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
		tracesIn(data)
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

func TestALongManifestIsShortenedUnaided(t *testing.T) {
	s, err := Open(Settings{Dir: t.TempDir(), MaxSeries: 1, SegmentSize: 1 << 20, DeadLetterSize: 1 << 20}, logger.NewMockClient())
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.DeadLetters().Append([]byte("kept")))
	s.files.manifestWritten.Add(largestManifestGrowth + 1)
	require.Eventually(t, func() bool { return s.Stats().Reopens == 1 }, time.Minute, 10*time.Millisecond)
	require.EqualValues(t, 1, s.DeadLetters().Stats().Entries)
	require.Less(t, s.files.manifestWritten.Load(), int64(1000))
}

func TestDaysLeftFollowTheGrowth(t *testing.T) {
	then := sizeAt{time.Now(), 100}
	require.InDelta(t, 5, *daysLeft(1000, then, sizeAt{then.at.Add(12 * time.Hour), 200}), 1e-9)
	require.Nil(t, daysLeft(1000, then, sizeAt{then.at.Add(time.Hour), 90}))
}
