package backup_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/backup"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var everything = store.FollowLimits{Events: 1 << 20, Bytes: 1 << 30}

func storeOf(t testing.TB, events int) *store.Store {
	s := storetest.Open(t)
	_, err := s.Commit(storetest.NewRandom(1, 0.01).Events(events))
	require.NoError(t, err)
	return s
}

func backupOf(t testing.TB, s *store.Store) []byte {
	var file bytes.Buffer
	require.NoError(t, backup.Write(&file, s))
	return file.Bytes()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestABackupIsTheStoreAsItWasWhenItBegan(t *testing.T) {
	s := storeOf(t, 12_000)
	require.NoError(t, s.DeadLetters().Append([]byte("letter")))
	require.NoError(t, s.Update(func(tx *store.Tx) error { tx.Put("rules", "a", []byte("b")); return nil }))
	want, err := storetest.ReadAll(s, everything)
	require.NoError(t, err)

	var file bytes.Buffer
	later := storetest.NewRandom(2, 0)
	require.NoError(t, backup.Write(writerFunc(func(data []byte) (int, error) {
		require.LessOrEqual(t, len(data), 1<<20, "it must stream")
		_, err := s.Commit(later.Events(100))
		require.NoError(t, err)
		require.NoError(t, s.Delete(store.Deletion{Selection: store.Events(event.Filter{Devices: storetest.Devices[:1], Span: event.Always})}))
		require.NoError(t, s.Settle())
		return file.Write(data)
	}), s))

	dir := filepath.Join(t.TempDir(), "new", "data")
	require.NoError(t, backup.Restore(t.Context(), bytes.NewReader(file.Bytes()), dir, nil))
	restored := storetest.OpenWith(t, storetest.Settings(dir))
	got, err := storetest.ReadAll(restored, everything)
	require.NoError(t, err)
	require.True(t, reflect.DeepEqual(want, got))
	require.EqualValues(t, 1, restored.DeadLetters().Stats().Entries)
	view, err := restored.Tables()
	require.NoError(t, err)
	defer view.Close()
	rule, err := view.Get("rules", "a")
	require.NoError(t, err)
	require.Equal(t, "b", string(rule))
}

func TestAnEmptyStoreIsRestoredToo(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, backup.Restore(t.Context(), bytes.NewReader(backupOf(t, storetest.Open(t))), dir, nil))
	require.Zero(t, storetest.OpenWith(t, storetest.Settings(dir)).Stats().Events)
}

func TestAnyChangeToABackupIsRefusedBeforeUse(t *testing.T) {
	file, dir := backupOf(t, storeOf(t, 3)), filepath.Join(t.TempDir(), "data")
	for at := range file {
		flipped := bytes.Clone(file)
		flipped[at] ^= 0x81
		for _, bad := range [][]byte{flipped, file[:at], append(file[:len(file):len(file)], 0)} {
			require.Error(t, backup.Restore(t.Context(), bytes.NewReader(bad), dir, nil))
			require.NoDirExists(t, dir)
		}
	}
	newer := bytes.Replace(file, []byte("format "), []byte("format 9"), 1)
	require.ErrorIs(t, backup.Check(bytes.NewReader(newer)), store.ErrFormat)
}

func TestAFolderWithDataIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, storetest.OpenWith(t, storetest.Settings(dir)).Close())
	require.ErrorContains(t, backup.Restore(t.Context(), bytes.NewReader(backupOf(t, storeOf(t, 3))), dir, nil), "holds data")
	require.Zero(t, storetest.OpenWith(t, storetest.Settings(dir)).Stats().Events)
}

// cancelOnSeek ends a restore between its check and its work.
type cancelOnSeek struct {
	io.ReadSeeker
	cancel func()
}

func (c cancelOnSeek) Seek(offset int64, whence int) (int64, error) {
	c.cancel()
	return c.ReadSeeker.Seek(offset, whence)
}

func TestAnInterruptedRestoreLeavesNothingHalfDone(t *testing.T) {
	file, dir := backupOf(t, storeOf(t, 100)), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, backup.Restore(ctx, cancelOnSeek{bytes.NewReader(file), cancel}, dir, nil), context.Canceled)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)

	// A kill leaves the folder as it is in mid-restore.
	killed := filepath.Join(t.TempDir(), "killed")
	require.NoError(t, store.Restore(t.Context(), dir, nil, func(func(key, value []byte) error) error { return os.CopyFS(killed, os.DirFS(dir)) }))
	_, err = store.Open(storetest.Settings(killed), nil)
	require.ErrorContains(t, err, "restore` did not finish")
	require.NoError(t, backup.Restore(t.Context(), bytes.NewReader(file), killed, nil))
	require.EqualValues(t, 100, storetest.OpenWith(t, storetest.Settings(killed)).Stats().Events)
}

func TestABrokenDownloadSparesTheOlderBackup(t *testing.T) {
	file, path := backupOf(t, storeOf(t, 3)), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, backup.Save(path, bytes.NewReader(file)))
	require.ErrorIs(t, backup.Save(path, bytes.NewReader(file[:len(file)/2])), backup.ErrDamaged)
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, file, kept)
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func FuzzCheck(f *testing.F) {
	file := backupOf(f, storeOf(f, 1))
	f.Add(file)
	f.Fuzz(func(t *testing.T, data []byte) {
		if backup.Check(bytes.NewReader(data)) == nil {
			require.Error(t, backup.Check(bytes.NewReader(data[:len(data)-1])))
		}
	})
}
