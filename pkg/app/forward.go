package app

import (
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
