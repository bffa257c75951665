// Package pause is time.Sleep for code that can be stopped.
package pause

import (
	"context"
	"time"
)

// For waits for d, or until ctx ends. It reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) bool { return OrUntil(ctx, d, nil) }

// OrUntil is For, except that a signal on wake also ends the wait.
func OrUntil(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Wake signals on a channel with room for one, unless a signal is waiting there already.
func Wake(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
