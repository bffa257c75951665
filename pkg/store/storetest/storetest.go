// Package storetest opens real stores for tests.
package storetest

import (
	"context"
	"errors"
	"iter"
	"testing"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/store"
)

// Settings returns settings for a store in dir.
func Settings(dir string) store.Settings {
	return store.Settings{Dir: dir, KeepReadingIDs: true, MaxSeries: 250_000, SegmentSize: 64 << 20, DeadLetterSize: 64 << 20}
}

// Open returns an empty store that is checked and closed when the test ends.
func Open(t testing.TB) *store.Store {
	t.Helper()
	return OpenWith(t, Settings(t.TempDir()))
}

// OpenWith is Open with other settings. The test may close the store itself.
func OpenWith(t testing.TB, settings store.Settings) *store.Store {
	t.Helper()
	s, err := store.Open(settings, logger.NewMockClient())
	require.NoError(t, err)
	t.Cleanup(func() {
		err := s.Check(context.Background())
		require.NoError(t, s.Close())
		if !errors.Is(err, store.ErrClosed) {
			require.NoError(t, err)
		}
	})
	return s
}

// Cases counts from 0 to n. With -short it gives every fifth, which is enough
// for the race detector: the other cases run the same goroutines.
func Cases[N int | uint64](n N) iter.Seq[N] {
	return func(yield func(N) bool) {
		for i := N(0); i < n; i++ {
			if (!testing.Short() || i%5 == 1) && !yield(i) {
				return
			}
		}
	}
}
