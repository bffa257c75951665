package migrate_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestAPowerCutWhileAnEarlierStoreIsEncryptedAndMigratedChangesNothing(t *testing.T) {
	want := contentsOf(t, fixtureDisk(t))
	start := func(raw *storetest.Disk) contents {
		files, err := raw.Under(storetest.Key("store"))
		require.NoError(t, err)
		return contentsOf(t, files)
	}
	raw, random := fixtureDisk(t), rand.New(rand.NewPCG(1, 2))
	var found []*storetest.Disk
	var lock sync.Mutex // LevelDB writes from several goroutines
	raw.Before(func(storetest.Op) error {
		lock.Lock()
		defer lock.Unlock()
		found = append(found, raw.AfterPowerCut(storetest.Cut(len(found))%storetest.Cuts, random))
		return nil
	})
	require.True(t, reflect.DeepEqual(want, start(raw)))
	require.Greater(t, len(found), 40)
	for i := range storetest.Cases(len(found)) {
		require.True(t, reflect.DeepEqual(want, start(found[i])), "cut %d of %d", i, len(found))
	}
}

// An earlier release would take encrypted files for damage, and its repair would discard them.
func TestAnEarlierReleaseRefusesAFolderThatIsEncryptedAndNotYetMigrated(t *testing.T) {
	dir := fixtureFolder(t)
	folder, err := disk.Open(dir, storetest.Key("store"), logger.NewMockClient())
	require.NoError(t, err)
	require.NoError(t, folder.Close())
	format, err := os.ReadFile(filepath.Join(dir, "FORMAT"))
	require.NoError(t, err)
	require.Equal(t, disk.Format+"\n", string(format))
}
