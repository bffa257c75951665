package app

import (
	"fmt"
	"time"

	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/retention"
)

// startForwarders comes before retention, which must know every cursor from its first step.
func (a *App) startForwarders() (err error) {
	services := forward.Services{Store: a.store, Query: a.query, Secrets: a.secret, TakenThrough: retention.TakenThrough, Log: a.log}
	if a.forwarders, err = forward.New(services); err != nil {
		return err
	}
	a.onStop(func() error { a.forwarders.Close(); return nil })
	a.settings.Follow(func(s *Settings) {
		a.forwarders.Update(s.Historian.Forwarding, s.Historian.Forwarders)
	}, "Historian.Forwarding", "Historian.Forwarders")
	return nil
}

// probeForwardersBehind counts a paused forwarder too, as it holds retention back.
func (a *App) probeForwardersBehind() map[string]string {
	found := map[string]string{}
	usual := time.Minute + a.settings.Current().Historian.Forwarding.FlushInterval
	for _, s := range a.forwarders.Statuses() {
		lag := time.Duration(s.LagSeconds) * time.Second
		if s.State != forward.Retrying && lag <= usual {
			continue
		}
		if found[s.Name] = fmt.Sprintf("The forwarder %q is %s, %d events and %s behind.", s.Name, s.State, s.Backlog, lag); s.State == forward.Retrying {
			found[s.Name] += " The last error: " + s.LastError
		}
	}
	return found
}

// probeForwarderGaps goes by the stored time of a gap, so that a restart does not hide one.
func (a *App) probeForwarderGaps() map[string]string {
	found := map[string]string{}
	for _, s := range a.forwarders.Statuses() {
		if n := len(s.Gaps); n > 0 && time.Since(s.Gaps[n-1].Time).Abs() < time.Minute {
			found[s.Name] = fmt.Sprintf("The size quota took %d events before the forwarder %q had sent them.", s.Gaps[n-1].Events, s.Name)
		}
	}
	return found
}
