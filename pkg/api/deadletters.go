package api

import (
	"math"
	"net/http"
	"strconv"

	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

func (a *API) deadLetterRoutes() []Route {
	return []Route{
		{http.MethodGet, Base + "/deadletter/all", Viewer, a.listDeadLetters},
		{http.MethodPost, Base + "/deadletter/replay", Operator, a.replayDeadLetters},
		{http.MethodDelete, Base + "/deadletter/all", Admin, a.clearDeadLetters},
	}
}

func (a *API) listDeadLetters(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	offset, limit := p.int("offset", 0, 0, math.MaxInt64), p.limit(a.settings.MaxResultCount)
	if err := p.check(); err != nil {
		return err
	}
	var total int64
	letters, done, err := fetchInTurn(r.Context(), a, a.letterFetches, func() (letters []pipeline.Letter, size int, err error) {
		letters, total, err = a.services.Ingest.DeadLetters(offset, limit)
		for i := range letters {
			size += len(letters[i].Payload)
		}
		return letters, size, err
	})
	defer done()
	if err != nil {
		return err
	}
	if offset > total {
		return pastTheEnd(offset, total)
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "deadLetters": letters})
}

func (a *API) replayDeadLetters(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	var ids []uint64
	for _, text := range p.names("id") {
		id, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			p.fail("id must be a dead letter's number, not %q", text)
		}
		ids = append(ids, id)
	}
	if err := p.check(); err != nil {
		return err
	}
	result, err := a.services.Ingest.ReplayDeadLetters(r.Context(), ids...)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"replayed": result})
}

func (a *API) clearDeadLetters(w http.ResponseWriter, r *http.Request) error {
	if err := paramsOf(r).check(); err != nil {
		return err
	}
	if err := a.services.Ingest.ClearDeadLetters(); err != nil {
		return err
	}
	return Reply(w, http.StatusOK, nil)
}
