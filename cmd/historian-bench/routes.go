package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// timedRoute is one of core-data's routes, in which D stands for a device, R
// for a resource, S and E for the ends of a span and ID for an event's id.
type timedRoute struct {
	path  string
	label string // the path, if empty
	limit int64  // pageRows, if 0
	deep  bool   // start between a half and three quarters of the way in
}

// pageRows is the size of a page, unless that would be more than pageBytes.
const pageRows, pageBytes = 1000, 2 << 20

var timedRoutes = []timedRoute{
	{path: "/reading/device/name/D/resourceName/R", label: "Latest reading", limit: 1},
	{path: "/reading/all", label: "Newest page", limit: 20},
	{path: "/event/count"},
	{path: "/event/count/device/name/D"},
	{path: "/reading/count"},
	{path: "/reading/count/device/name/D"},
	{path: "/event/all"},
	{path: "/event/device/name/D"},
	{path: "/event/start/S/end/E"},
	{path: "/reading/all"},
	{path: "/reading/start/S/end/E"},
	{path: "/reading/resourceName/R"},
	{path: "/reading/resourceName/R/start/S/end/E"},
	{path: "/reading/device/name/D"},
	{path: "/reading/device/name/D/start/S/end/E"},
	{path: "/reading/device/name/D/resourceName/R"},
	{path: "/reading/device/name/D/resourceName/R/start/S/end/E"},
	{path: "/reading/all", label: "Deep offset", limit: 20, deep: true},
	{path: "/event/id/ID"},
}

// chosenRoutes are those that -routes matches.
func (b *bench) chosenRoutes() []timedRoute {
	return slices.DeleteFunc(slices.Clone(timedRoutes), func(r timedRoute) bool {
		return b.routes != nil && !b.routes.MatchString(cmp.Or(r.label, r.path))
	})
}

// timeRoutes times the chosen routes of a target that holds the dataset, and checks
// each reply. Every target is asked the same questions.
func (b *bench) timeRoutes(t *target, d dataset) ([]figure, error) {
	random := rand.New(rand.NewPCG(1, 2))
	var figures []figure
	for _, route := range b.chosenRoutes() {
		var rows int64
		took, err := b.timeProbes(func() (p probe) {
			p, rows = route.probe(t, d, random)
			return p
		})
		if err != nil {
			return nil, err
		}
		name := cmp.Or(route.label, route.path)
		if route.label == "" && rows > 0 {
			name += fmt.Sprintf(" (%d rows)", rows)
		}
		figures = append(figures, milliseconds(name, took))
	}
	return figures, nil
}

// probe fills in the route at random, and says how long a page it asks for.
func (r timedRoute) probe(t *target, d dataset, random *rand.Rand) (p probe, rows int64) {
	sample := d.Event(random.Int64N(d.events()))
	has := func(level string) bool { return strings.Contains(r.path+"/", "/"+level+"/") }
	q := query{events: has("event"), span: event.Always}
	if has("D") {
		q.device = sample.Device
	}
	if has("R") {
		q.resource = sample.Readings[random.IntN(d.Readings)].Resource
	}
	m := newModel(d, q)
	var parameters string
	check := func(got reply) error { return t.fidelity.checkList(m, got) }
	switch {
	case has("ID"):
		check = func(got reply) error { return t.fidelity.checkEvent(sample, got.Event) }
	case has("count"):
		check = func(got reply) error { return t.fidelity.checkCount(m, got.Count) }
	default:
		rows = min(cmp.Or(r.limit, pageRows), pageBytes/d.readingSize(), m.matches())
		m.limit = rows
		switch {
		case has("S"):
			m.span = d.randomSpan(random, (rows+m.perRound()-1)/m.perRound())
		case r.deep:
			m.offset = m.matches()/2 + random.Int64N(m.matches()/4+1)
		case r.limit == 0:
			// So that no two requests are the same, where the path has little to vary.
			m.offset = random.Int64N(min(100, m.matches()-rows) + 1)
		}
		parameters = fmt.Sprintf("?offset=%d&limit=%d", m.offset, m.limit)
	}
	path := strings.NewReplacer("/ID", "/"+sample.ID, "/D", "/"+q.device, "/R", "/"+q.resource,
		"/S", "/"+strconv.FormatInt(m.span.Start, 10), "/E", "/"+strconv.FormatInt(m.span.End, 10)).Replace(r.path)
	return probe{url: t.api + path + parameters, check: func(body []byte) error {
		var got reply
		if err := json.Unmarshal(body, &got); err != nil {
			return err
		}
		return check(got)
	}}, rows
}
