package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/alert/channel"
)

func (a *App) startAlerts() (err error) {
	s := a.settings.Current()
	service := alert.Service{
		Store: a.store, Query: a.query, Credentials: channel.Credentials{Secret: a.secret}, Hearing: a.hearing(),
		Probes: alert.Probes{
			BusDown: a.probeBus, IngestStalled: a.probeIngest,
			DiskFilling: a.polled(10*time.Second, a.probeDisk), DeadLetters: a.polled(2*time.Second, a.probeDeadLetters()),
			ForwarderBehind: a.polled(2*time.Second, a.probeForwardersBehind), ForwarderGap: a.polled(2*time.Second, a.probeForwarderGaps),
			SettingsFallback: a.probeSettings, RetentionHeld: a.probeRetention,
		},
	}
	service.Host, _ = os.Hostname() // a notice can do without
	madeUpName := a.forwarders.MadeUpGateway()
	service.Gateway = func() string { return cmp.Or(a.settings.Current().Historian.Forwarding.Gateway, madeUpName) }
	if isSecure() {
		service.Credentials.ServiceToken = a.sdk.secrets.GetSelfJWT
	}
	if !s.MessageBus.Disabled {
		service.Publish = a.publishNotice
	}
	if a.alerts, err = alert.New(service, s.Historian.Alerts, s.Historian.Channels, a.log); err != nil {
		return err
	}
	a.settings.Follow(func(s *Settings) { a.alerts.Update(s.Historian.Alerts, s.Historian.Channels) }, "Historian.Alerts", "Historian.Channels")
	a.pipeline.SetFollower(a.alerts)
	a.pipeline.OnRemoved(a.alerts.Hear)
	a.background(a.alerts.Run)
	a.onStop(func() error { _ = a.alerts.Flush(); return nil }) // it logs a failure
	return nil
}

// hearing also catches an outage that began and ended between two calls.
func (a *App) hearing() func() (ingest, bus bool) {
	var outages int64
	return func() (ingest, bus bool) {
		s, before := a.bus.State(), outages
		outages = s.OutageCount
		return a.queue.Health() == nil, s.Disabled || s.Connected && outages == before
	}
}

// polled runs a probe that touches the disk apart from the others, so that a disk that hangs is still reported.
func (a *App) polled(interval time.Duration, probe alert.Probe) alert.Probe {
	var latest atomic.Value
	latest.Store(probe())
	a.background(func(ctx context.Context) {
		for tick := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				latest.Store(probe())
			}
		}
	})
	return func() map[string]string { return latest.Load().(map[string]string) }
}

func trouble(format string, args ...any) map[string]string {
	return map[string]string{"": fmt.Sprintf(format, args...)}
}

func (a *App) probeBus() map[string]string {
	s := a.bus.State()
	if s.Disabled || s.Connected || len(s.Outages) == 0 {
		return nil
	}
	return trouble("The message bus at %s is down: %s", s.Address, s.Outages[len(s.Outages)-1].Cause)
}

func (a *App) probeIngest() map[string]string {
	if err := a.queue.Health(); err != nil && a.ctx.Err() == nil {
		return trouble("No events are being stored: %v", err)
	}
	return nil
}

func (a *App) probeDisk() map[string]string {
	room, err := a.store.Room()
	if err != nil || !room.Filling && !room.Full {
		return nil
	}
	return trouble("The disk is %d%% full, with room for %s more of events.",
		100*room.Used/max(1, room.Used+room.Free), humanize.IBytes(uint64(max(0, room.Left))))
}

func (a *App) probeDeadLetters() alert.Probe {
	var seen int64
	return func() map[string]string {
		s, before := a.queue.Status(), seen
		if seen = s.Counters.DeadLetters + s.ReadingsDeadLettered; seen == before {
			return nil
		}
		return trouble("Messages are becoming dead letters; %d are kept at /api/v3/deadletter/all.", s.DeadLettersKept)
	}
}
