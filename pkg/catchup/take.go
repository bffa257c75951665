package catchup

import (
	"context"
	"fmt"

	"github.com/edgehistorian/app-historian/pkg/coredata"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// source stands as the topic of dead letters.
	source = "catch-up"
	// batchBytes of text are queued at a time, which leaves most of the queue to live events.
	batchBytes = 256 << 10
)

// A sieve tells, among core-data's events that the store lacks, those that we missed from those that
// were removed on purpose.
type sieve struct {
	clocks  clocks
	removed *store.Removed
	stretch *stretch // nil in an audit
	now     int64
	// since and discardsKnownAfter bound what the store and the pipeline remember.
	since, discardsKnownAfter int64
}

// isWithin reports whether an event that was sent at that time belongs to the stretch, and has not been read before.
func (v *sieve) isWithin(sent int64) bool {
	s := v.stretch
	if s == nil {
		return false
	}
	if s.isHistory() && s.Done == nil && sent > v.now+slack {
		return true // from a clock that is ahead, and that we have not heard
	}
	return max(s.Start, s.Judged)-slack <= sent && sent <= s.End+slack
}

// isForgotten reports whether the event may have been removed in a way that is not on record one by one.
func (v *sieve) isForgotten(e *event.Event, sent int64) bool {
	return sent < v.removed.ForgottenBefore || v.removed.MayHaveExpired(e.Origin)
}

// admits reports whether the event is to be stored, and takes from it the readings that were deleted.
// An event from outside the stretch is admitted only if we would remember having had it.
func (v *sieve) admits(e *event.Event, sent int64) bool {
	if v.isForgotten(e, sent) {
		return false
	}
	missedAfter := int64(0)
	switch {
	case v.isWithin(sent):
		missedAfter = max(min(sent, v.stretch.End)-slack, 1)
	case sent < v.since, event.LikelyTime(e.Origin) <= v.discardsKnownAfter:
		return false
	case v.now-slack < sent && sent < v.now+slack:
		return false // its live copy is on the way, and must reach the alerts
	}
	if len(e.Readings) == 0 {
		return true // and becomes a dead letter
	}
	v.removed.Strike(e, sent, missedAfter)
	return len(e.Readings) > 0
}

// take stores the events of a page that we missed, and returns how many. It tells p when core-data was listening.
// In an audit, s and p are nil.
func (f *Fetcher) take(ctx context.Context, page coredata.Page, s *stretch, p *pass) (int64, error) {
	// This goes before the record of removals is read, so that a delete in between cannot pass unseen.
	held, err := f.Store.Contains(page.Events)
	if err != nil {
		// The pipeline sets aside the events that cannot be looked up, and waits while the store is stalled.
		held = make([]bool, len(page.Events))
	}
	removed, err := f.Store.Removed()
	if err != nil {
		return 0, fmt.Errorf("read what has been removed: %w", err)
	}
	known := f.journal.knowledge()
	v := sieve{known.clocks, removed, s, now(), known.since, f.Pipeline.DiscardsKnownAfter()}
	var inputs []pipeline.Input
	for i, e := range page.Events {
		sent := v.clocks.sentAt(e)
		if s != nil && s.span().Has(sent) && (held[i] || !v.isForgotten(e, sent)) {
			p.noteListening(sent)
		}
		if !held[i] && f.wouldHear(e) && v.admits(e, sent) {
			inputs = append(inputs, pipeline.Input{Topic: source, Ready: e})
		}
	}
	for _, reject := range page.Rejects {
		// The pipeline cannot know these again, so only the first pass of their own stretch takes them.
		if s != nil && s.Done == nil && s.span().Has(reject.Origin) {
			inputs = append(inputs, pipeline.Input{Topic: source, Payload: reject.JSON})
		}
	}
	return f.submit(ctx, inputs)
}

func (f *Fetcher) submit(ctx context.Context, inputs []pipeline.Input) (stored int64, err error) {
	for len(inputs) > 0 {
		n := 0
		for size := 0; n < len(inputs) && size < batchBytes; n++ {
			size += len(inputs[n].Payload)
			if inputs[n].Ready != nil {
				size += inputs[n].Ready.Size()
			}
		}
		result, err := f.Queue.SubmitMissed(ctx, inputs[:n])
		if err != nil {
			return stored, err
		}
		f.lock.Lock()
		f.stored += result.Stored
		f.lock.Unlock()
		stored, inputs = stored+result.Stored, inputs[n:]
	}
	return stored, nil
}
