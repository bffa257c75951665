package backup_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/backup"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestAnEncryptedBackupIsCheckedWithoutTheKeyAndRestoredOnlyWithIt(t *testing.T) {
	s := storetest.OpenWith(t, storetest.EncryptedSettings(t, t.TempDir()))
	_, err := s.Commit(storetest.NewRandom(1, 0.01).Events(3000))
	require.NoError(t, err)
	require.NoError(t, s.DeadLetters().Append([]byte("a telltale letter")))
	file, key := backupOf(t, s), storetest.Key("store")
	require.False(t, bytes.Contains(file, []byte("telltale")))
	require.NoError(t, backup.Check(bytes.NewReader(file)))

	dir := filepath.Join(t.TempDir(), "restored")
	require.ErrorIs(t, backup.Restore(t.Context(), bytes.NewReader(file), dir, nil), crypt.ErrNoKey)
	require.ErrorIs(t, backup.RestoreStream(t.Context(), bytes.NewReader(file), dir, storetest.Key("other")), crypt.ErrWrongKey)
	for _, at := range []int{40, 70, 100, 150, 200, len(file) / 2, len(file) - 33, len(file) - 32, len(file) - 1} {
		changed := bytes.Clone(file)
		changed[at] ^= 1
		for _, bad := range [][]byte{changed, file[:at]} {
			require.ErrorIs(t, backup.Check(bytes.NewReader(bad)), backup.ErrDamaged)
			require.ErrorIs(t, backup.Restore(t.Context(), bytes.NewReader(bad), dir, key), backup.ErrDamaged, "at %d", at)
		}
	}
	require.NoDirExists(t, dir)

	require.NoError(t, backup.Restore(t.Context(), bytes.NewReader(file), dir, key))
	want, err := storetest.ReadAll(s, everything)
	require.NoError(t, err)
	got, err := storetest.ReadAll(storetest.OpenWith(t, storetest.EncryptedSettings(t, dir)), everything)
	require.NoError(t, err)
	require.Equal(t, want, got)
}
