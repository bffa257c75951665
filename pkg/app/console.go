package app

import (
	"context"
	"net/http"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/console"
	"github.com/edgehistorian/app-historian/pkg/control"
)

// addConsole leaves the page open: it holds no data, and is where one signs in.
func (a *App) addConsole() error {
	a.api.Add(api.Route{Method: http.MethodGet, Path: "/", Role: api.Open, Handler: func(w http.ResponseWriter, r *http.Request) error {
		console.Serve(w, r)
		return nil
	}})
	a.api.Watch(api.ControlMonitor(a.control))
	return nil
}

func (a *App) makeControl() error {
	a.settings.Follow(nil, "Historian.Control")
	settings := func() control.Settings { return a.settings.Current().Historian.Control }
	metadataURL := func() string { return a.settings.Current().Historian.Metadata.URL }
	a.control = control.New(control.Services{
		Settings: settings,
		Command:  a.locate(common.CoreCommandServiceKey, func() string { return settings().URL }),
		Metadata: a.locate(common.CoreMetaDataServiceKey, metadataURL),
		Store:    a.store,
		Log:      a.log,
	})
	// Jobs end before the server does, so that those who wait for one get their answer.
	a.background(func(ctx context.Context) {
		<-ctx.Done()
		a.control.Close()
	})
	return nil
}
