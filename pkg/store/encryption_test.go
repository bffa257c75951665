package store_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var storeKey = storetest.Key("store")

func encryptedDisk(size int64) *storetest.Disk {
	disk := storetest.NewDisk(size)
	disk.StoreKey = storeKey
	return disk
}

// plainAndEncrypted runs a test on a disk of each kind.
func plainAndEncrypted(t *testing.T, size int64, test func(*testing.T, *storetest.Disk)) {
	t.Run("plain", func(t *testing.T) { test(t, storetest.NewDisk(size)) })
	t.Run("encrypted", func(t *testing.T) { test(t, encryptedDisk(size)) })
}

// settingsFor names the key only if the store in dir is encrypted.
func settingsFor(t *testing.T, dir string) store.Settings {
	if _, err := os.Stat(filepath.Join(dir, crypt.KeyringFile)); err == nil {
		return storetest.EncryptedSettings(t, dir)
	}
	return storetest.Settings(dir)
}

func TestAPowerCutAtAnyMomentLosesNothingOfAnEncryptedStore(t *testing.T) {
	t.Parallel()
	require.Empty(t, cutEverywhere(t, encryptedDisk(16<<20), 1))
}

// crashedDisk returns what a power cut leaves of a store with tables and a journal.
func crashedDisk(t *testing.T, disk *storetest.Disk) (*storetest.Disk, storetest.Model) {
	l := &life{t: t, disk: disk}
	l.run(1)
	l.commit(storetest.NewRandom(8, 0).Events(20))
	after := disk.AfterPowerCut(storetest.Keep, nil)
	require.NoError(t, l.store.Close())
	return after, l.acked
}

// eachCut checks what each kind of power cut leaves ahead of each operation, and returns how many those were.
func eachCut(t *testing.T, disk *storetest.Disk, key *crypt.Key, check func(after *storetest.Disk)) (operations int) {
	r := rand.New(rand.NewPCG(1, 2))
	cutNow := func(storetest.Op) error {
		operations++
		for cut := range storetest.Cuts {
			check(disk.AfterPowerCut(cut, r))
		}
		return nil
	}
	disk.Before(cutNow)
	_, err := disk.Under(key)
	require.NoError(t, err)
	require.NoError(t, cutNow(storetest.Op{}))
	return operations
}

func plainFiles(t *testing.T, disk *storetest.Disk) (plain []storage.FileDesc) {
	all, err := disk.List(storage.TypeAll)
	require.NoError(t, err)
	for _, fd := range all {
		file, err := disk.Open(fd)
		require.NoError(t, err)
		start := make([]byte, 4)
		if n, _ := file.Read(start); n > 0 && string(start) != "HENC" {
			plain = append(plain, fd)
		}
	}
	return plain
}

func TestAPowerCutWhileAStoreIsEncryptedLosesNothingAndLeavesNothingPlain(t *testing.T) {
	t.Parallel()
	disk, model := crashedDisk(t, storetest.NewDisk(16<<20))
	require.Greater(t, len(plainFiles(t, disk)), 2)
	operations := eachCut(t, disk, storeKey, func(after *storetest.Disk) {
		// Without the key it is still plain and whole, or it is refused.
		if err := holdsOneOf(after.AfterPowerCut(storetest.Keep, nil), model); err != nil {
			require.ErrorIs(t, err, crypt.ErrNoKey)
		}
		after.StoreKey = storeKey
		require.NoError(t, holdsOneOf(after, model))
		require.Empty(t, plainFiles(t, after))
	})
	require.Greater(t, operations, 15)
}

func TestEncryptingTakesRoomForOneFileAndIsNotBegunWithLess(t *testing.T) {
	t.Parallel()
	disk := storetest.NewDisk(16 << 20)
	s := mustOpenOn(t, disk, 1<<20)
	r := storetest.NewRandom(1, 0)
	for range 30 {
		commit(t, s, r.Events(1000)...)
	}
	require.NoError(t, s.Settle())
	require.NoError(t, s.Close())
	usage, err := disk.Usage()
	require.NoError(t, err)
	var largest int64
	for _, fd := range plainFiles(t, disk) {
		size, err := ldb.FileSize(disk, fd)
		require.NoError(t, err)
		largest = max(largest, size)
	}

	disk.Resize(usage.Used + largest/2)
	_, err = disk.Under(storeKey)
	require.ErrorContains(t, err, "free space")
	_, err = disk.Under(nil)
	require.NoError(t, err, "it is still plain")

	room := largest + usage.Used/10
	require.Less(t, room, usage.Used/2)
	disk.Resize(usage.Used + room)
	_, err = disk.Under(storeKey)
	require.NoError(t, err)
	require.Positive(t, disk.LeastFree())
	require.Empty(t, plainFiles(t, disk))
}

func TestAPowerCutInARotationLeavesAStoreThatOpens(t *testing.T) {
	t.Parallel()
	disk, model := crashedDisk(t, encryptedDisk(16<<20))
	next := storetest.Key("next")
	opens := func(disk *storetest.Disk, key *crypt.Key) error {
		disk.StoreKey = key
		return holdsOneOf(disk, model)
	}
	operations := eachCut(t, disk, next.Replacing(storeKey), func(after *storetest.Disk) {
		withOld := opens(after.AfterPowerCut(storetest.Keep, nil), storeKey)
		withNew := opens(after.AfterPowerCut(storetest.Keep, nil), next)
		require.True(t, withOld == nil || withNew == nil)
		require.NoError(t, opens(after, next.Replacing(storeKey)))
		require.NoError(t, opens(after, next))
		require.ErrorIs(t, opens(after, storeKey), crypt.ErrWrongKey)
	})
	require.Equal(t, 3, operations, "only the keyring and its copy are written")
}

