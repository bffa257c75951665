// Package api is the service's HTTP interface: core-data's REST API and the
// historian's own routes, as plain net/http handlers in one table.
//
// To add routes, write a file with a method that returns them, list that
// method in New, and describe them in a file under res/openapi.
package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/auth"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/control"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// Base is the prefix of every EdgeX-style route.
const Base = "/api/v3"

// Settings bound what one request may ask for.
type Settings struct {
	// MaxResultCount is the most rows on a page, and the meaning of limit=-1.
	MaxResultCount int
}

// Validate names the first setting that is out of range.
func (s Settings) Validate() error {
	if s.MaxResultCount < 1 {
		return errors.New("MaxResultCount must be at least 1")
	}
	return nil
}

// Services are the parts that the routes answer from. New watches them itself,
// which gives /status its counters, ingest, store and bus sections.
type Services struct {
	Store      *store.Store
	Query      *query.Engine
	Ingest     *ingest.Queue
	Rules      *rule.Engine
	Bus        *bus.Client
	Alerts     *alert.Engine
	Forwarders *forward.Manager

	Guard   *auth.Guard // only to tell callers their role
	Control *control.Client
	// SpareDir, unless empty, takes the copy of an upload if the temporary folder cannot.
	SpareDir string
	// Posted, unless nil, is told of each POST that is stored, before its answer.
	Posted func(context.Context, Post)
}

// API serves the route table. It checks no credentials: whoever mounts it
// asks Match for the role that a request needs.
type API struct {
	settings Settings
	services Services
	log      logger.LoggingClient
	table    []entry
	// Medium bodies have turns of their own, so that one slow upload does not hold them up.
	mediumBodies, largeBodies, largePages turns
	lists                                 listTurns
	// See fetchInTurn. Each route has its own, so that a long search for an id holds up no other.
	latestFetches, eventFetches, letterFetches turns

	monitorsLock sync.Mutex
	monitors     []Monitor
}

// New builds the route table. It calls none of the services.
func New(settings Settings, services Services, log logger.LoggingClient) *API {
	a := &API{settings: settings, services: services, log: log, lists: newListTurns()}
	a.mediumBodies, a.largeBodies, a.largePages = make(turns, 4), make(turns, 1), make(turns, 2)
	a.latestFetches, a.eventFetches, a.letterFetches = make(turns, 2), make(turns, 2), make(turns, 1)
	a.Add(slices.Concat(
		a.coreDataRoutes(),
		a.seriesRoutes(),
		a.influxRoutes(),
		a.fileRoutes(),
		a.deadLetterRoutes(),
		a.alertRoutes(),
		a.ruleRoutes(),
		a.backupRoutes(),
		a.retentionRoutes(),
		a.forwarderRoutes(),
		a.monitorRoutes(),
		a.controlRoutes(),
		a.accessRoutes(),
		openAPIRoutes(),
	)...)
	a.watchServices()
	return a
}

// ServeHTTP answers with the route that Match finds, or with 404 or 405. It
// reads the path itself, so it can be mounted under any pattern of any router.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if id := r.Header.Get(correlationHeader); id != "" {
		w.Header().Set(correlationHeader, id)
	}
	segments := splitPath(r.URL)
	found := a.find(r.Method, segments)
	if found == nil {
		a.refuse(w, segments)
		return
	}
	found.setPathValues(r, segments)
	if err := found.Handler(w, r); err != nil {
		_ = a.failure(r, err).send(w)
	}
}
