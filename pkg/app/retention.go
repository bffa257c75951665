package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/retention"
)

// guardRetention checks changes that come from a provider. Without one, a change takes a restart, and applies at once.
func (a *App) guardRetention() (err error) {
	if a.sources.Flags.Provider == "" {
		return nil
	}
	wanted := a.settings.Current().Historian.Retention
	inDoubt := func() bool { return a.probeSettings() != nil }
	a.retentionGuard, err = retention.NewGuard(a.store, wanted, inDoubt, retention.SystemTime(), a.log)
	if err != nil {
		return err
	}
	if a.settings.IsInEnvironment("Historian.Retention.MaxAge") {
		a.retentionGuard.AcceptMaxAge()
	}
	if a.settings.IsInEnvironment("Historian.Retention.MaxSize") {
		a.retentionGuard.AcceptMaxSize()
	}
	return nil
}

// startRetention runs also while retention is off, so that ages are known once it is switched on.
func (a *App) startRetention() error {
	guard := a.retentionGuard
	settings := a.settings.Current().Historian.Retention
	if guard != nil {
		settings = guard.Cautious()
	}
	keeper, err := retention.New(a.store, settings, followers{a.forwarders, a}, retention.SystemTime(), a.log)
	if err != nil {
		return err
	}
	keeper.Trace = a.query.TraceExpiring
	keeper.RemoveFirst(a.journal.History)
	monitor := api.RetentionMonitor(keeper)
	if guard != nil {
		a.settings.Follow(func(s *Settings) { guard.Update(s.Historian.Retention) }, "Historian.Retention")
		a.background(func(ctx context.Context) { guard.Run(ctx, keeper.Update) })
		monitor.Status = func() any {
			return struct {
				retention.Status
				Held *retention.Held `json:"held,omitempty"`
			}{keeper.Status(), guard.Held()}
		}
	}
	a.api.Watch(monitor)
	a.background(keeper.Run)
	return nil
}

func (a *App) probeRetention() map[string]string {
	if a.retentionGuard == nil {
		return nil
	}
	held := a.retentionGuard.Held()
	if held == nil {
		return nil
	}
	return trouble("A change to Historian.Retention would remove %s. It takes effect at %s, unless it is undone. "+
		"(m is minutes, and mo months.)", held.Loss, held.Until.Format(time.RFC3339))
}

// followers are the forwarders, and also those that the last good settings had to leave out.
type followers struct {
	retention.Followers
	app *App
}

func (f followers) Unsent() uint64 {
	isForwarder := func(setting string) bool { return strings.HasPrefix(setting, "Historian.Forwarders.") }
	if slices.ContainsFunc(f.app.settings.State().Missing, isForwarder) {
		return 0
	}
	return f.Followers.Unsent()
}