func TestDamageToAnEncryptedStoreIsRepaired(t *testing.T) {
	t.Parallel()
	crashed, stopped := specimensOf(t, storetest.EncryptedSettings(t, t.TempDir()))
	each := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
	blanked := func(data []byte, n int) []byte { return append(make([]byte, n), data[n:]...) }
	table := slices.MaxFunc(stopped.named("*.ldb"), func(a, b string) int {
		return len(stopped.files[a]) - len(stopped.files[b])
	})
	data := stopped.files[table]
	for name, changed := range map[string][]byte{
		"a table's first sector": blanked(data, 4096),
		"a table's middle":       flipped(data, len(data)/2),
		"a table's footer":       data[:len(data)-50],
	} {
		each(name, func(t *testing.T) {
			lost, report := stopped.examine(t, table, changed)
			require.Less(t, len(lost), len(stopped.model)/4)
			requireListed(t, lost, report)
			require.True(t, storeKey.HasSealed(readFiles(t, report.Aside)[table]))
		})
	}
	journal, manifest := crashed.named("*.log")[0], crashed.named("MANIFEST-*")[0]
	for _, name := range []string{table, journal, manifest, crypt.KeyringFile} {
		each("the start of "+name, func(t *testing.T) {
			s := map[bool]specimen{true: stopped, false: crashed}[name == table]
			lost, _ := s.examine(t, name, flipped(s.files[name], 14))
			require.Empty(t, lost)
		})
	}
	each("all of a manifest's labels", func(t *testing.T) {
		lost, _ := crashed.examine(t, manifest, blanked(crashed.files[manifest], 64))
		require.Empty(t, lost)
	})
	each("all of a journal's labels", func(t *testing.T) {
		_, report := crashed.examine(t, journal, blanked(crashed.files[journal][:min(crashed.lastWrite, 32<<10)], 64))
		require.ErrorContains(t, report.Problems[0], "cannot be decrypted")
	})
	each("a journal's middle", func(t *testing.T) {
		lost, report := crashed.examine(t, journal, flipped(crashed.files[journal], crashed.lastWrite/2))
		require.Contains(t, []int{5, 20}, len(lost), "just one commit is lost")
		requireListed(t, lost, report)
	})
	each("a torn last write", func(t *testing.T) {
		torn := crashed
		torn.model = torn.model[:len(torn.model)-5]
		lost, report := torn.examine(t, journal, append(bytes.Clone(torn.files[journal][:torn.lastWrite]), make([]byte, 40<<10)...))
		require.Empty(t, lost)
		require.Empty(t, report.Problems)
	})
}

func TestAStoreWithoutItsKeyOrKeyringIsRefusedUnchanged(t *testing.T) {
	t.Parallel()
	crashed, _ := specimensOf(t, storetest.EncryptedSettings(t, t.TempDir()))
	refused := func(dir string, key *crypt.Key, why string) {
		before := readFiles(t, dir)
		_, openErr := store.OpenWithKey(storetest.Settings(dir), key, logger.NewMockClient())
		_, readErr := store.OpenReadOnly(dir, key)
		_, verifyErr := store.Verify(t.Context(), dir, key)
		_, repairErr := store.Repair(t.Context(), dir, key)
		for i, err := range []error{openErr, readErr, verifyErr, repairErr} {
			require.ErrorContains(t, err, why, fmt.Sprint("call ", i))
		}
		require.True(t, reflect.DeepEqual(before, readFiles(t, dir)), "a file has changed")
	}
	dir := crashed.with(t, "", nil)
	refused(dir, nil, "no key was given")
	refused(dir, storetest.Key("other"), "the key is wrong")

	require.NoError(t, os.Remove(filepath.Join(dir, "KEYRING")))
	require.NoError(t, storetest.OpenWith(t, storetest.EncryptedSettings(t, dir)).Close())
	require.FileExists(t, filepath.Join(dir, "KEYRING"), "the copy has replaced it")

	for _, name := range filesIn(t, dir, "KEYRING*") {
		require.NoError(t, os.Remove(name))
	}
	refused(dir, nil, "KEYRING is missing")
	refused(dir, storeKey, "KEYRING is missing")
}

func TestEncryptingAlsoSealsWhatARepairSetAside(t *testing.T) {
	settings := storetest.EncryptedSettings(t, t.TempDir())
	aside := filepath.Join(settings.Dir, "damaged-1")
	require.NoError(t, os.CopyFS(aside, fstest.MapFS{"000004.ldb": {Data: []byte("readings")}}))
	storetest.OpenWith(t, settings)
	sealed := readFiles(t, aside)["000004.ldb"]
	require.NotContains(t, string(sealed), "readings")
	content, err := storeKey.Unseal(sealed)
	require.NoError(t, err)
	require.Equal(t, "readings", string(content))
}
