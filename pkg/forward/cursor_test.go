package forward_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// purge does what the size quota does, and leaves the forwarder to find out.
func (r *rig) purge(through uint64) {
	require.NoError(r.t, r.store.Expire(r.t.Context(), store.Expiry{
		Cutoff: func(string, string) store.Cutoff { return store.Cutoff{Seq: through, Origin: math.MaxInt64} },
		Record: func(t *store.Tx) { t.Put("retention", "taken", record.AppendCount(nil, through)) },
	}))
}

func TestTheCursorPassesOnlyWhatIsSentOrInAGap(t *testing.T) {
	t.Parallel()
	r, target, random := newRig(t), newSink(t), rand.New(rand.NewPCG(7, 7))
	var last, taken uint64
	grow := func() {
		events := make([]*event.Event, 20_000) // enough for sweeps of several steps
		for i := range events {
			last++
			events[i] = eventOf("oven-"+strconv.Itoa(random.IntN(20)), epoch+random.Int64N(1e12), float("n", float64(last)), text("pad", strings.Repeat("x", 200)))
		}
		r.commit(events...)
	}
	heard := map[uint64]bool{}
	var checked uint64
	check := func(s forward.Status) {
		target.mu.Lock()
		defer target.mu.Unlock()
		for _, line := range target.lines {
			if value, ok := strings.CutPrefix(strings.Fields(line)[1], "value="); ok {
				seq, err := strconv.ParseFloat(value, 64)
				require.NoError(t, err)
				heard[uint64(seq)] = true
			}
		}
		target.lines = nil
		for seq := checked + 1; seq <= s.Cursor; seq, checked = seq+1, seq {
			if !heard[seq] && !slices.ContainsFunc(s.Gaps, func(g forward.Gap) bool { return g.After < seq && seq <= min(g.Through, taken) }) {
				require.Failf(t, "an event was passed over", "%d, with %+v", seq, s)
			}
		}
	}
	r.forward(target.Settings)
	for range 4 {
		require.NoError(t, r.SetPaused("cloud", true))
		grow()
		require.NoError(t, r.SetPaused("cloud", false))
		for range 3 {
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
			switch random.IntN(3) {
			case 0:
				require.NoError(t, r.store.Settle())
			case 1:
				r.restart()
			default:
				taken = max(taken, min(r.status().Cursor+random.Uint64N(1000), last-1))
				r.purge(taken)
			}
			check(r.status())
		}
		for deadline := time.Now().Add(time.Minute); checked < last; time.Sleep(time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "%+v", r.status())
			check(r.status())
		}
	}
}
