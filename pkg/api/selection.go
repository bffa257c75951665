package api

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// labels reads label, which may repeat, and labels, which is separated by commas as in core-metadata.
func (p *params) labels() []string {
	labels := p.names("label")
	for _, list := range p.names("labels") {
		for label := range strings.SplitSeq(list, ",") {
			labels = append(labels, strings.TrimSpace(label))
		}
	}
	return labels
}

// selectNames checks the request's parameters, and then narrows the filter by its patterns and the request's labels.
func (a *API) selectNames(r *http.Request, p *params, filter *event.Filter) (err error) {
	labels := p.labels()
	if err := p.check(); err != nil {
		return err
	}
	*filter, err = a.services.Query.Select(r.Context(), *filter, labels)
	return err
}

// refusePatterns is for a route that takes only names, where a pattern would match nothing in silence.
func (a *API) refusePatterns(r *http.Request, filter event.Filter) error {
	selected, err := a.services.Query.Select(r.Context(), filter, nil)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(filter.Devices, filter.Resources) {
		if !slices.Contains(selected.Devices, name) && !slices.Contains(selected.Resources, name) {
			return badRequest("%q is a pattern, and this route takes only whole names", name)
		}
	}
	return nil
}

// filter reads device and resource, which may repeat, and start, end and their timezone.
func (p *params) filter() event.Filter {
	now := time.Now().In(p.zone())
	start, end := p.time("start", event.Always.Start, now), p.time("end", event.Always.End, now)
	if _, err := time.Parse(time.DateOnly, p.Get("end")); err == nil {
		end-- // the reading at midnight is the first of that day
		if start > end {
			p.fail("a date stands for the start of its day, so end (%s) must be a later day than start", p.Get("end"))
		}
	}
	return event.Filter{Devices: p.names("device"), Resources: p.names("resource"), Span: p.span(start, end)}
}
