package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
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
	form, err := readInfluxForm(w, r)
	if err != nil {
		return err
	}
	maps.Copy(p.Values, form)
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

// readInfluxForm reads the parameters in the body. A multipart form may send one as a file, as curl -F q=@file does.
func readInfluxForm(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	data, err := readBody(w, r, maxDocumentBytes)
	if err != nil {
		return nil, err
	}
	mediaType, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		form, err := url.ParseQuery(strings.ReplaceAll(string(data), ";", "%3B"))
		if err != nil {
			return nil, badRequest("the request body is not a percent-encoded form: %v", err)
		}
		return form, nil
	}
	form, err := readParts(multipart.NewReader(bytes.NewReader(data), options["boundary"]))
	if err != nil {
		return nil, badRequest("the request body is not a whole multipart form: %v", err)
	}
	return form, nil
}

func readParts(parts *multipart.Reader) (url.Values, error) {
	form := url.Values{}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means that the form was cut short
			return form, nil
		}
		if err != nil {
			return nil, err
		}
		value, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		form.Add(part.FormName(), string(value))
	}
}
