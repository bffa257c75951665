package migrate_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/kv"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
	"github.com/edgehistorian/app-historian/pkg/store/migrate"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// The tests of pkg/e2e show that this store, migrated in one go, gives the answers that it gave in format 1.
const fixture = "../../e2e/testdata/format-1/store"

func fixtureDisk(t *testing.T) *storetest.Disk {
	disk := storetest.NewDisk(16 << 20)
	manifest := storage.FileDesc{Type: storage.TypeManifest, Num: 6}
	for _, file := range []storage.FileDesc{manifest, {Type: storage.TypeJournal, Num: 7}, {Type: storage.TypeTable, Num: 9}} {
		data, err := os.ReadFile(filepath.Join(fixture, file.String()))
		require.NoError(t, err)
		require.NoError(t, ldb.WriteFile(disk, file, data))
	}
	require.NoError(t, disk.SetMeta(manifest))
	return disk
}

func fixtureFolder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "store")
	require.NoError(t, os.CopyFS(dir, os.DirFS(fixture)))
	return dir
}

// contents is all that a store answers from.
type contents struct {
	events  storetest.Model
	records map[string]string // of tables and rollups
	stats   [5]int64
}

// contentsOf starts a store, which migrates it, and requires it to be sound.
func contentsOf(t *testing.T, disk store.Disk) contents {
	settings := storetest.Settings("")
	settings.MinFreeSpace = 1 << 20
	s, err := store.OpenOn(disk, settings, logger.NewMockClient())
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, errors.Join(s.Settle(), s.Check(t.Context()), s.Health()))

	stats := s.Stats()
	c := contents{records: map[string]string{}}
	c.stats = [...]int64{stats.Events, stats.Readings, int64(stats.Devices), int64(stats.Series), int64(stats.LastSeq)}
	c.events, err = storetest.ReadAll(s, store.FollowLimits{Events: 1 << 20, Bytes: 1 << 30})
	require.NoError(t, err)
	view, err := s.Tables()
	require.NoError(t, err)
	defer view.Close()
	require.NoError(t, view.EachRecord(func(key, value []byte) error {
		require.NotContains(t, "fmst", string(key[:1]), "a record of format 1 is left")
		if key[0] == layout.Table || key[0] == layout.Rolled || key[0] == layout.Rollup {
			c.records[string(key)] = string(value)
		}
		return nil
	}))
	return c
}

func openDB(t *testing.T, files storage.Storage) *kv.DB {
	db, err := kv.Open(files, kv.Options(64<<10, layout.PageSize))
	require.NoError(t, err)
	return db
}

func TestAPowerCutAtAnyWriteOfTheMigrationChangesNothing(t *testing.T) {
	want := contentsOf(t, fixtureDisk(t))
	require.NotEmpty(t, want.events)

	disk, random := fixtureDisk(t), rand.New(rand.NewPCG(1, 2))
	var found []*storetest.Disk
	var lock sync.Mutex // LevelDB writes from several goroutines
	disk.Before(func(storetest.Op) error {
		lock.Lock()
		defer lock.Unlock()
		for cut := range storetest.Cuts {
			found = append(found, disk.AfterPowerCut(cut, random))
		}
		return nil
	})
	db := openDB(t, disk)
	var progress []string
	require.NoError(t, migrate.Run(db, migrate.Options{
		StepBytes: 1, // so that each record is a step of its own
		Progress:  func(format string, args ...any) { progress = append(progress, fmt.Sprintf(format, args...)) },
	}))
	require.NoError(t, db.Shut(store.ErrClosed))
	require.GreaterOrEqual(t, len(progress), 2)
	require.Greater(t, len(found), 200)

	for i := range storetest.Cases(len(found)) {
		require.True(t, reflect.DeepEqual(want, contentsOf(t, found[i])), "cut %d of %d", i, len(found))
	}
}

func TestAnEarlierReleaseRefusesAFolderOnceItIsMigrated(t *testing.T) {
	dir := fixtureFolder(t)
	_, err := store.OpenReadOnly(dir, nil)
	require.ErrorContains(t, err, "start the service on it once")
	storetest.OpenWith(t, storetest.Settings(dir))
	format, err := os.ReadFile(filepath.Join(dir, "FORMAT"))
	require.NoError(t, err)
	require.Equal(t, "app-historian storage format 2\n", string(format))
}

func TestAMigrationWithoutRoomIsRefusedAndSucceedsLater(t *testing.T) {
	want := contentsOf(t, fixtureDisk(t))
	disk := fixtureDisk(t)
	usage, err := disk.Usage()
	require.NoError(t, err)
	disk.Resize(usage.Used + 512<<10)
	_, err = store.OpenOn(disk, storetest.Settings(""), logger.NewMockClient())
	require.ErrorIs(t, err, store.ErrFull)
	require.ErrorContains(t, err, "migrating the store needs")

	disk.Resize(16 << 20)
	require.True(t, reflect.DeepEqual(want, contentsOf(t, disk)))
}

// changeFirst changes the first record under a prefix, in a folder of format 1. It deletes it if change returns nil.
func changeFirst(t *testing.T, dir string, prefix byte, change func(value []byte) []byte) {
	files, err := storage.OpenFile(dir, false)
	require.NoError(t, err)
	db := openDB(t, files)
	records := db.NewIterator(util.BytesPrefix([]byte{prefix}), nil)
	require.True(t, records.First())
	value := change(bytes.Clone(records.Value()))
	if value == nil {
		require.NoError(t, db.Delete(records.Key(), nil))
	} else {
		require.NoError(t, db.Put(records.Key(), value, nil))
	}
	records.Release()
	require.NoError(t, errors.Join(db.Shut(store.ErrClosed), files.Close()))
}

func TestADamagedLargeBlockDoesNotStopTheMigration(t *testing.T) {
	dir := fixtureFolder(t)
	changeFirst(t, dir, layout.Data, func([]byte) []byte { return nil })
	s, err := store.Open(storetest.Settings(dir), logger.NewMockClient())
	require.NoError(t, err)
	defer s.Close()
	require.ErrorIs(t, s.Check(t.Context()), store.ErrDamaged)
}

func TestADamagedSmallBlockStopsTheMigrationUntilARepair(t *testing.T) {
	dir := fixtureFolder(t)
	changeFirst(t, dir, 't', func(value []byte) []byte { return value[:len(value)-1] })
	_, err := store.Open(storetest.Settings(dir), logger.NewMockClient())
	require.ErrorIs(t, err, store.ErrDamaged)
	require.ErrorContains(t, err, "repair")

	report, err := store.Repair(t.Context(), dir, nil)
	require.NoError(t, err)
	require.Len(t, report.Lost, 1)
	storetest.OpenWith(t, storetest.Settings(dir))
}
