package api

import (
	"context"
	"time"

	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	// smallBody is the largest POST that needs no turn.
	smallBody = 64 << 10
	// smallAnswer is the most bytes of values that need none.
	smallAnswer = 1 << 20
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

// fetchInTurn is for answers whose size shows only once they are fetched. Only so many are fetched at once.
// One that proves large while no turn is free is dropped, and fetched again in its turn. Call done once it is sent.
func fetchInTurn[T any](ctx context.Context, a *API, fetching turns, fetch func() (answer T, size int, err error)) (_ T, done func(), _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestWaitForAPage, query.ErrBusy)
	defer cancel()
	var none T
	done = func() {}
	if err := fetching.take(ctx); err != nil {
		return none, done, err
	}
	answer, size, err := func() (T, int, error) {
		defer fetching.give()
		return fetch()
	}()
	if err != nil || size <= smallAnswer {
		return answer, done, err
	}
	select {
	case a.largePages <- struct{}{}:
		return answer, a.largePages.give, nil
	default:
	}
	if err := a.largePages.take(ctx); err != nil {
		return none, done, err
	}
	answer, _, err = fetch()
	return answer, a.largePages.give, err
}
