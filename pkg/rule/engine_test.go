package rule_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestAfterAFailedWriteTheRulesInForceAreThoseOnDisk(t *testing.T) {
	// A write that fails is torn. One whose sync fails is there all the same.
	for failing, want := range map[string]string{"write": "1! 2! 3!", "sync": "1! 2 3"} {
		t.Run(failing, func(t *testing.T) {
			r := &rig{t: t, dir: t.TempDir(), disk: storetest.NewDisk(1 << 30)}
			r.open()
			require.NoError(t, r.Create(parse(t, `{"name": "a", "check": "false"}`)))
			r.send(temp(1, "1"))

			var failed atomic.Bool
			r.disk.Before(func(op storetest.Op) error {
				if op.Name == failing && !failed.Swap(true) {
					return errors.New("the card is worn")
				}
				return nil
			})
			require.Error(t, r.Delete("a"))
			require.Eventually(t, func() bool { return r.store.Update(func(*store.Tx) error { return nil }) == nil }, time.Minute, 10*time.Millisecond)
			r.send(temp(2, "2")) // with nobody having asked for the list
			listed := len(r.List())

			r.restart()
			r.send(temp(3, "3"))
			require.Equal(t, want, r.values())
			require.Len(t, r.List(), listed)
		})
	}
}

func TestFootprintFollowsRulesAndSeries(t *testing.T) {
	r := newRig(t, step)
	idle := r.Footprint()
	require.Positive(t, idle)
	r.send(temp(1, "1"))
	require.Greater(t, r.Footprint(), idle)
	require.NoError(t, r.Delete(r.List()[0].Name))
	require.Zero(t, r.Footprint())
}
