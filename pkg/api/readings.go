package api

import (
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func (a *API) listReadings(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	return a.sendReadings(w, r, p, p.pathFilter(r))
}

// listMatchingReadings takes its names from the query string, where no proxy changes them.
func (a *API) listMatchingReadings(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	filter, labels := p.filter(), p.labels()
	if p.err != nil {
		return p.err
	}
	filter, err := a.services.Query.Select(r.Context(), filter, labels)
	if err != nil {
		return err
	}
	return a.sendReadings(w, r, p, filter)
}

// listNamedReadings serves the one GET of core-data that may have a body.
func (a *API) listNamedReadings(w http.ResponseWriter, r *http.Request) error {
	var wanted struct {
		ResourceNames []string `json:"resourceNames"`
	}
	if err := readJSON(w, r, &wanted); err != nil {
		return err
	}
	p := paramsOf(r)
	filter := p.pathFilter(r)
	filter.Resources = wanted.ResourceNames
	return a.sendReadings(w, r, p, filter)
}

func (a *API) sendReadings(w http.ResponseWriter, r *http.Request, p *params, filter event.Filter) error {
	page, numeric := p.page(a.settings.MaxResultCount), p.bool("numeric")
	function := p.choice("aggregateFunc", "MIN", "MAX", "SUM", "AVG", "COUNT")
	if p.err != nil {
		return p.err
	}
	if function != "" {
		summaries, err := a.services.Query.Summaries(r.Context(), filter)
		if err != nil {
			return err
		}
		return sendSummaries(w, function, page, summaries)
	}
	result, done, err := fetchPage(r.Context(), a, page, func(page query.Page) (query.Result[query.Row], error) {
		return a.services.Query.Readings(r.Context(), filter, page)
	})
	defer done()
	if err != nil {
		return err
	}
	return sendPage(w, "readings", page, result, func(dst []byte, row query.Row) []byte {
		return wire.AppendReading(dst, row.Event, row.Reading, numeric)
	})
}
