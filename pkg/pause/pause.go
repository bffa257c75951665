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
