package api

import (
	"context"
	"time"

	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	// smallBody is the largest POST that needs no turn.
	smallBody = 64 << 10
	// longestWaitForAPage bounds how long a list keeps its view of the store without reading.
	longestWaitForAPage = 30 * time.Second
)

// turns lets only so many requests at once hold much memory.
type turns chan struct{}

func (t turns) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turns) give() { <-t }

// takeTurnIfLarge makes the page wait for a turn if it proves large. Call done once it is sent.
func (a *API) takeTurnIfLarge(ctx context.Context, page *query.Page) (done func()) {
	taken := false
	page.BeforeLarge = func() error {
		if taken {
			return nil
		}
		ctx, cancel := context.WithTimeoutCause(ctx, longestWaitForAPage, query.ErrBusy)
		defer cancel()
		err := a.largePages.take(ctx)
		taken = err == nil
		return err
	}
	return func() {
		if taken {
			a.largePages.give()
		}
	}
}
