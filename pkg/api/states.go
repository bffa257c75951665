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
	if err := a.selectNames(r, p, &filter); err != nil {
		return err
	}
	if len(filter.Devices) != 1 || len(filter.Resources) != 1 {
		return badRequest("the patterns match %d devices and %d resources; states are of one series",
			len(filter.Devices), len(filter.Resources))
	}
	history, err := a.services.Query.States(r.Context(), filter, int(parts))
	if err != nil {
		return err
	}
	type span struct {
		Start int64 `json:"start"`
		End   int64 `json:"end"`
	}
	gaps := []span{}
	for _, gap := range history.Gaps.Spans {
		gaps = append(gaps, span(gap))
	}
	return Reply(w, http.StatusOK, Fields{
		"states": history.States, "sampled": history.Sampled, "gaps": gaps, "gapCount": history.Gaps.Count,
	})
}
