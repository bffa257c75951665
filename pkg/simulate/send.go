package simulate

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pause"
)

// Sender delivers one event.
type Sender func(context.Context, *event.Event) error

// Pace says how fast Send goes, and when it stops.
type Pace struct {
	// Rate is in events a second. At 0 each event leaves when the clock reaches
	// its origin.
	Rate     float64
	Count    int64         // 0 for no bound
	Duration time.Duration // 0 for no bound
}

// Send delivers events in order until they end, a bound is reached, ctx is
// done or a delivery fails. Only the last is an error. It returns how many
// were delivered.
func Send(ctx context.Context, events iter.Seq[*event.Event], pace Pace, send Sender) (sent int64, err error) {
	bounded := ctx // the time bound lets a delivery under way finish
	if pace.Duration > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, pace.Duration)
		defer cancel()
	}
	start := time.Now()
	for e := range events {
		due := time.Unix(0, e.Origin)
		if pace.Rate > 0 {
			due = start.Add(time.Duration(float64(sent) / pace.Rate * float64(time.Second)))
		}
		if wait := time.Until(due); wait > 0 {
			pause.For(bounded, wait)
		}
		if bounded.Err() != nil {
			break
		}
		if err := send(ctx, e); err != nil {
			if ctx.Err() != nil {
				break
			}
			return sent, err
		}
		if sent++; sent == pace.Count {
			break
		}
	}
	return sent, nil
}

// Live delivers the plant's events from the origin start on, each when the
// clock reaches it, until ctx is done or a delivery fails.
func (p Plant) Live(ctx context.Context, start int64, send Sender) error {
	_, err := Send(ctx, p.Events(event.Span{Start: start, End: math.MaxInt64}), Pace{}, send)
	return err
}
