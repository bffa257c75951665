package query

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// MaxStates is the most states of an exact answer.
	MaxStates = 20_000
	// statesInAPart is the most that are kept in each part of a span that has more than MaxStates.
	statesInAPart = 8
	// statesWeight is the memory that an answer may need.
	statesWeight = 8 << 20
)

// State is a value that a series had from Start to End.
type State struct {
	Start   int64  `json:"start"`
	End     int64  `json:"end"`
	Value   string `json:"value"`
	Flagged bool   `json:"flagged,omitempty"`

	code float64
}

// StateHistory is one series as its changes of value.
type StateHistory struct {
	States []State
	Gaps   Incidents
	// Sampled says that there were more than MaxStates, so that each part of
	// the span has only the first state of each value.
	Sampled bool
}

// States gives the states of one series, beginning with the one that was in force at the span's start.
// parts matters only if there are more than MaxStates.
func (e *Engine) States(ctx context.Context, f event.Filter, parts int) (StateHistory, error) {
	leave, err := e.gate.admit(ctx, statesWeight)
	if err != nil {
		return StateHistory{}, err
	}
	defer leave()
	return viewing(e, f.Devices, func(view *store.View) (StateHistory, error) {
		list := stateList{span: f.Span, now: time.Now().UnixNano()}
		list.partLength = min(uint64(f.End-f.Start)/uint64(parts), 1<<63) + 1
		list.States = []State{}
		f.Start = event.Always.Start
		listed, err := whole(f).series(ctx, view, nil)
		if err != nil || len(listed.Items) == 0 {
			return list.StateHistory, err
		}
		r := e.newReader(ctx, view)
		defer r.close()
		err = list.read(r, &listed.Items[0], e.catalog)
		return list.StateHistory, err
	})
}

// stateList is the meaning.Holder that gathers states.
type stateList struct {
	StateHistory
	span       event.Span
	partLength uint64
	now        int64
}

// read follows the series by a code for each value, so that memory does not grow with the number of different texts.
// It keeps the first texts that it meets, and reads again if the states need others.
func (l *stateList) read(r *reader, s *series, catalog *meaning.Catalog) error {
	const textsAtFirst = 1024
	texts := map[float64]State{}
	var wanted map[float64]bool
	r.points.Code = func(text string, kind event.Kind, flagged bool) float64 {
		code := codeOf(text, kind, flagged)
		if _, known := texts[code]; !known && kind != event.Null && (wanted[code] || len(texts) < textsAtFirst) {
			texts[code] = stateOf(text, kind, flagged)
		}
		return code
	}
	if err := l.trace(r, s, catalog); err != nil {
		return err
	}
	wanted = map[float64]bool{}
	for _, state := range l.States {
		if _, known := texts[state.code]; !known {
			wanted[state.code] = true
		}
	}
	if len(wanted) > 0 {
		again := stateList{span: l.span, partLength: l.partLength, now: l.now}
		if err := again.trace(r, s, catalog); err != nil {
			return err
		}
	}
	for i := range l.States {
		state := &l.States[i]
		state.Value, state.Flagged = texts[state.code].Value, texts[state.code].Flagged
	}
	return nil
}

// codeOf is a hash that a float holds exactly, or NaN for a null.
func codeOf(text string, kind event.Kind, flagged bool) float64 {
	if kind == event.Null {
		return math.NaN()
	}
	var code uint64
	if kind != event.Binary {
		code = xxhash.Sum64String(text) >> 12
	}
	if flagged {
		code |= 1 << 52
	}
	return float64(code)
}

func stateOf(text string, kind event.Kind, flagged bool) State {
	if kind == event.Binary {
		return State{Flagged: flagged}
	}
	return State{Value: fmt.Sprintf("%.100s", text), Flagged: flagged}
}

func (l *stateList) trace(r *reader, s *series, catalog *meaning.Catalog) error {
	holding := meaning.Holding{Holder: l, Now: l.now}
	trace := tracing{series: s, meaning: catalog.Series(s.device, s.Resource), span: l.span, holding: &holding}
	trace.visit = holding.Steps
	trace.end = l.takeLast
	_, err := r.trace(&trace, catalog)
	return err
}

// takeLast shows the last polled value of a live series up to now, while the next poll is not yet overdue.
func (l *stateList) takeLast(last *meaning.Sample, rhythm meaning.Rhythm) {
	end := last.Time
	if rhythm.Sampling == meaning.Polled && l.now > last.Time && l.now <= shifted(last.Time, int64(rhythm.Patience())) {
		end = l.now
	}
	l.add(last, last.Time, end)
}

func (l *stateList) Held(from, _ *meaning.Sample, span event.Span) {
	if span.Overlaps(l.span) {
		l.add(from, span.Start, shifted(span.End, 1))
	}
}

func (l *stateList) Missing(from *meaning.Sample, span event.Span) {
	if span.Start == from.Time {
		l.add(from, from.Time, from.Time)
	}
	l.Unheard(span)
}

func (l *stateList) Unheard(span event.Span) {
	if span.Overlaps(l.span) {
		l.Gaps.add(event.Span{Start: span.Start, End: shifted(span.End, 1)}.Intersection(l.span))
	}
}

func (l *stateList) add(sample *meaning.Sample, start, end int64) {
	shown := event.Span{Start: start, End: end}.Intersection(l.span)
	if shown.IsEmpty() || !sample.HasNumber() {
		return
	}
	l.append(State{Start: shown.Start, End: shown.End, code: sample.Value})
	if len(l.States) > MaxStates && !l.Sampled {
		all := l.States
		l.States, l.Sampled = all[:0], true
		for _, state := range all {
			l.append(state)
		}
	}
}

// append joins a state to the last, if that has its value and ends where it starts.
func (l *stateList) append(state State) {
	if n := len(l.States); n > 0 && l.States[n-1].code == state.code && l.States[n-1].End >= state.Start {
		l.States[n-1].End = max(l.States[n-1].End, state.End)
		return
	}
	if l.Sampled {
		l.thinOut(state.Start)
	}
	l.States = append(l.States, state)
}

// thinOut drops the last state if it ends within its part, and the part has its value already or is full.
func (l *stateList) thinOut(nextStart int64) {
	partOf := func(origin int64) uint64 { return uint64(origin-l.span.Start) / l.partLength }
	last := len(l.States) - 1
	first := last
	for first >= 0 && partOf(l.States[first].Start) == partOf(nextStart) {
		first--
	}
	if first >= last-1 {
		return
	}
	earlier := l.States[first+1 : last]
	hasSameValue := func(state State) bool { return state.code == l.States[last].code }
	if len(earlier) >= statesInAPart-1 || slices.ContainsFunc(earlier, hasSameValue) {
		l.States[last-1].End = l.States[last].End
		l.States = l.States[:last]
	}
}
