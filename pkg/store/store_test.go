package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func commit(t *testing.T, s *store.Store, events ...*event.Event) []store.Outcome {
	outcomes, err := s.Commit(events)
	require.NoError(t, err)
	return outcomes
}

func eventOf(id string, resources ...string) *event.Event {
	e := &event.Event{ID: id, Device: "d", Origin: 1}
	for _, resource := range resources {
		e.Readings = append(e.Readings, event.Reading{ID: "r", Origin: 1, Resource: resource, Type: "Int8", Value: "1"})
	}
	return e
}

func withImage(e *event.Event) *event.Event {
	e.Readings[0].Kind, e.Readings[0].Value = event.Binary, strings.Repeat(e.ID, 1+40<<10/len(e.ID))
	return e
}

func TestFollowingAndDedupeAgreeWithAPlainList(t *testing.T) {
	for seed := range storetest.Cases(uint64(9)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := storetest.NewRandom(seed, []float64{0, 0.002, 0.1}[seed%3])
			settings := storetest.SettingsBySeed(t, seed)
			settings.SegmentSize = storetest.Pick[int64](r, 20<<10, 200<<10, 64<<20)
			s := storetest.OpenWith(t, settings)
			var model storetest.Model
			var sent []*event.Event
			for range 60 {
				switch r.IntN(16) {
				case 0:
					require.NoError(t, s.Settle())
					require.Zero(t, s.Stats().PendingMerges)
				case 1:
					require.NoError(t, s.Check(t.Context()))
					require.NoError(t, s.Close())
					s = storetest.OpenWith(t, settings)
				case 2, 3:
					// The marker alone, so that the next steps may meet it.
					d := r.Deletion(s.Stats().LastSeq)
					model.Delete(d)
					require.NoError(t, s.Update(func(tx *store.Tx) error { tx.Delete(d); return nil }))
				default:
					events := r.Events(storetest.Pick(r, 1, 1, 10, 600))
					for _, e := range events[:min(len(events), storetest.Pick(r, 0, 0, 10))] {
						withImage(e) // which may skip the tail
					}
					sent = append(sent, events...)
					again := new(*storetest.Pick(r, sent...))
					held := slices.ContainsFunc(model, func(e *event.Event) bool { return e.ID == again.ID })
					known, err := s.Contains([]*event.Event{again})
					require.NoError(t, err)
					require.Equal(t, held, known[0])
					held = held || slices.ContainsFunc(events, func(e *event.Event) bool { return e.ID == again.ID })
					outcomes := commit(t, s, append(events, again)...)
					require.Equal(t, held, outcomes[len(events)] == store.Duplicate)
					require.NotContains(t, outcomes[:len(events)], store.Duplicate)
					model.Add(append(events, again), outcomes)
				}
				if r.IntN(5) == 0 {
					got, err := storetest.ReadAll(s, store.FollowLimits{Events: storetest.Pick(r, 300, 5000), Bytes: 1 << 20})
					require.NoError(t, err)
					require.True(t, reflect.DeepEqual(model, got))
					requireFirstAfter(t, s, model, r.Uint64N(s.LastSeq()+1))
				}
			}
		})
	}
}

func TestAnImageIsNotWrittenAgainByAMerge(t *testing.T) {
	settings := storetest.Settings(t.TempDir())
	s := storetest.OpenWith(t, settings)
	commit(t, s, withImage(eventOf("1", "camera")))
	require.NoError(t, s.Close())
	db, err := leveldb.OpenFile(settings.Dir, nil)
	require.NoError(t, err)
	defer db.Close()
	for prefix, want := range map[string]bool{"d": true, "z": false} {
		records := db.NewIterator(util.BytesPrefix([]byte(prefix)), nil)
		require.Equal(t, want, records.First(), prefix)
		records.Release()
	}
}

func TestASecondOpeningIsRefused(t *testing.T) {
	settings := storetest.Settings(t.TempDir())
	storetest.OpenWith(t, settings)
	_, err := store.Open(settings, logger.NewMockClient())
	require.ErrorIs(t, err, store.ErrLocked)
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "FORMAT"), []byte("app-historian storage format 3\n"), 0o600))
	_, err := store.Open(storetest.Settings(dir), logger.NewMockClient())
	require.ErrorIs(t, err, store.ErrFormat)
	require.ErrorContains(t, err, "format 3")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestOnlyEventsWithNewSeriesAreRefusedAtTheLimit(t *testing.T) {
	settings := storetest.Settings(t.TempDir())
	settings.MaxSeries = 3
	s := storetest.OpenWith(t, settings)
	require.Equal(t, []store.Outcome{store.Stored, store.TooManySeries, store.Stored},
		commit(t, s, eventOf("1", "a", "b"), eventOf("2", "c", "d"), eventOf("3", "a", "c")))
	require.Equal(t, []store.Outcome{store.Stored, store.TooManySeries}, commit(t, s, eventOf("4", "b", "c"), eventOf("5", "e")))
}

