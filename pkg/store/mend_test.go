//go:build !race

// When a compaction fails, goleveldb sends on a channel that it has closed, and recovers. The race detector reports that.

package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestACompactionThatMeetsAFlippedBitInABlockStopsNoWrites(t *testing.T) {
	p := newPlant(t)
	for range 4 {
		p.send(2000)
		require.NoError(t, p.Settle())
	}
	view, err := p.Tables()
	require.NoError(t, err)
	page, err := view.get(pageKey(5, 1))
	view.Close()
	require.NoError(t, err)
	p.flipBit(page[100:200])

	require.NoError(t, p.DeleteReadings(event.Filter{Span: event.Span{End: int64(2000 * time.Second)}}))
	require.Eventually(t, func() bool { return p.Settle() == nil }, 20*time.Second, 10*time.Millisecond)
	p.send(10)
	require.ErrorIs(t, p.Health(), ErrDamaged)
	require.ErrorIs(t, p.Check(t.Context()), ErrDamaged, "the lost page is missed")
	kept, err := filepath.Glob(filepath.Join(p.settings.Dir, "damaged-*", "*.ldb"))
	require.NoError(t, err)
	require.Len(t, kept, 1)

	require.NoError(t, p.Close())
	report, err := Repair(t.Context(), p.settings.Dir, nil)
	require.NoError(t, err)
	require.Len(t, report.Lost, 1)
	require.Equal(t, 3*(p.ticks-2000), report.Events+report.Lost[0].Events)
}
