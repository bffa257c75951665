package api

import (
	"bytes"
	"io"
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Post is an AddEventRequest as it was sent. Body must not be changed.
type Post struct {
	Service string
	pipeline.Address
	CorrelationID string
	Body          []byte
}

func (a *API) postEvent(w http.ResponseWriter, r *http.Request) error {
	size := r.ContentLength
	if size < 0 { // unknown, but most are small
		start, _ := io.ReadAll(io.LimitReader(r.Body, smallBody+1)) // readBody meets the error again
		if r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body)); len(start) > smallBody {
			size = wire.MaxSize
		}
	}
	if size > smallBody && size <= wire.MaxSize {
		lane := a.largeBodies
		if size <= maxDocumentBytes {
			lane = a.mediumBodies
		}
		if err := lane.take(r.Context()); err != nil {
			return err
		}
		defer lane.give()
	}
	data, err := readBody(w, r, wire.MaxSize)
	if err != nil {
		a.services.Ingest.CountRefusal()
		return err
	}
	address := pipeline.Address{
		Profile: r.PathValue("profile"), Device: r.PathValue("device"), Source: r.PathValue("source"),
	}
	e, err := a.services.Ingest.Post(r.Context(), address, data)
	var b *body
	if err != nil {
		b = a.failure(r, err)
	} else {
		b = newBody(http.StatusCreated).text("id", e.ID)
		if posted := a.services.Posted; posted != nil {
			posted(r.Context(), Post{r.PathValue("service"), address, r.Header.Get(correlationHeader), data})
		}
	}
	if id := wire.RequestID(data); id != "" {
		b.text("requestId", id)
	}
	return b.send(w)
}
