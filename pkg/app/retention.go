package app

import (
	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/retention"
)

// startRetention runs also while retention is off, so that ages are known once it is switched on.
func (a *App) startRetention() error {
	keeper, err := retention.New(a.store, a.settings.Current().Historian.Retention, a.forwarders, retention.SystemTime(), a.log)
	if err != nil {
		return err
	}
	a.settings.Follow(func(s *Settings) { keeper.Update(s.Historian.Retention) }, "Historian.Retention")
	a.api.Watch(api.RetentionMonitor(keeper))
	a.background(keeper.Run)
	return nil
}
