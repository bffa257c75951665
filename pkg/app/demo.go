package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/simulate"
)

const (
	// The history has every event of the last day, and before that a round every quarter of an hour.
	demoDetail  = 24 * time.Hour
	demoHistory = 60 * 24 * time.Hour
	demoBatch   = 2000 // events
	// The utilities were not heard for a while, last week.
	demoOutageAge    = 6 * 24 * time.Hour
	demoOutageLength = 54 * time.Hour
)

// RunDemo runs the service on loopback, with no broker and no security, and feeds
// it a simulated plant. It reads no settings file, and only its own folder.
func RunDemo(ctx context.Context, dir string, out io.Writer) error {
	if err := os.Setenv(secureVariable, "false"); err != nil {
		return err
	}
	sources := newSources(config.Flags{File: os.DevNull})
	sources.Presets["Writable.LogLevel"] = "WARN"
	sources.Forced = map[string]string{
		"Historian.Store.Dir":        dir,
		"Historian.Auth.Mode":        "none",
		"Historian.Metadata.Enabled": "false",
		"MessageBus.Disabled":        "true",
		"Service.ServerBindAddr":     "127.0.0.1",
	}
	return run(ctx, sources, func(a *App) error { return a.startDemo(out) })
}

func (a *App) startDemo(out io.Writer) error {
	now := time.Now().UnixNano()
	outageStart := now - int64(demoOutageAge)
	outage := event.Span{Start: outageStart, End: outageStart + int64(demoOutageLength)}
	plant := simulate.Plant{Seed: 1, Zone: time.Local, Outage: outage}
	for _, device := range plant.Devices() {
		a.query.Catalog().PutDevice(device)
	}
	if err := a.addDemoRules(); err != nil {
		return err
	}
	if err := a.fillHistory(plant, event.Span{Start: now - int64(demoHistory), End: now}); err != nil {
		return err
	}
	a.background(func(ctx context.Context) {
		a.fail(plant.Live(ctx, now+1, func(ctx context.Context, e *event.Event) error {
			return a.submitDemo(ctx, []*event.Event{e}, false)
		}))
	})
	_, err := fmt.Fprintf(out, `
A simulated bakery is running: two months of history, and live data. Open the console at

  %[1]s/

or try

  curl '%[1]s%[2]s/reading/all?limit=3'
  curl '%[1]s%[2]s/aggregate?device=meter-water&resource=volume&start=-7d&interval=1d&func=increase'
  curl %[1]s%[2]s/status

As in a real plant, the water meter glitches and wraps, the utilities were not heard
for two days, and the mixer and the door report only changes.

The data is in %[3]s. Ctrl-C stops the demo.
`, a.url(), api.Base, a.settings.Current().Historian.Store.Dir)
	return err
}

// fillHistory goes on from where an earlier run stopped. The plant repeats its
// events exactly, so what overlaps is a duplicate.
func (a *App) fillHistory(plant simulate.Plant, span event.Span) error {
	newest, err := a.query.Events(a.ctx, event.Filter{Span: span}, query.Page{Limit: 1, SkipCount: true})
	if err != nil {
		return err
	}
	if len(newest.Items) > 0 {
		span.Start = newest.Items[0].Origin
	}
	var batch []*event.Event
	for e := range plant.History(span, span.End-int64(demoDetail)) {
		if batch = append(batch, e); len(batch) == demoBatch {
			if err := a.submitDemo(a.ctx, batch, true); err != nil {
				return err
			}
			batch = nil
		}
	}
	return a.submitDemo(a.ctx, batch, true)
}

// submitDemo takes the queue's closing, which may come just before our context's, for a plain stop.
func (a *App) submitDemo(ctx context.Context, events []*event.Event, history bool) error {
	_, err := a.queue.Submit(ctx, ingest.Batch{Source: "demo", History: history, Events: events})
	if errors.Is(err, ingest.ErrClosed) {
		return context.Canceled
	}
	return err
}
