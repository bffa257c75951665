package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	usualBatchBytes = 1 << 20
	// longestBatchBytes is how far a batch grows to keep the rows of one origin together.
	longestBatchBytes = 3 << 20
	// patience is how long a service may be stalled or away, and longestCall how long it may take over one request.
	patience    = 5 * time.Minute
	longestCall = 2 * time.Minute
)

type batch struct {
	lines []byte
	share float64
}

// batcher gathers events into batches. Equal readings of one origin must reach the
// service together, or it would take the later for the earlier, stored again.
type batcher struct {
	send             func(lines []byte) error
	lines            []byte
	events, readings int
	origin           int64
	split            bool // the present origin did not fit one batch, so its rows go by their ids alone
}

func (b *batcher) add(e *event.Event, excerpt bool) error {
	same := e.Origin == b.origin
	b.origin, b.split = e.Origin, b.split && same
	full := b.events == MaxBatchEvents || b.readings+len(e.Readings) > MaxBatchReadings || len(b.lines)+e.Size() > longestBatchBytes
	if b.events > 0 && (full || len(b.lines) >= usualBatchBytes && !same) {
		if err := b.flush(); err != nil {
			return err
		}
		b.split = same
	}
	if (excerpt || isPart(e.ID)) && !b.split {
		b.lines = wire.AppendExcerpt(b.lines, e, "")
	} else {
		b.lines = wire.AppendEvent(b.lines, e, false)
	}
	b.lines, b.events, b.readings = append(b.lines, '\n'), b.events+1, b.readings+len(e.Readings)
	return nil
}

func (b *batcher) flush() error {
	if b.events == 0 {
		return nil
	}
	lines := b.lines
	b.lines, b.events, b.readings = make([]byte, 0, usualBatchBytes+usualBatchBytes/8), 0, 0
	return b.send(lines)
}

func post(ctx context.Context, service client.Service, lines []byte, past Past, options *Options) (Tally, error) {
	var answer struct{ Imported *Tally }
	query := url.Values{"restored": {strconv.FormatBool(past.Restored)}, "from": {past.From}}
	err := persist(ctx, options, func(ctx context.Context) error {
		reply, err := service.Call(ctx, http.MethodPost, Route+"?"+query.Encode(), lines)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		return json.NewDecoder(reply.Body).Decode(&answer)
	})
	if err != nil {
		return Tally{}, err
	} else if answer.Imported == nil {
		return Tally{}, errors.New("the answer is not a historian's; see --url")
	}
	return *answer.Imported, nil
}

// persist tries again while a service is stalled, restarting or out of reach.
func persist(ctx context.Context, options *Options, call func(context.Context) error) error {
	wait := backoff.NewExponentialBackOff()
	wait.InitialInterval, wait.MaxInterval = 200*time.Millisecond, 10*time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, longestCall)
		defer cancel()
		err := call(ctx)
		if refusal, ok := errors.AsType[*client.RefusalError](err); ok && refusal.Status < http.StatusBadGateway && refusal.Status != http.StatusTooManyRequests {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(wait), backoff.WithMaxElapsedTime(patience), backoff.WithNotify(func(err error, next time.Duration) {
		options.note("Trying again in %v: %v", next.Round(100*time.Millisecond), err)
	}))
	return err
}

// Reach returns nil if the service would take an import. It tries once, so a wrong address or token shows at once.
func Reach(ctx context.Context, service client.Service) error {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	reply, err := service.Call(ctx, http.MethodPost, Route, nil)
	if err != nil {
		return fmt.Errorf("%w; see --url and --token", err)
	}
	return reply.Body.Close()
}
