package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/control"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/importer"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// statuses gives the HTTP status of the errors that other packages return.
var statuses = []struct {
	cause  error
	status int
}{
	{alert.ErrInvalid, http.StatusBadRequest},
	{alert.ErrNotFound, http.StatusNotFound},
	{alert.ErrExists, http.StatusConflict},
	{alert.ErrChannel, http.StatusBadGateway},
	{importer.ErrWhose, http.StatusConflict},
	{ingest.ErrInvalid, http.StatusBadRequest},
	{query.ErrTooLarge, http.StatusBadRequest},
	{query.ErrBusy, http.StatusServiceUnavailable},
	{ingest.ErrDuplicate, http.StatusConflict},
	{ingest.ErrStalled, http.StatusServiceUnavailable},
	{ingest.ErrClosed, http.StatusServiceUnavailable},
	{query.ErrBadCursor, http.StatusBadRequest},
	{forward.ErrUnknown, http.StatusNotFound},
	{store.ErrNotFound, http.StatusNotFound},
	{rule.ErrNotFound, http.StatusNotFound},
	{rule.ErrExists, http.StatusConflict},
	{store.ErrFull, http.StatusServiceUnavailable},
	{store.ErrUnavailable, http.StatusServiceUnavailable},
	{store.ErrClosed, http.StatusServiceUnavailable},
	{control.ErrOff, http.StatusNotImplemented},
	{control.ErrIncomplete, http.StatusBadRequest},
	{control.ErrNotFound, http.StatusNotFound},
	{control.ErrConflict, http.StatusConflict},
	{control.ErrBusy, http.StatusTooManyRequests},
	{control.ErrFailed, http.StatusBadGateway},
	{context.Canceled, http.StatusServiceUnavailable},
	{context.DeadlineExceeded, http.StatusServiceUnavailable},
}

type statusError struct {
	error
	status int
}

// Errorf makes an error that a Handler returns to answer with the given
// status. Any other error is a 500, unless its cause is a well-known one.
func Errorf(status int, format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), status}
}

func badRequest(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, format, args...)
}

func statusOf(err error) int {
	if stated, ok := errors.AsType[statusError](err); ok {
		return stated.status
	}
	for _, known := range statuses {
		if errors.Is(err, known.cause) {
			return known.status
		}
	}
	return http.StatusInternalServerError
}

// WriteError answers with an EdgeX-style error.
func WriteError(w http.ResponseWriter, status int, message string) {
	_ = newBody(status).text("message", message).send(w)
}

// failure is the answer to a Handler's error.
func (a *API) failure(r *http.Request, err error) *body {
	status := statusOf(err)
	if status == http.StatusInternalServerError {
		a.log.Errorf("%s %q failed: %v", r.Method, r.URL.EscapedPath(), err)
	}
	return newBody(status).text("message", err.Error())
}
