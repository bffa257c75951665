package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	// ampleWindow, in bytes, is many times what a subscriber gathers for one
	// commit, so that it never waits for its timer while the publisher waits for it.
	ampleWindow = 64 << 20
	// burst is how many events are published in one write.
	burst = 100
	// stall is how long the stored count may stand still before events count as lost.
	stall = 30 * time.Second
)

// feed publishes to one target and follows its stored count.
type feed struct {
	*bench
	target    *target
	publisher *simulate.Publisher

	began, progressed time.Time
	// The counts are of events, and start at what the target held before.
	held, sent, stored int64
}

func (b *bench) newFeed(t *target) (*feed, error) {
	host, port, err := net.SplitHostPort(t.broker)
	if err != nil {
		return nil, err
	}
	settings := bus.Settings{Type: t.busType, Host: host, Optional: map[string]string{"Qos": strconv.Itoa(b.qos)}}
	if settings.Port, err = strconv.Atoi(port); err != nil {
		return nil, err
	}
	publisher, err := simulate.Connect(b.ctx, settings, nil, logger.NewMockClient())
	if err != nil {
		return nil, err
	}
	b.atEnd(publisher.Close)
	held, err := t.stored()
	return &feed{bench: b, target: t, publisher: publisher, began: time.Now(), held: held, sent: held, stored: held}, err
}

// publish sends the target the events of the dataset that it does not hold yet,
// at -rate or as fast as it takes them, and returns once they are stored.
func (b *bench) publish(t *target, d dataset) error { return b.publishAt(t, d, b.rate) }

func (b *bench) publishAt(t *target, d dataset, rate float64) error {
	f, err := b.newFeed(t)
	if err == nil {
		err = f.send(b.ctx, d, rate)
	}
	if err != nil {
		return err
	}
	return f.awaitBacklog(0)
}

// send goes on until the dataset ends or stop is done. Rate 0 is as fast as the target takes them.
func (f *feed) send(stop context.Context, d dataset, rate float64) error {
	window := f.target.window
	if window == 0 {
		window = ampleWindow / int64(len(wire.AppendRequest(nil, d.Event(0))))
	}
	sendAll := func(events []*event.Event) error {
		// The count is asked for only when the window is full, and half of it is then left to work on.
		if f.sent-f.stored+int64(len(events)) > window {
			if err := f.awaitBacklog(window / 2); err != nil {
				return err
			}
		}
		f.sent += int64(len(events))
		return f.publisher.SendAll(f.ctx, events)
	}
	if rate > 0 {
		_, err := simulate.Send(stop, d.Events(f.sent, d.events()), simulate.Pace{Rate: rate},
			func(_ context.Context, e *event.Event) error { return sendAll([]*event.Event{e}) })
		return cmp.Or(err, f.ctx.Err())
	}
	for f.sent < d.events() && stop.Err() == nil {
		end := min(f.sent+min(burst, (window+1)/2), d.events())
		if err := sendAll(slices.Collect(d.Events(f.sent, end))); err != nil {
			return err
		}
	}
	return f.ctx.Err()
}

// awaitBacklog returns when at most that many events are still on their way.
// Counting costs the target CPU, so it sleeps for as long as the rest should take.
func (f *feed) awaitBacklog(most int64) error {
	for f.progressed = time.Now(); ; {
		stored, err := f.target.stored()
		if err != nil {
			return err
		}
		if stored > f.stored {
			f.stored, f.progressed = stored, time.Now()
		}
		excess := f.sent - stored - most
		switch {
		case stored > f.sent:
			return fmt.Errorf("%d events are stored, and only %d were sent", stored, f.sent)
		case excess <= 0:
			return nil
		case time.Since(f.progressed) > stall:
			return fmt.Errorf("%d of %d events were lost: none has been stored for %s", f.sent-stored, f.sent, stall)
		}
		share := min(float64(excess)/float64(stored-f.held+1), 0.1)
		rest := time.Duration(share * float64(time.Since(f.began)))
		if err := f.sleep(max(20*time.Millisecond, min(rest, 2*time.Second))); err != nil {
			return err
		}
	}
}
