package api

import (
	"net/http"
	"slices"
	"strings"
)

// Monitor is how one part of the service shows in /status, /metrics and
// /healthz. Any function may be nil. They are called concurrently, on each
// request, and must be quick.
type Monitor struct {
	// Name is the part's key in /status, and leads its cause in /healthz.
	Name string
	// Status returns the part's section, for encoding/json.
	Status func() any
	// Metrics reports the part's current figures.
	Metrics func(Metrics)
	// Health returns nil, or why the service cannot do its job.
	Health func() error
}

// Watch adds monitors. It may be called while the API is served.
func (a *API) Watch(monitors ...Monitor) {
	a.monitorsLock.Lock()
	defer a.monitorsLock.Unlock()
	a.monitors = append(a.monitors, monitors...)
}

func (a *API) watched() []Monitor {
	a.monitorsLock.Lock()
	defer a.monitorsLock.Unlock()
	return slices.Clone(a.monitors)
}

func (a *API) monitorRoutes() []Route {
	return []Route{
		{http.MethodGet, Base + "/status", Viewer, a.status},
		{http.MethodGet, "/healthz", Open, a.health},
		{http.MethodGet, "/metrics", Viewer, a.metrics},
	}
}

func (a *API) status(w http.ResponseWriter, _ *http.Request) error {
	sections := Fields{}
	for _, monitor := range a.watched() {
		if monitor.Status != nil {
			sections[monitor.Name] = monitor.Status()
		}
	}
	return Reply(w, http.StatusOK, sections)
}

func (a *API) health(w http.ResponseWriter, _ *http.Request) error {
	var causes []string
	for _, monitor := range a.watched() {
		if monitor.Health == nil {
			continue
		}
		if err := monitor.Health(); err != nil {
			causes = append(causes, monitor.Name+": "+err.Error())
		}
	}
	if len(causes) > 0 {
		return Errorf(http.StatusServiceUnavailable, "%s", strings.Join(causes, "; "))
	}
	return Reply(w, http.StatusOK, nil)
}
