package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func (a *API) listEvents(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	filter, page, numeric := p.pathFilter(r), p.page(a.settings.MaxResultCount), p.bool("numeric")
	if p.err != nil {
		return p.err
	}
	result, done, err := fetchPage(r.Context(), a, page, func(page query.Page) (query.Result[*event.Event], error) {
		return a.services.Query.Events(r.Context(), filter, page)
	})
	defer done()
	if err != nil {
		return err
	}
	return sendPage(w, "events", page, result, func(dst []byte, e *event.Event) []byte {
		return wire.AppendEvent(dst, e, numeric)
	})
}

func (a *API) getEvent(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	id, numeric := r.PathValue("id"), p.bool("numeric")
	if p.err != nil {
		return p.err
	}
	e, done, err := fetchInTurn(r.Context(), a, a.eventFetches, func() (*event.Event, int, error) {
		e, err := a.services.Query.Event(r.Context(), id)
		if err != nil {
			return nil, 0, err
		}
		return e, e.Size(), nil
	})
	defer done()
	if err != nil {
		return explainMissing(id, err)
	}
	b := newBody(http.StatusOK).key("event")
	b.json = wire.AppendEvent(b.json, e, numeric)
	return b.send(w)
}

func (a *API) deleteEvent(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if err := a.services.Store.DeleteEvent(r.Context(), id); err != nil {
		return explainMissing(id, err)
	}
	return Reply(w, http.StatusOK, nil)
}

// explainMissing judges an id's form only after the search, since the bus
// accepts events whose id is no UUID.
func explainMissing(id string, err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if uuid.Validate(id) != nil {
		return badRequest("event id %q is not a UUID", id)
	}
	return Errorf(http.StatusNotFound, "no event has the id %s", id)
}

func (a *API) deleteEventsOfDevice(w http.ResponseWriter, r *http.Request) error {
	filter := new(params).pathFilter(r)
	if err := a.services.Store.Delete(store.Deletion{Selection: store.Events(filter)}); err != nil {
		return err
	}
	a.forgetInAlerts(filter)
	return Reply(w, http.StatusAccepted, nil)
}

func (a *API) deleteEventsByAge(w http.ResponseWriter, r *http.Request) error {
	var p params
	age := time.Duration(p.pathNanoseconds(r, "age"))
	if p.err != nil {
		return p.err
	}
	var deletions []store.Deletion
	for _, span := range event.OriginsUpTo(originOf(time.Now().Add(-age))) {
		deletions = append(deletions, store.Deletion{Selection: store.Events(event.Filter{Span: span})})
	}
	return a.deleteEvents(w, deletions...)
}

// deleteEvents answers 202, as core-data does, though only freeing the space is left to do.
func (a *API) deleteEvents(w http.ResponseWriter, deletions ...store.Deletion) error {
	if err := a.services.Store.Delete(deletions...); err != nil {
		return err
	}
	return Reply(w, http.StatusAccepted, nil)
}
