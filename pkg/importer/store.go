package importer

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Route is where the service takes a batch.
const Route = "/api/v3/import"

// The limits on one batch. It has room for the largest event.
const (
	MaxBatchBytes    = wire.MaxSize + 1
	MaxBatchEvents   = 20_000
	MaxBatchReadings = wire.MaxReadings
)

// Tally counts what became of the readings of an import.
type Tally struct {
	Stored        int64 `json:"stored"`
	Duplicates    int64 `json:"duplicates"`
	DeadLetters   int64 `json:"deadLetters"`
	DroppedByRule int64 `json:"droppedByRule"`
}

func (t *Tally) add(o Tally) {
	t.Stored += o.Stored
	t.Duplicates += o.Duplicates
	t.DeadLetters += o.DeadLetters
	t.DroppedByRule += o.DroppedByRule
}

// Store is the service's side of an import. It puts a batch of JSON Lines
// through the pipeline as history, or none of it if a line cannot be decoded.
// Calls must take turns.
func Store(
	ctx context.Context, s *store.Store, engine *query.Engine, rules *rule.Engine, queue *ingest.Queue, lines []byte,
	past Past,
) (Tally, error) {
	events, excerpts, err := decodeBatch(lines)
	if err != nil {
		return Tally{}, fmt.Errorf("%w: %w", ingest.ErrInvalid, err)
	}
	known, err := dropKnown(ctx, s, engine, rules, events, excerpts, past.Restored)
	if err != nil {
		return Tally{}, err
	}
	events = slices.DeleteFunc(events, func(e *event.Event) bool { return e.Readings != nil && len(e.Readings) == 0 })
	if err := past.settle(s, rules, events); err != nil {
		return Tally{}, err
	}
	result, err := queue.Submit(ctx, ingest.Batch{
		Source: "import", History: true, Restored: past.Restored, Held: past.wasHeld(),
		CountReadings: true, Events: events,
	})
	result.Duplicates += known
	return Tally(result), err
}

// decodeBatch also tells which of the events are excerpts.
func decodeBatch(lines []byte) (events []*event.Event, excerpts []bool, err error) {
	number, readings := 0, 0
	for line := range bytes.Lines(lines) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		e, err := wire.Decode(bytes.TrimSpace(line))
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", number, err)
		}
		readings += len(e.Readings)
		if len(events) == MaxBatchEvents || readings > MaxBatchReadings {
			return nil, nil,
				fmt.Errorf("line %d: a batch holds at most %d events and %d readings; "+
					"the import command sends a file of any size",
					number, MaxBatchEvents, MaxBatchReadings)
		}
		events, excerpts = append(events, e), append(excerpts, wire.CutExcerpt(e))
	}
	return events, excerpts, nil
}
