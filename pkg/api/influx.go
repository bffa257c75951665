package api

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/influx"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// influxVersion is the release whose API /query follows. Clients look for it in a header.
const influxVersion = "1.8-app-historian"

func (a *API) influxRoutes() []Route {
	service := influx.New(a.services.Query)
	answer := func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Influxdb-Version", influxVersion)
		if err := answerInflux(service, w, r); err != nil {
			send(w, statusOf(err), append(wire.AppendString([]byte(`{"error":`), err.Error()), '}'))
		}
		return nil
	}
	ping := func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("X-Influxdb-Version", influxVersion)
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return []Route{
		{http.MethodGet, "/query", Viewer, answer},
		{http.MethodPost, "/query", Viewer, answer},
		{http.MethodGet, "/ping", Open, ping},
		{http.MethodHead, "/ping", Open, ping},
	}
}

func answerInflux(service *influx.Service, w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	data, err := readBody(w, r, maxDocumentBytes)
	if err != nil {
		return err
	}
	form, err := url.ParseQuery(strings.ReplaceAll(string(data), ";", "%3B"))
	if maps.Copy(p.Values, form); err != nil {
		p.fail("the request body is not a percent-encoded form: %v", err)
	}
	request := influx.Request{Query: p.Get("q"), Database: p.Get("db"), Policy: p.Get("rp"), Epoch: p.Get("epoch")}
	if text := p.Get("params"); text != "" {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&request.Params); err != nil {
			p.fail("params is not a JSON object: %v", err)
		}
	}
	if p.err != nil {
		return p.err
	}
	out := stream{body: newBody(http.StatusOK), w: w}
	out.json, err = service.Answer(r.Context(), request, out.json[:0], out.Flush)
	if errors.Is(err, influx.ErrBadRequest) {
		err = badRequest("%w", err)
	}
	return out.end(err)
}
