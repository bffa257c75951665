package api

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	// smallBody is the largest POST that needs no turn.
	smallBody = 64 << 10
	// smallAnswer is the most bytes of values that need none.
	smallAnswer = 1 << 20
	// A page of rows that takes up to smallPage of memory needs no room.
	// The others that are not large share mediumPagesBytes.
	smallPage, mediumPagesBytes = 128 << 10, 16 << 20
	// shortPage is the most rows that are fetched without a turn.
	shortPage = 100
	// longestWaitForAPage bounds how long a request waits for its turn.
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

func (t turns) tryTake() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t turns) give() { <-t }

// listTurns bounds the memory of all pages of rows, from when they are fetched until they are sent.
type listTurns struct {
	fetching turns
	// sending is for the pages that are neither small nor large, by their bytes.
	sending *semaphore.Weighted
}

func newListTurns() listTurns {
	return listTurns{make(turns, 2), semaphore.NewWeighted(mediumPagesBytes)}
}

// errNoTurn ends the fetch of a page that has proved large.
var errNoTurn = errors.New("no turn is free")

// fetchPage fetches a page of rows. One that finds no room is dropped, and fetched again
// once there is, so that a request that waits holds nothing. Call done once the page is sent.
func fetchPage[T any](ctx context.Context, a *API, page query.Page, fetch func(query.Page) (query.Result[T], error),
) (_ query.Result[T], done func(), _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestWaitForAPage, query.ErrBusy)
	defer cancel()
	room := &pageRoom{large: a.largePages, medium: a.lists.sending}
	page.BeforeLarge = room.tryLarge
	attempt := func() (query.Result[T], error) {
		if page.Limit > shortPage {
			if err := a.lists.fetching.take(ctx); err != nil {
				return query.Result[T]{}, err
			}
			defer a.lists.fetching.give()
		}
		return fetch(page)
	}
	for {
		result, err := attempt()
		bytes := min(result.Bytes, mediumPagesBytes/2)
		switch {
		case errors.Is(err, errNoTurn):
			err = room.waitForLarge(ctx)
		case err != nil || room.tryMedium(bytes):
			return result, room.give, err
		default:
			err = room.waitForMedium(ctx, bytes)
		}
		if err != nil {
			return query.Result[T]{}, room.give, err
		}
	}
}

// pageRoom is what one request holds of the room for pages.
type pageRoom struct {
	large       turns
	medium      *semaphore.Weighted
	holdsLarge  bool
	mediumBytes int64
}

func (r *pageRoom) tryLarge() error {
	r.holdsLarge = r.holdsLarge || r.large.tryTake()
	if !r.holdsLarge {
		return errNoTurn
	}
	return nil
}

func (r *pageRoom) waitForLarge(ctx context.Context) error {
	r.give()
	err := r.large.take(ctx)
	r.holdsLarge = err == nil
	return err
}

func (r *pageRoom) tryMedium(bytes int64) bool {
	if bytes <= smallPage || r.holdsLarge || r.mediumBytes > 0 {
		return true
	}
	if r.medium.TryAcquire(bytes) {
		r.mediumBytes = bytes
	}
	return r.mediumBytes > 0
}

func (r *pageRoom) waitForMedium(ctx context.Context, bytes int64) error {
	if r.medium.Acquire(ctx, bytes) != nil {
		return context.Cause(ctx)
	}
	r.mediumBytes = bytes
	return nil
}

func (r *pageRoom) give() {
	if r.holdsLarge {
		r.large.give()
	}
	if r.mediumBytes > 0 {
		r.medium.Release(r.mediumBytes)
	}
	r.holdsLarge, r.mediumBytes = false, 0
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
	if a.largePages.tryTake() {
		return answer, a.largePages.give, nil
	}
	if err := a.largePages.take(ctx); err != nil {
		return none, done, err
	}
	answer, _, err = fetch()
	return answer, a.largePages.give, err
}
