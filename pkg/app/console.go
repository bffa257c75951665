package app

import (
	"net/http"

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
	a.control = &control.Client{
		Settings: func() control.Settings { return a.settings.Current().Historian.Control },
		Token:    a.sdk.secrets.GetSelfJWT,
	}
	return nil
}
