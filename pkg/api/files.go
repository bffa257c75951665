package api

import (
	"net/http"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/edgehistorian/app-historian/pkg/export"
	"github.com/edgehistorian/app-historian/pkg/importer"
)

// The rows on a page of an export.
const (
	usualExportRows = 10_000
	maxExportRows   = 100_000
)

func (a *API) fileRoutes() []Route {
	// Imports take turns: only one body is in memory, and each sees what the one before has stored.
	turn := make(turns, 1)
	return []Route{
		{http.MethodGet, Base + "/export", Viewer, a.export},
		{http.MethodPost, importer.Route, Operator, func(w http.ResponseWriter, r *http.Request) error {
			if err := turn.take(r.Context()); err != nil {
				return err
			}
			defer turn.give()
			return a.importBatch(w, r)
		}},
		{http.MethodPost, importer.Route + "/file", Operator, (&uploads{a, turn, make(turns, 1)}).importFile},
	}
}

func (a *API) export(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	request := export.Request{Filter: p.filter(), Zone: p.zone(), BOM: p.bool("bom")}
	contentType, extension := "text/csv; charset=utf-8", ".csv"
	switch wide := p.choice("layout", "long", "wide") == "wide"; {
	case p.choice("format", "csv", "jsonl") == "jsonl":
		request.Format, contentType, extension = export.Lines, "application/x-ndjson", ".jsonl"
		if wide {
			p.fail("layout=wide is for format=csv")
		}
	case wide:
		request.Format = export.Wide
	}
	limit, cursor, download := int(p.int("limit", usualExportRows, -1, maxExportRows)), p.Get("cursor"), p.bool("download")
	switch {
	case download && p.Get("limit")+cursor != "":
		p.fail("download=true gives the whole selection, and takes no limit or cursor")
	case limit == 0:
		p.fail("limit must be at least 1")
	case limit < 0:
		limit = maxExportRows
	}
	if err := a.selectNames(r, p, &request.Filter); err != nil {
		return err
	}
	if download {
		return a.download(w, r, request, contentType, "history-"+time.Now().UTC().Format("20060102-150405")+extension)
	}

	page, next, err := request.Page(r.Context(), a.services.Query, cursor, limit)
	if err != nil {
		return err
	}
	if next != "" {
		for name, origin := range map[string]int64{"start": request.Start, "end": request.End} {
			if p.Get(name) != "" { // a relative time must not move between pages
				p.Set(name, strconv.FormatInt(origin, 10))
			}
		}
		p.Set("cursor", next)
		w.Header().Set("Link", "<"+Base+"/export?"+p.Encode()+`>; rel="next"`)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(page) // it is no HTML, and a failure means that the caller has left
	return nil
}

func (a *API) download(w http.ResponseWriter, r *http.Request, request export.Request, contentType, name string) error {
	rows, err := request.Rows(r.Context(), a.services.Query)
	if err != nil {
		return err
	}
	out := stream{body: newBody(http.StatusOK), w: w}
	begin := func() {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
		if out.begun = true; rows >= 0 {
			w.Header().Set("X-Total-Count", strconv.FormatInt(rows, 10))
		}
	}
	out.json, err = request.Stream(r.Context(), a.services.Query, func(gathered []byte) ([]byte, error) {
		if !out.begun {
			begin()
		}
		return out.Flush(gathered)
	})
	if err == nil && !out.begun {
		begin()
	}
	return out.end(err)
}

func (a *API) importBatch(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	past := importer.Past{Restored: p.Get("restored") == "" || p.bool("restored"), From: p.Get("from")}
	if err := p.check(); err != nil {
		return err
	}
	if r.Header.Get("Content-Encoding") == "gzip" { // the limit then holds for what it unpacks to
		unpacked, err := gzip.NewReader(http.MaxBytesReader(w, r.Body, importer.MaxBatchBytes))
		if err != nil {
			return badRequest("the request body is not gzip: %v", err)
		}
		r.Body = unpacked
	}
	lines, err := readBody(w, r, importer.MaxBatchBytes)
	if err != nil {
		return err
	}
	tally, err := importer.Store(r.Context(), a.services.Store, a.services.Query, a.services.Rules, a.services.Ingest, lines, past)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"imported": tally})
}
