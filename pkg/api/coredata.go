package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// The parts of core-data's paths that pathFilter reads.
const (
	byDevice   = "/device/name/{name}"
	byResource = "/resourceName/{resource}"
	byTime     = "/start/{start}/end/{end}"
)

func (a *API) coreDataRoutes() []Route {
	const events, readings = Base + "/event", Base + "/reading"
	countEvents, countReadings := count(a.services.Query.CountEvents), count(a.services.Query.CountReadings)
	return []Route{
		{http.MethodPost, events + "/{service}/{profile}/{device}/{source}", Operator, a.postEvent},
		{http.MethodGet, events + "/id/{id}", Viewer, a.getEvent},
		{http.MethodGet, events + "/all", Viewer, a.listEvents},
		{http.MethodGet, events + byDevice, Viewer, a.listEvents},
		{http.MethodGet, events + byTime, Viewer, a.listEvents},
		{http.MethodGet, events + "/count", Viewer, countEvents},
		{http.MethodGet, events + "/count" + byDevice, Viewer, countEvents},
		{http.MethodDelete, events + "/id/{id}", Admin, a.deleteEvent},
		{http.MethodDelete, events + byDevice, Admin, a.deleteEventsOfDevice},
		{http.MethodDelete, events + "/age/{age}", Admin, a.deleteEventsByAge},

		{http.MethodGet, readings + "/count", Viewer, countReadings},
		{http.MethodGet, readings + "/count" + byDevice, Viewer, countReadings},
		{http.MethodGet, readings + "/all", Viewer, a.listReadings},
		{http.MethodGet, readings + byTime, Viewer, a.listReadings},
		{http.MethodGet, readings + byResource, Viewer, a.listReadings},
		{http.MethodGet, readings + byResource + byTime, Viewer, a.listReadings},
		{http.MethodGet, readings + byDevice, Viewer, a.listReadings},
		{http.MethodGet, readings + byDevice + byTime, Viewer, a.listNamedReadings},
		{http.MethodGet, readings + byDevice + byResource, Viewer, a.listReadings},
		{http.MethodGet, readings + byDevice + byResource + byTime, Viewer, a.listReadings},
	}
}

// pathFilter reads whichever of a device, a resource and a time range the path has.
func (p *params) pathFilter(r *http.Request) event.Filter {
	filter := event.Filter{Span: event.Always}
	if device := r.PathValue("name"); device != "" {
		filter.Devices = []string{device}
	}
	if resource := r.PathValue("resource"); resource != "" {
		filter.Resources = []string{resource}
	}
	if r.PathValue("start") != "" {
		filter.Span = p.span(p.pathNanoseconds(r, "start"), p.pathNanoseconds(r, "end"))
	}
	return filter
}

func (p *params) pathNanoseconds(r *http.Request, name string) int64 {
	n, err := strconv.ParseInt(r.PathValue(name), 10, 64)
	if err != nil {
		p.fail("%s must be a whole number of nanoseconds that fits 64 bits, not %q", name, r.PathValue(name))
	}
	return n
}

func count(matches func(context.Context, event.Filter) (int64, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		n, err := matches(r.Context(), new(params).pathFilter(r))
		if err != nil {
			return err
		}
		return newBody(http.StatusOK).int("Count", n).send(w)
	}
}
