package store

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestARemovalReadsOnlyTheHeadersNearWhatItTakes(t *testing.T) {
	p := newPlant(t)
	for range 8 {
		p.send(600)
		require.NoError(t, p.Settle())
	}
	// Whatever reads this block's header fails.
	stream := p.stream(1)
	require.NoError(t, p.Update(func(t *Tx) error {
		return t.eachLarge(stream, event.At(int64(3900*time.Second)), func(ref Ref) error {
			t.batch.Put(ref.shelfKey(), []byte{0xff})
			return nil
		})
	}))

	require.NoError(t, p.DeleteReadings(event.Filter{Span: event.Span{End: int64(100 * time.Second)}}))
	cutoff := Cutoff{Seq: math.MaxUint64, Origin: int64(700 * time.Second)}
	require.NoError(t, p.Expire(t.Context(), Expiry{Cutoff: func(_, _ string) Cutoff { return cutoff }}))
	require.NoError(t, p.Health())
	require.EqualValues(t, 3*(p.ticks-700), p.Stats().Events)
	require.EqualValues(t, 701*time.Second, p.stream(1).totals.EventSpan.Start)
	require.ErrorIs(t, p.Check(t.Context()), ErrDamaged)
}

func TestRepairTakesALostBlockFromTheLogIfThatStillHasIt(t *testing.T) {
	p := newPlant(t)
	p.send(50)
	require.NoError(t, p.Update(func(t *Tx) error { return t.foldSome([]*Stream{t.stream(p.stream(1).id())}, t.lastSeq) }))
	p.send(5)
	p.spoil()
	require.NoError(t, p.Close())

	report, err := Repair(t.Context(), p.settings.Dir, nil)
	require.NoError(t, err)
	require.NotEmpty(t, report.Problems)
	require.Empty(t, report.Lost)
	require.Equal(t, 3*p.ticks, report.Events)
}
