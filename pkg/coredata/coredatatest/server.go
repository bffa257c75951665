// Package coredatatest stands in for core-data in tests. Its own test holds it to replies recorded from the real ones.
package coredatatest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Version is a release of core-data.
type Version string

// The releases that were recorded.
const (
	V3 Version = "3.1.1"
	V4 Version = "4.0.2"
)

// Versions lists them.
var Versions = []Version{V3, V4}

// MaxResultCount is a stock core-data's limit on a page.
const MaxResultCount = 1024

// Request is one for a list of events.
type Request struct {
	Span          event.Span
	Offset, Limit int
}

// Server answers for the events that it was given, by their range of origins.
type Server struct {
	URL     string
	version Version

	lock      sync.Mutex
	events    []*event.Event // in order of arrival
	intercept func(Request, []*event.Event) int
}

// Start serves until the test ends.
func Start(t testing.TB, version Version) *Server {
	s := &Server{version: version}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/v3/event/start/{start}/end/{end}", s.list)
	routes.HandleFunc("GET /api/v3/event/count", func(w http.ResponseWriter, _ *http.Request) {
		key := map[Version]string{V3: "Count", V4: "count"}[version]
		_, _ = fmt.Fprintf(w, `{"apiVersion":"v3","statusCode":200,%q:%d}`, key, len(s.Events()))
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Hear stores events as core-data stores those from the bus. It changes none of them.
func (s *Server) Hear(events ...*event.Event) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, sent := range events {
		e := new(*sent)
		e.Readings = slices.Clone(e.Readings)
		e.Detach()
		if s.version == V3 {
			s.storeAsV3(e)
		} else {
			s.storeAsV4(e)
		}
	}
}

func (s *Server) storeAsV3(e *event.Event) {
	if slices.ContainsFunc(s.events, func(held *event.Event) bool { return held.ID == e.ID }) {
		return
	}
	for i := range e.Readings {
		if e.Readings[i].Kind == event.Binary {
			e.Readings[i].Kind, e.Readings[i].Value = event.Text, ""
		}
	}
	s.events = append(s.events, e)
}

func (s *Server) storeAsV4(e *event.Event) {
	e.Origin = throughFloat(e.Origin)
	for i := range e.Readings {
		r := &e.Readings[i]
		r.ID, r.Origin = "", throughFloat(r.Origin)
		bits := map[string]int{"Float32": 32, "Float64": 64}[r.Type]
		number, err := strconv.ParseFloat(r.Value, 64)
		if bits != 0 && err == nil {
			r.Value = strconv.FormatFloat(number, 'e', -1, bits)
		}
	}
	// Readings are joined to events by the id, so each copy lists those of all.
	first := slices.IndexFunc(s.events, func(held *event.Event) bool { return held.ID == e.ID })
	if first >= 0 {
		e.Readings = slices.Concat(s.events[first].Readings, e.Readings)
		for i, held := range s.events {
			if held.ID == e.ID {
				s.events[i] = e
			}
		}
	}
	s.events = append(s.events, e)
}

func throughFloat(origin int64) int64 {
	rounded, _ := strconv.ParseInt(strconv.FormatFloat(float64(origin), 'f', -1, 64), 10, 64) // it is digits
	return rounded
}

// Events returns what is held, in order of arrival.
func (s *Server) Events() []*event.Event {
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.Clone(s.events)
}

// Purge removes events.
func (s *Server) Purge(goes func(*event.Event) bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.events = slices.DeleteFunc(s.events, goes)
}

// Intercept sets a function, or nil, that sees each page before it is sent.
// Unless it returns 0, that status is sent instead.
func (s *Server) Intercept(intercept func(Request, []*event.Event) (status int)) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.intercept = intercept
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	request, ok := s.parse(r)
	if !ok {
		refuse(w, http.StatusBadRequest)
		return
	}
	s.lock.Lock()
	matches, intercept := s.within(request.Span), s.intercept
	s.lock.Unlock()
	if request.Offset > len(matches) && (s.version == V3 || len(matches) > 0) {
		refuse(w, http.StatusRequestedRangeNotSatisfiable)
		return
	}
	page := matches[min(request.Offset, len(matches)):min(request.Offset+request.Limit, len(matches))]
	if intercept != nil {
		if status := intercept(request, page); status != 0 {
			refuse(w, status)
			return
		}
	}
	body := fmt.Appendf(nil, `{"apiVersion":"v3","statusCode":200,"totalCount":%d,"events":[`, len(matches))
	for i, e := range page {
		if i > 0 {
			body = append(body, ',')
		}
		body = wire.AppendEvent(body, e, false)
	}
	_, _ = w.Write(append(body, "]}"...)) // the caller may have gone
}

func (s *Server) parse(r *http.Request) (Request, bool) {
	var request Request
	query := r.URL.Query()
	offset, limit := cmp.Or(query.Get("offset"), "0"), cmp.Or(query.Get("limit"), "20")
	text := fmt.Sprintln(r.PathValue("start"), r.PathValue("end"), offset, limit)
	_, err := fmt.Sscan(text, &request.Span.Start, &request.Span.End, &request.Offset, &request.Limit)
	inOrder := request.Span.Start <= request.Span.End && (request.Span.Start >= 0 || s.version == V3)
	inRange := request.Offset >= 0 && request.Limit >= 0 && request.Limit <= MaxResultCount
	return request, err == nil && inOrder && inRange
}

// within returns the events of a span, newest first. 3.1 compares origins as the floats that Redis keeps.
func (s *Server) within(span event.Span) []*event.Event {
	compare := cmp.Compare[int64]
	if s.version == V3 {
		compare = func(a, b int64) int { return cmp.Compare(float64(a), float64(b)) }
	}
	var matches []*event.Event
	for _, e := range s.events {
		if compare(span.Start, e.Origin) <= 0 && compare(e.Origin, span.End) <= 0 {
			matches = append(matches, e)
		}
	}
	slices.SortFunc(matches, func(a, b *event.Event) int {
		return cmp.Or(compare(b.Origin, a.Origin), cmp.Compare(b.ID, a.ID))
	})
	return matches
}

func refuse(w http.ResponseWriter, status int) {
	body := fmt.Sprintf(`{"apiVersion":"v3","message":%q,"statusCode":%d}`, http.StatusText(status), status)
	http.Error(w, body, status)
}
