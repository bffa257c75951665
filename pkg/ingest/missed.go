package ingest

import (
	"context"
	"time"

	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

// OnShed has a function told when each message that is shed had arrived. It runs under
// the queue's lock, so it must be quick. Call OnShed before any message.
func (q *Queue) OnShed(shed func(arrived time.Time)) { q.tally.onShed = shed }

// SubmitMissed is Submit for events that were on the bus while we were not listening.
func (q *Queue) SubmitMissed(ctx context.Context, inputs []pipeline.Input) (Result, error) {
	entries := make([]*entry, len(inputs))
	for i, input := range inputs {
		input.History, input.Missed = true, true
		entries[i] = newEntry(input)
	}
	var result Result
	if err := q.send(ctx, entries); err != nil {
		return result, err
	}
	for _, e := range entries {
		result.add(e.Fate, 1)
	}
	return result, nil
}
