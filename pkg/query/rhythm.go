package query

import (
	"slices"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// mostRhythms bounds rhythms to a few MiB.
const mostRhythms = 1 << 15

// rhythms spares reading a series again until it has as many new readings as its rhythm was judged by.
type rhythms struct {
	sync.Mutex
	bySeries map[seriesName]knownRhythm
}

type knownRhythm struct {
	meaning.Rhythm
	count   int64
	catalog uint64
}

// rhythmOf tells how a series reports now.
func (e *Engine) rhythmOf(r *reader, s *series, described *meaning.Series) (meaning.Rhythm, error) {
	name, version := seriesName{s.device, s.Resource}, e.catalog.Version()
	e.rhythms.Lock()
	known, ok := e.rhythms.bySeries[name]
	e.rhythms.Unlock()
	added := s.Count - known.count
	isFresh := added == 0 || known.count > meaning.RhythmReach && 0 < added && added < meaning.RhythmReach
	if ok && known.catalog == version && isFresh {
		return known.Rhythm, nil
	}

	rhythm, err := r.rhythmUpTo(s, described, event.Always.End)
	if err != nil {
		return rhythm, err
	}
	e.rhythms.Lock()
	defer e.rhythms.Unlock()
	if len(e.rhythms.bySeries) == mostRhythms {
		clear(e.rhythms.bySeries)
	}
	e.rhythms.bySeries[name] = knownRhythm{rhythm, s.Count, version}
	return rhythm, nil
}

// rhythmUpTo judges a series by its last readings up to an origin.
func (r *reader) rhythmUpTo(s *series, described *meaning.Series, end int64) (meaning.Rhythm, error) {
	if described.Sampling == meaning.OnChange {
		return described.RhythmAfter(nil, false), nil
	}
	if s.Count == 0 && s.rolledUp > 0 && described.Sampling == meaning.Unknown {
		return r.rhythmOfRollups(s)
	}
	var samples []meaning.Sample
	err := r.eachNewest(s, end, meaning.RhythmReach+1, func(row Row) {
		value := codeOf(row.Reading.Value, row.Reading.Kind, false)
		samples = append(samples, meaning.Sample{Time: row.Reading.Origin, Value: value})
	})
	slices.Reverse(samples)
	return described.RhythmAfter(samples, isState(s.Type)), err
}

// rhythmOfRollups is for a series whose readings have all expired.
func (r *reader) rhythmOfRollups(s *series) (meaning.Rhythm, error) {
	rhythm := meaning.Rhythm{Sampling: meaning.OnChange}
	rollups := rollupQueue{view: r.view, series: s, left: event.At(s.rolled.Span.End)}
	for next := rollups.peek(); next != nil; next = rollups.peek() {
		if traced, ok := next.PolledRhythm(); ok {
			rhythm = traced
		}
		rollups.drop()
	}
	return rhythm, rollups.err
}
