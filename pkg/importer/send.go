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
)

const (
	// patience is how long a service may be stalled or away, and longestCall how long it may take over one request.
	patience    = 5 * time.Minute
	longestCall = 2 * time.Minute
)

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
	tell := func(err error, next time.Duration) {
		options.note("Trying again in %v: %v", next.Round(100*time.Millisecond), err)
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, longestCall)
		defer cancel()
		err := call(ctx)
		refusal, ok := errors.AsType[*client.RefusalError](err)
		if ok && refusal.Status < http.StatusBadGateway && refusal.Status != http.StatusTooManyRequests {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(wait), backoff.WithMaxElapsedTime(patience), backoff.WithNotify(tell))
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
