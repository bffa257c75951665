package catchup

import (
	"cmp"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// Cause says why we were not listening.
type Cause string

// The causes. They are stored.
const (
	// FirstStart is the time before the store first listened. It is fetched, but is no outage.
	FirstStart Cause = "first-start"
	Stop       Cause = "stop"
	Crash      Cause = "crash"
	BusDown    Cause = "bus-down"
	Shed       Cause = "shed"
)

// mostSilences bounds what one stretch keeps. Past it, more stays unfilled than need be.
const mostSilences = 64

// A stretch is a time in which we were not listening, and how far it has been fetched. Its times are by our clock.
type stretch struct {
	ID    uint64 `json:"-"`
	Cause Cause  `json:"cause"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
	// Open says that it goes on.
	Open bool `json:"open,omitempty"`
	// Witness is the origin of the first event that we heard after it. core-data stores in order,
	// so once it has that event it has all that it will ever have of the stretch.
	Witness int64 `json:"witness,omitempty"`
	// Shared says that core-data was probably deaf too, since the broker or the machine was down.
	Shared bool `json:"shared,omitempty"`
	// Unanswered says that core-data could not be reached afterwards.
	Unanswered bool `json:"unanswered,omitempty"`

	// Running is the pass that is under way, and Done the last that has ended.
	Running *pass `json:"running,omitempty"`
	Done    *pass `json:"done,omitempty"`
	// Backlog is what a durable bus has delivered of it, or nil if the bus is not known to be one.
	Backlog *pass `json:"backlog,omitempty"`
	// Behind says that core-data lacked the events that we heard afterwards.
	Behind bool `json:"behind,omitempty"`
	// Settled says that core-data is asked no more.
	Settled bool `json:"settled,omitempty"`
	// Judged is the time up to which events of the stretch may have met the rules.
	Judged int64 `json:"judged,omitempty"`
	Stored int64 `json:"stored,omitempty"`

	// began is when this process learned of the stretch, and due when it is next fetched. Both are monotonic.
	began, due time.Time
	// inherited says that Start is from an earlier process.
	inherited bool
	// backlogChanged says that Backlog has changed in the batch that is being heard.
	backlogChanged bool
}

// A pass is one reading of a stretch from core-data. Once in a stretch, it is replaced and never changed.
type pass struct {
	// Next is the origin at which it goes on.
	Next int64 `json:"next"`
	// Read of core-data's Total have been seen, and it failed to give Withheld of them.
	Read     int64 `json:"read"`
	Total    int64 `json:"total"`
	Withheld int64 `json:"withheld,omitempty"`
	// Latest is when the last event within the stretch was sent, or 0.
	Latest int64 `json:"latest,omitempty"`
	// Silences are the parts of the stretch, longer than Tolerated, of which core-data has no event.
	Silences  []event.Span `json:"silences,omitempty"`
	Tolerated int64        `json:"tolerated"`
}

func (s *stretch) span() event.Span { return event.Span{Start: s.Start, End: s.End} }

// isHistory tells the stretch that stands for all that core-data had at our first start.
func (s *stretch) isHistory() bool { return s.Cause == FirstStart && s.Start == 0 }

// unfilled returns the parts of the stretch of which events may be missing.
func (s *stretch) unfilled() []event.Span {
	switch {
	case s.Cause == FirstStart:
		return nil
	case s.Open && s.Cause != Shed:
		return []event.Span{{Start: s.Start, End: event.Always.End}}
	case s.Done == nil, s.Done.Withheld > 0, s.Done.Latest == 0 && (s.Shared || s.Unanswered || s.Behind):
		return s.withoutBacklog([]event.Span{s.span()})
	}
	return s.withoutBacklog(s.Done.Silences)
}

func (s *stretch) isFilled() bool {
	return s.isFilledByBus() || s.Done != nil && s.Done.Withheld == 0 && len(s.unfilled()) == 0
}

// close ends the stretch now. Only the time that has run is trusted where the wall clock has stepped.
func (s *stretch) close() {
	s.Open, s.due = false, time.Now().Add(time.Duration(slack))
	if s.Cause == Shed {
		return
	}
	s.End = now()
	began := s.End - int64(time.Since(s.began))
	step := began - s.began.UnixNano()
	switch {
	case !s.inherited && max(step, -step) > slack:
		s.Start += step
	case s.Start > s.End, s.Start < clockIsSet && s.End >= clockIsSet:
		s.Start = began
	}
}

// clockIsSet is 2020. A gateway with no clock of its own starts long before, until a time server corrects it.
const clockIsSet = 1_577_836_800 * int64(time.Second)

func newPass(s *stretch, tolerated int64) *pass {
	p := &pass{Tolerated: tolerated}
	if s.Cause != FirstStart && s.End-s.Start > tolerated {
		p.Silences = []event.Span{s.span()}
	}
	return p
}

// noteListening takes in that core-data was listening at a time within the stretch.
func (p *pass) noteListening(at int64) {
	p.Latest = max(p.Latest, at)
	i := slices.IndexFunc(p.Silences, func(silence event.Span) bool { return silence.Has(at) })
	if i < 0 {
		return
	}
	parts := []event.Span{{Start: p.Silences[i].Start, End: at - 1}, {Start: at + 1, End: p.Silences[i].End}}
	parts = slices.DeleteFunc(parts, func(part event.Span) bool { return part.End-part.Start <= p.Tolerated })
	if len(p.Silences)-1+len(parts) <= mostSilences {
		p.Silences = slices.Concat(p.Silences[:i], parts, p.Silences[i+1:])
	}
}

// union puts spans in order, and joins those that overlap.
func union(spans []event.Span) []event.Span {
	slices.SortFunc(spans, func(a, b event.Span) int { return cmp.Compare(a.Start, b.Start) })
	var joined []event.Span
	for _, span := range spans {
		last := len(joined) - 1
		if last >= 0 && joined[last].Overlaps(span) {
			joined[last] = joined[last].Union(span)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}
