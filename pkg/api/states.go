package api

import "net/http"

const (
	usualStateParts = 500
	maxStateParts   = 2000
)

func (a *API) listStates(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	filter, parts := p.filter(), p.int("points", usualStateParts, 1, maxStateParts)
	if len(filter.Devices) != 1 || len(filter.Resources) != 1 || p.Get("start") == "" || p.Get("end") == "" {
		p.fail("give one device, one resource, start and end")
	}
	if err := p.check(); err != nil {
		return err
	}
	states, sampled, err := a.services.Query.States(r.Context(), filter, int(parts))
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"states": states, "sampled": sampled})
}
