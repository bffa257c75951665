package catchup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStretchFromAnotherClockLastsOnlyAsLongAsThisRun(t *testing.T) {
	for name, start := range map[string]int64{"was not set": int64(time.Hour), "was ahead": now() + int64(time.Hour)} {
		s := stretch{Cause: Crash, Start: start, Open: true, began: time.Now().Add(-time.Minute), inherited: true}
		s.close()
		require.InDelta(t, time.Minute, s.End-s.Start, float64(30*time.Second), "the clock %s", name)
	}
}

func TestOneHiccupDoesNotExcuseTheSilenceOfABrokerThatWasDown(t *testing.T) {
	var r rhythm
	r.add(int64(2 * time.Second))
	for range 200 {
		r.add(int64(20 * time.Millisecond))
	}
	require.Equal(t, 250*time.Millisecond, time.Duration(r.tolerated(true)))
}

func TestTheRhythmSetsTheSilenceThatIsTolerated(t *testing.T) {
	tolerated := func(messages int, silence time.Duration) time.Duration {
		var r rhythm
		for range messages {
			r.add(int64(silence))
		}
		return time.Duration(r.tolerated(false))
	}
	require.Equal(t, time.Minute, tolerated(0, 0))
	require.Equal(t, time.Minute, tolerated(100, time.Millisecond), "one burst is no rhythm")
	require.Equal(t, time.Second, tolerated(100, 100*time.Millisecond))
	require.Equal(t, 30*time.Minute, tolerated(100, 15*time.Minute))
}
