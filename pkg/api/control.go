package api

import (
	"cmp"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/control"
)

// maxCommanded is the most devices in one request, and the most devices or jobs on a page.
const maxCommanded = 100

// jobID needs no escaping in a path or a log.
var jobID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$`)

// Jobs are for operators alone, as their values may be secret.
func (a *API) controlRoutes() []Route {
	return []Route{
		{http.MethodGet, Base + "/command/all", Viewer, a.listCommands},
		{http.MethodPost, Base + "/command/read", Operator, a.readCommand},
		{http.MethodPost, Base + "/command/set", Operator, a.setCommand},
		{http.MethodGet, Base + "/command/job/all", Operator, a.listJobs},
		{http.MethodGet, Base + "/command/job/id/{id}", Operator, a.withJob((*control.Client).Job)},
		{http.MethodPost, Base + "/command/job/id/{id}/cancel", Operator, a.withJob((*control.Client).Cancel)},
	}
}

// ControlMonitor tells whether control is on.
func ControlMonitor(c *control.Client) Monitor {
	return Monitor{Name: "control", Status: func() any { return Fields{"enabled": c.IsOn()} }}
}

func (a *API) listCommands(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	offset, limit := p.int("offset", 0, 0, math.MaxInt32), p.limit(maxCommanded)
	if err := p.check(); err != nil {
		return err
	}
	devices, total, err := a.services.Control.Devices(r.Context(), offset, limit)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "devices": devices})
}

func readCommandRequest(w http.ResponseWriter, r *http.Request) (c control.Request, err error) {
	switch err := readJSON(w, r, &c); {
	case err != nil:
		return c, err
	case c.Command == "":
		return c, badRequest("command is missing")
	case len(c.Devices) == 0 || len(c.Devices) > maxCommanded || slices.Contains(c.Devices, ""):
		return c, badRequest("devices must have 1 to %d names", maxCommanded)
	case len(slices.Compact(slices.Sorted(slices.Values(c.Devices)))) < len(c.Devices):
		return c, badRequest("devices has a name twice")
	}
	return c, nil
}

func (a *API) readCommand(w http.ResponseWriter, r *http.Request) error {
	c, err := readCommandRequest(w, r)
	if err != nil {
		return err
	}
	results, err := a.services.Control.Read(r.Context(), c.Devices, c.Command)
	if err != nil {
		return err
	}
	return Reply(w, http.StatusOK, Fields{"results": results})
}

func checkJobID(id string) error {
	if !jobID.MatchString(id) {
		return badRequest("id must be 1 to 64 letters, digits and . _ : -, and start with a letter or a digit")
	}
	return nil
}

func (a *API) setCommand(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	wait := p.Get("wait") == "" || p.bool("wait")
	if err := p.check(); err != nil {
		return err
	}
	request, err := readCommandRequest(w, r)
	if err != nil {
		return err
	}
	if len(request.Values) == 0 {
		return badRequest("values is missing")
	}
	request.ID = cmp.Or(request.ID, strings.Trim(r.Header.Get("Idempotency-Key"), `"`))
	if err := checkJobID(request.ID); err != nil && request.ID != "" {
		return err
	}
	job, err := a.services.Control.Set(r.Context(), request, r.RemoteAddr, wait)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if !wait {
		status = http.StatusAccepted
	}
	return Reply(w, status, Fields{"job": job, "results": job.Results})
}

func (a *API) listJobs(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	offset, limit := p.int("offset", 0, 0, math.MaxInt32), p.limit(maxCommanded)
	if err := p.check(); err != nil {
		return err
	}
	jobs, total, err := a.services.Control.Jobs(int(offset), limit)
	if err != nil {
		return err
	}
	if offset > int64(total) {
		return pastTheEnd(offset, int64(total))
	}
	return Reply(w, http.StatusOK, Fields{"totalCount": total, "jobs": jobs})
}

// withJob answers with the job that act returns for the id in the path.
func (a *API) withJob(act func(*control.Client, string) (control.Job, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		id := r.PathValue("id")
		if err := checkJobID(id); err != nil {
			return err
		}
		job, err := act(a.services.Control, id)
		if err != nil {
			return err
		}
		return Reply(w, http.StatusOK, Fields{"job": job})
	}
}
