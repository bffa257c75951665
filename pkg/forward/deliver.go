package forward

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// The bytes of records in one request, before compression.
	smallestRequest, firstRequest, largestRequest = 4 << 10, 64 << 10, 2 << 20
	// A request should take between these times, so that a link that drops now and then wastes little.
	quickRequest, slowRequest = 2 * time.Second, 8 * time.Second

	firstRetry  = 500 * time.Millisecond
	longestWait = time.Hour // whatever Retry-After says
)

func (f *forwarder) resize(bytes int64) {
	f.requestSize.Store(min(max(bytes, smallestRequest), largestRequest))
}

// deliver returns once the target has taken or rejected every record, or ctx has ended.
func (f *forwarder) deliver(ctx context.Context, b *batch) error {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = min(firstRetry, f.shared.MaxRetryInterval), f.shared.MaxRetryInterval
	for rest := b.records; len(rest) > 0; {
		size := f.requestSize.Load()
		piece, bytes := fit(rest, size)
		send := b.whole
		if send == nil || len(piece) < len(b.records) {
			send = f.target.prepare(piece)
		}
		began := time.Now()
		rejections, err := f.isolate(ctx, piece, send)
		if took := time.Since(began); err != nil || took > slowRequest {
			f.resize(size / 2)
		} else if took < quickRequest && bytes > size/16 {
			f.resize(size * 2)
		}
		if err == nil {
			b.rejections, rest = append(b.rejections, rejections...), rest[len(piece):]
			f.noteSuccess()
			retry.Reset()
		} else if ctx.Err() != nil || !f.sitOut(ctx, err, retry.NextBackOff()) {
			return ctx.Err()
		}
	}
	return nil
}

// fit returns the first records, at least one, that have up to that many bytes.
func fit(records []record, limit int64) (piece []record, bytes int64) {
	for i := range records {
		if i > 0 && bytes+int64(len(records[i].data)) > limit {
			return records[:i], bytes
		}
		bytes += int64(len(records[i].data))
	}
	return records, bytes
}

// sitOut waits after an outage. It reports false if ctx ends first.
func (f *forwarder) sitOut(ctx context.Context, outage error, wait time.Duration) bool {
	f.target.hangUp()
	if asked, ok := errors.AsType[waitError](outage); ok {
		wait += min(asked.wait, longestWait) // the jitter stays, or a fleet would return as one
	}
	f.noteFailure(outage, wait)
	for over := time.After(wait); ; {
		select {
		case <-over:
			return true
		case <-ctx.Done():
			return false
		case <-f.saveTimer:
			f.save()
		}
	}
}

// isolate sends records and, if the target refuses some without saying which, finds those by halving.
func (f *forwarder) isolate(ctx context.Context, records []record, send request) ([]rejection, error) {
	rejections, err := f.link.do(ctx, send)
	if _, refused := errors.AsType[refusal](err); !refused {
		return rejections, err
	}
	if len(records) == 1 {
		return []rejection{{records[0], err.Error()}}, nil
	}
	// The fault is mostly a whole series', which a target may then reject in one request.
	slices.SortStableFunc(records, func(a, b record) int {
		return cmp.Or(strings.Compare(a.resource, b.resource), strings.Compare(a.device, b.device))
	})
	for half := range slices.Chunk(records, (len(records)+1)/2) {
		found, err := f.isolate(ctx, half, f.target.prepare(half))
		if err != nil {
			return nil, err
		}
		rejections = append(rejections, found...)
	}
	return rejections, nil
}
