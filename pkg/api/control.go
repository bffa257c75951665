package api

import (
	"encoding/json"
	"math"
	"net/http"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/control"
)

// maxCommanded is the most devices in one request, and on a page.
const maxCommanded = 100

func (a *API) controlRoutes() []Route {
	return []Route{
		{http.MethodGet, Base + "/command/all", Viewer, a.listCommands},
		{http.MethodPost, Base + "/command/read", Operator, a.readCommand},
		{http.MethodPost, Base + "/command/set", Operator, a.setCommand},
	}
}

// ControlMonitor tells whether control is on.
func ControlMonitor(c *control.Client) Monitor {
	return Monitor{Name: "control", Status: func() any { return Fields{"enabled": c.Settings().URL != ""} }}
}

func (a *API) listCommands(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	offset, limit := p.int("offset", 0, 0, math.MaxInt32), p.limit(maxCommanded)
	if err := p.check(); err != nil {
		return err
	}
	devices, total, err := a.services.Control.Devices(r.Context(), offset, limit)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "devices": devices})
}

type commandRequest struct {
	Devices []string
	Command string
	Values  map[string]json.RawMessage
}

func readCommandRequest(w http.ResponseWriter, r *http.Request) (c commandRequest, err error) {
	switch err := readJSON(w, r, &c); {
	case err != nil:
		return c, err
	case c.Command == "":
		return c, badRequest("command is missing")
	case len(c.Devices) == 0 || len(c.Devices) > maxCommanded || slices.Contains(c.Devices, ""):
		return c, badRequest("devices must have 1 to %d names", maxCommanded)
	case len(slices.Compact(slices.Sorted(slices.Values(c.Devices)))) < len(c.Devices):
		return c, badRequest("devices has a name twice")
	}
	return c, nil
}

func (a *API) readCommand(w http.ResponseWriter, r *http.Request) error {
	c, err := readCommandRequest(w, r)
	if err != nil {
		return err
	}
	results, err := a.services.Control.Read(r.Context(), c.Devices, c.Command)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"results": results})
}

func (a *API) setCommand(w http.ResponseWriter, r *http.Request) error {
	c, err := readCommandRequest(w, r)
	if err != nil {
		return err
	}
	if len(c.Values) == 0 {
		return badRequest("values is missing")
	}
	results, err := a.services.Control.Set(r.Context(), c.Devices, c.Command, c.Values)
	if err != nil {
		return err
	}
	for _, result := range results { // without the values, which may be secret
		a.log.Infof("%s set the command %q of %q; confirmed: %t", r.RemoteAddr, c.Command, result.Device, result.OK)
	}
	return Reply(w, http.StatusOK, Fields{"results": results})
}
