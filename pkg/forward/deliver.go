package forward

import (
	"cmp"
	"context"
	"errors"
	"math"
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

// delivery is a batch on its way to the target.
type delivery struct {
	*forwarder
	batch *batch
	later <-chan *batch // the batches behind it
	rest  []record      // neither taken nor rejected yet
	// most is the most records in a request. It falls to 1 to find the record that the target fails on.
	most  int
	retry *backoff.ExponentialBackOff
	trial trial // of rest[0]
}

// deliver returns once the target has taken or rejected every record, or ctx has ended.
// The batch that it returns is the one to book. It may also cover some of the later ones.
func (f *forwarder) deliver(ctx context.Context, b *batch, later <-chan *batch) (*batch, error) {
	d := delivery{forwarder: f, batch: b, later: later, rest: b.records, most: math.MaxInt32}
	d.retry = backoff.NewExponentialBackOff()
	d.retry.InitialInterval = min(firstRetry, f.shared.MaxRetryInterval)
	d.retry.MaxInterval = f.shared.MaxRetryInterval
	for len(d.rest) > 0 {
		outage := d.step(ctx)
		if outage == nil {
			continue
		}
		if ctx.Err() != nil || !f.sitOut(ctx, outage, d.retry.NextBackOff()) {
			return nil, ctx.Err()
		}
	}
	return d.batch, nil
}

// step sends the next records. Its error is one to pause for.
func (d *delivery) step(ctx context.Context) error {
	size := d.requestSize.Load()
	piece, bytes := fit(d.rest[:min(d.most, len(d.rest))], size)
	send := d.batch.whole
	if send == nil || len(piece) < len(d.batch.records) {
		send = d.target.prepare(piece)
	}
	began := time.Now()
	rejections, err := d.isolate(ctx, piece, send)
	took := time.Since(began)
	if err != nil || took > slowRequest {
		d.resize(size / 2)
	} else if took < quickRequest && bytes > size/16 {
		d.resize(size * 2)
	}
	if cause, ok := errors.AsType[doubt](err); ok {
		return d.inquire(ctx, cause, len(piece))
	}
	if err != nil {
		d.trial = trial{}
		return err
	}
	if len(rejections) == 0 {
		d.verdicts.noteTaken(piece)
	}
	d.most = max(d.most, 2*len(piece))
	d.finish(len(piece), rejections...)
	return nil
}

// finish is done with the first records of the rest.
func (d *delivery) finish(count int, rejections ...rejection) {
	d.batch.rejections = append(d.batch.rejections, rejections...)
	d.rest = d.rest[count:]
	d.trial = trial{}
	d.retry.Reset()
	d.noteSuccess()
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