func TestReadingIDsCanBeDropped(t *testing.T) {
	settings := storetest.Settings(t.TempDir())
	settings.KeepReadingIDs = false
	s := storetest.OpenWith(t, settings)
	commit(t, s, eventOf("1", "a"))
	got, err := storetest.ReadAll(s, store.FollowLimits{Events: 1})
	require.NoError(t, err)
	require.Equal(t, "1", got[0].ID)
	require.Empty(t, got[0].Readings[0].ID)
}

func TestAnIdleStoreTidiesUpAndThenWritesNothing(t *testing.T) {
	s := storetest.Open(t)
	r := storetest.NewRandom(1, 0)
	for range 100 {
		commit(t, s, r.Events(100)...)
	}
	busy := s.Stats()
	require.Positive(t, busy.PendingMerges)
	require.Eventually(t, func() bool { return s.Stats().PendingMerges == 0 }, time.Minute, 20*time.Millisecond)
	require.Eventually(t, func() bool { return s.Stats().Bytes < busy.Readings*24 }, time.Minute, 20*time.Millisecond)
	written := s.Stats().BytesWritten
	require.NoError(t, s.Settle())
	require.Equal(t, written, s.Stats().BytesWritten)
}

func TestDeletingFreesTheDisk(t *testing.T) {
	s := storetest.Open(t)
	commit(t, s, storetest.NewRandom(1, 0).Events(20_000)...)
	require.NoError(t, s.Settle())
	require.Greater(t, s.Stats().Bytes, int64(1<<20))
	require.NoError(t, s.Delete(store.Deletion{Selection: store.Events(event.Filter{Span: event.Always})}))
	require.Eventually(t, func() bool { return s.Stats().Bytes < 100<<10 }, time.Minute, 20*time.Millisecond)
	require.Zero(t, s.Stats().Series)
}

func TestALogEvictsItsOldestEntries(t *testing.T) {
	log := storetest.Open(t).Log("test", 3*(100+32))
	entry := func(letter string) []byte { return []byte(strings.Repeat(letter, 100)) }
	list := func() (entries string) {
		require.NoError(t, log.Scan(0, func(id uint64, value []byte) bool {
			entries += fmt.Sprintf("%d%c", id, value[0])
			return true
		}))
		return entries
	}
	require.NoError(t, log.Append(entry("a"), entry("b")))
	require.NoError(t, log.Append(entry("c"), entry("d")))
	require.Equal(t, "2b3c4d", list())
	require.NoError(t, log.Remove(3, 3, 9))
	require.Equal(t, "2b4d", list())
	require.NoError(t, log.Append(entry("e"), entry("f"), entry("g"), entry("h")))
	require.Equal(t, "6f7g8h", list())
	require.NoError(t, log.Clear())
	require.NoError(t, log.Append(entry("i")))
	require.Equal(t, "9i", list())
	require.Equal(t, store.LogStats{Entries: 1, Bytes: 132, Evicted: 4}, log.Stats())
}

func TestTheCheckerMissesNoKindOfRecord(t *testing.T) {
	for _, prefix := range "degirz" {
		t.Run(string(prefix), func(t *testing.T) {
			settings := storetest.Settings(t.TempDir())
			s := storetest.OpenWith(t, settings)
			commit(t, s, append(storetest.NewRandom(1, 0).Events(2000), eventOf("1", "a"))...)
			commit(t, s, eventOf("2", "a"))
			require.NoError(t, s.Settle())
			commit(t, s, eventOf("3", "a"))
			commit(t, s, withImage(eventOf("4", "camera"))) // which puts the log's end on record
			require.NoError(t, s.Check(t.Context()))
			require.NoError(t, s.Close())

			db, err := leveldb.OpenFile(settings.Dir, nil)
			require.NoError(t, err)
			records := db.NewIterator(util.BytesPrefix([]byte{byte(prefix)}), nil)
			for records.Next() {
				require.NoError(t, db.Delete(records.Key(), nil))
			}
			records.Release()
			require.NoError(t, db.Close())

			s, err = store.Open(settings, logger.NewMockClient())
			if err == nil {
				err = s.Check(t.Context())
				require.NoError(t, s.Close())
			}
			require.ErrorIs(t, err, store.ErrDamaged)
		})
	}
}

func requireFirstAfter(t *testing.T, s *store.Store, model storetest.Model, after uint64) {
	t.Helper()
	view, err := s.View(nil)
	require.NoError(t, err)
	defer view.Close()
	got, err := view.FirstAfter(after)
	require.NoError(t, err)
	if i := slices.IndexFunc(model, func(e *event.Event) bool { return e.Seq > after }); i < 0 {
		require.Nil(t, got)
	} else {
		require.Equal(t, []any{model[i].Seq, model[i].Received}, []any{got.Seq, got.Received})
	}
}
