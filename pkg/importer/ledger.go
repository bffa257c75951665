package importer

import (
	"fmt"
	"math"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// maxSeries bounds what is kept about a file's series.
const maxSeries = 200_000

// Series sums up what a source has of one series.
type Series struct {
	Device     string `json:"deviceName"`
	Resource   string `json:"resourceName"`
	Type       string `json:"valueType"`
	Units      string `json:"units"`
	Count      int64  `json:"count"`
	Flagged    int64  `json:"flagged"`
	First      int64  `json:"first"`
	Last       int64  `json:"last"`
	FirstValue string `json:"firstValue"`

	// run spans the latest readings that went one way in time, and before all the readings before them.
	run, before span
	previous    int64
}

// span includes both of its ends.
type span struct{ from, to int64 }

// revisits reports whether the series may have had a reading at this time already.
func (s *Series) revisits(origin int64) bool {
	switch {
	case origin > s.run.to && s.previous == s.run.to:
		s.run.to = origin
	case origin < s.run.from && s.previous == s.run.from:
		s.run.from = origin
	default:
		s.before = span{min(s.before.from, s.run.from), max(s.before.to, s.run.to)}
		s.run = span{origin, origin}
	}
	s.previous = origin
	return origin >= s.before.from && origin <= s.before.to
}

type series struct{ device, resource string }

// clone lets go of the row that the names are cut from.
func (s series) clone() series { return series{strings.Clone(s.device), strings.Clone(s.resource)} }

// ledger sums up the series of one pass over a source.
type ledger struct {
	list     []*Series
	byName   map[series]*Series
	readings int64
}

// add counts a reading, and reports whether its series may have had one at that time already.
func (l *ledger) add(e *event.Event, r *event.Reading) bool {
	origin := r.Origin
	if origin == 0 {
		origin = e.Origin
	}
	l.readings++
	s := l.byName[series{e.Device, r.Resource}]
	isNew := s == nil
	if isNew && len(l.list) == maxSeries {
		return true
	}
	if isNew {
		s = l.begin(e.Device, r, origin)
	}
	if isNew || origin < s.First {
		s.First = origin
		s.FirstValue = fmt.Sprintf("%.40s", r.Value)
	}
	s.Last = max(s.Last, origin)
	s.Count++
	if r.Flags != "" {
		s.Flagged++
	}
	return !isNew && s.revisits(origin)
}

func (l *ledger) begin(device string, r *event.Reading, origin int64) *Series {
	s := &Series{
		Device: strings.Clone(device), Resource: strings.Clone(r.Resource),
		Type: strings.Clone(r.Type), Units: strings.Clone(r.Units),
		Last: origin, previous: origin,
		run: span{origin, origin}, before: span{math.MaxInt64, math.MinInt64},
	}
	if l.byName == nil {
		l.byName = map[series]*Series{}
	}
	l.byName[series{s.Device, s.Resource}] = s
	l.list = append(l.list, s)
	return s
}

func (l *ledger) addEvent(e *event.Event) (revisits bool) {
	for i := range e.Readings {
		revisits = l.add(e, &e.Readings[i]) || revisits
	}
	return revisits
}
