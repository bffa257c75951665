package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

func FuzzTraces(f *testing.F) {
	f.Add([]byte("\x01\x04oven\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		require.LessOrEqual(t, len(tracesIn(data)), len(data))
	})
}

func TestATraceWithADamagedColumnNameFindsItsStream(t *testing.T) {
	var encoder block.Encoder
	h, _ := encoder.Small([]*event.Event{{ID: "e", Device: "oven", Seq: 7, Readings: []event.Reading{
		{Resource: "door", Type: "Bool", Value: "true"}, {Resource: "heat", Type: "Int8", Value: "1"},
	}}})
	traces := tracesIn(bytes.Replace(h.Append(nil, false), []byte("door"), []byte("d\x00or"), 1))
	require.Len(t, traces, 1)
	settle := func(held stretches, unaccounted int64) []Loss {
		b := rebuilder{streams: map[streamKey]*rebuiltStream{{}: {
			Stream: newStream(streamKey{}, "oven"), resources: map[string]bool{"door": true, "heat": true},
			recordedSeq: 7, held: held, unaccounted: unaccounted,
		}}}
		return b.settleLosses(traces)
	}
	assert.Empty(t, settle(stretches{seqsOf(h)}, 0), "another block holds the event")
	assert.Equal(t, []Loss{{Device: "oven", Events: 1}}, settle(nil, 1), "the event is lost, once")
}

func TestALongManifestIsShortenedUnaided(t *testing.T) {
	s, err := Open(Settings{Dir: t.TempDir(), MaxSeries: 1, SegmentSize: 1 << 20, DeadLetterSize: 1 << 20}, logger.NewMockClient())
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.DeadLetters().Append([]byte("kept")))
	s.files.ManifestWritten.Add(largestManifestGrowth + 1)
	require.Eventually(t, func() bool { return s.Stats().Reopens == 1 }, time.Minute, 10*time.Millisecond)
	require.EqualValues(t, 1, s.DeadLetters().Stats().Entries)
	require.Less(t, s.files.ManifestWritten.Load(), int64(1000))
}

func TestTheFolderSizeFollowsLevelDBWithoutAListing(t *testing.T) {
	s := openSmall(t)
	s.growSpare(1 << 20) // and so it stays as it is while commits go on
	s.listed.Store(nil)
	s.FolderSize()
	s.listed.Store(&listing{s.listed.Load().rest, time.Now().Add(time.Hour)})
	for origin := range int64(3) {
		_, err := s.Commit([]*event.Event{plainEvent(0, origin, rand.Text())})
		require.NoError(t, err)
		require.NoError(t, s.DeleteReadings(event.Filter{Span: event.Always}))
		require.NoError(t, s.Settle())
	}
	require.Positive(t, s.files.Removed.Load())
	isExact := func() bool { return s.FolderSize() == sizeOfFiles(s.settings.Dir, func(string) bool { return true }) }
	require.Eventually(t, isExact, time.Minute, time.Millisecond)

	require.NoError(t, os.WriteFile(filepath.Join(s.settings.Dir, "notes"), []byte("not LevelDB's"), 0o600))
	require.False(t, isExact())
	s.listed.Store(&listing{s.listed.Load().rest, time.Now().Add(-relistAfter)})
	require.Eventually(t, isExact, time.Minute, time.Millisecond)
}

func TestTheFolderSizeNoticesAnotherFileWhileCommitsGoOn(t *testing.T) {
	const size = 1 << 30
	s := openSmall(t)
	for i := range 3000 { // so that a listing outlasts a commit
		require.NoError(t, os.WriteFile(filepath.Join(s.settings.Dir, strconv.Itoa(i)), nil, 0o600))
	}
	s.FolderSize()
	var writer sync.WaitGroup
	defer writer.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	writer.Go(func() {
		for ctx.Err() == nil {
			assert.NoError(t, s.Update(func(tx *Tx) error { tx.Put("table", "key", nil); return nil }))
		}
	})
	relisted := func(otherFile int64) int64 {
		require.NoError(t, os.Truncate(filepath.Join(s.settings.Dir, "0"), otherFile))
		s.listed.Store(&listing{s.listed.Load().rest, time.Now().Add(-relistAfter)})
		return s.FolderSize()
	}
	for range 3 {
		require.InDelta(t, size, relisted(size), size/10)
		require.InDelta(t, 0, relisted(0), size/10)
	}
}

func TestDaysLeftFollowTheGrowth(t *testing.T) {
	then := sizeAt{at: time.Now(), bytes: 100}
	require.InDelta(t, 5, *daysLeft(1000, then, sizeAt{at: then.at.Add(12 * time.Hour), bytes: 200}), 1e-9)
	require.Nil(t, daysLeft(1000, then, sizeAt{at: then.at.Add(time.Hour), bytes: 90}))
}

func TestDaysLeftLeaveOutImportsAndBacklogs(t *testing.T) {
	var b budget
	b.noteSize(0)
	old := func(age time.Duration, readings int) *event.Event {
		return &event.Event{Origin: time.Now().Add(-age).UnixNano(), Readings: make([]event.Reading, readings)}
	}
	const year = 365 * 24 * time.Hour
	live, fromAGateway, wrongClock := old(0, 50), old(0, 30), old(9*year, 20)
	imported, backlog := old(year, 9000), old(time.Hour, 900)
	from := []event.Provenance{1: {History: true}, 3: {History: true}, 5: {}}
	b.noteCommit([]*event.Event{live, fromAGateway, wrongClock, imported, backlog, live}, from, []Outcome{5: Duplicate})
	then, now := b.noteSize(10_000)
	now.at = then.at.Add(12 * time.Hour)
	require.InDelta(t, 5, *daysLeft(1000, then, now), 1e-9)
}
