package api

import (
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/auth"
)

func (a *API) accessRoutes() []Route {
	return []Route{{http.MethodGet, Base + "/access", Open, a.access}}
}

// access tells callers their role or, if they have none, why.
func (a *API) access(w http.ResponseWriter, r *http.Request) error {
	answer := Fields{"tokenNeeded": !a.services.Guard.IsOpen()}
	for _, role := range []auth.Role{Admin, Operator, Viewer} {
		refusal := a.services.Guard.Check(r, role)
		if refusal == nil {
			answer["role"] = role
			break
		}
		if role == Viewer || refusal.Status != http.StatusForbidden {
			answer["message"] = refusal.Message
			break
		}
	}
	w.Header().Set("Cache-Control", "no-store")
	return Reply(w, http.StatusOK, answer)
}
