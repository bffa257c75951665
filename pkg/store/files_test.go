package store

import (
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
)

func FuzzTraces(f *testing.F) {
	f.Add([]byte("\x01\x04oven\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		require.LessOrEqual(t, len(tracesIn(data)), len(data))
	})
}

func TestALongManifestIsShortenedUnaided(t *testing.T) {
	s, err := Open(Settings{Dir: t.TempDir(), MaxSeries: 1, SegmentSize: 1 << 20, DeadLetterSize: 1 << 20}, logger.NewMockClient())
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.DeadLetters().Append([]byte("kept")))
	s.files.manifestWritten.Add(largestManifestGrowth + 1)
	require.Eventually(t, func() bool { return s.Stats().Reopens == 1 }, time.Minute, 10*time.Millisecond)
	require.EqualValues(t, 1, s.DeadLetters().Stats().Entries)
	require.Less(t, s.files.manifestWritten.Load(), int64(1000))
}

func TestDaysLeftFollowTheGrowth(t *testing.T) {
	then := sizeAt{time.Now(), 100}
	require.InDelta(t, 5, *daysLeft(1000, then, sizeAt{then.at.Add(12 * time.Hour), 200}), 1e-9)
	require.Nil(t, daysLeft(1000, then, sizeAt{then.at.Add(time.Hour), 90}))
}
