package api

import (
	"net/http"
	"sync"

	"github.com/edgehistorian/app-historian/res/openapi"
)

var document = sync.OnceValues(openapi.Document)

func openAPIRoutes() []Route {
	return []Route{{http.MethodGet, Base + "/openapi", Viewer, func(w http.ResponseWriter, _ *http.Request) error {
		text, err := document()
		if err == nil {
			send(w, http.StatusOK, text)
		}
		return err
	}}}
}
