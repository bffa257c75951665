//go:build !race

// When a compaction fails, goleveldb sends on a channel that it has closed, and recovers. The race detector reports that.

package retention_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestTheQuotaHoldsThoughTheEarliestBlocksAreDamaged(t *testing.T) {
	g := newGateway(t, retention.Settings{})
	g.load(24_000, func() {})
	require.NoError(t, g.store.Settle())
	early := g.raw()[:10]
	require.NoError(t, g.store.Close())
	for _, e := range early {
		id := uuid.MustParse(e.ID)
		storetest.FlipBit(t, g.storeSettings.Dir, id[:])
	}
	g.settings.MaxSize = 3 << 20
	g.settings.ArchiveDir = t.TempDir()
	g.store = storetest.OpenWith(t, g.storeSettings)
	defer g.store.Close() // it would not pass the check
	g.boot()
	require.Eventually(t, func() bool {
		g.pass(time.Second)
		_ = g.Step(t.Context()) // it is in the status
		footprint, err := g.store.Footprint()
		return err == nil && footprint.Folder <= g.settings.MaxSize
	}, 30*time.Second, 10*time.Millisecond)
	require.Contains(t, g.Status().Error, "old data is kept")
	require.Greater(t, g.store.Stats().Events, int64(6000))
}
