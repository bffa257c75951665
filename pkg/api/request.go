package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"
)

// maxDocumentBytes bounds the bodies that carry no events, such as a list of names.
const maxDocumentBytes = 1 << 20

// readBody reads the whole body, or refuses one of more than limit bytes with 413.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return Errorf(http.StatusRequestEntityTooLarge, "the request body is over the limit of %s", humanize.IBytes(uint64(limit)))
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	data, err := readAll(http.MaxBytesReader(w, r.Body, limit), r.ContentLength)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, badRequest("reading the request body: %v", err)
	}
	return data, nil
}

// readAll makes room for a large body at once, as io.ReadAll would hold it twice.
// The size is only a hint: a body that is being unpacked is longer.
func readAll(body io.Reader, size int64) ([]byte, error) {
	if size <= maxDocumentBytes {
		return io.ReadAll(body)
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := data.ReadFrom(body)
	return data.Bytes(), err
}

// readJSON decodes a small JSON body. An empty body leaves into as it is.
func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	data, err := readBody(w, r, maxDocumentBytes)
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); err != nil || len(data) == 0 {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return badRequest("the request body is not the JSON expected: %v", explainField(err))
	}
	return nil
}
