package catchup

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// mostListed is how many stretches the status lists.
const mostListed = 32

// State is how far a stretch has come.
type State string

// The states.
const (
	Ongoing  State = "ongoing"
	Waiting  State = "waiting"
	Fetching State = "fetching"
	Filled   State = "filled"
	Unfilled State = "unfilled"
)

// Status says when we were not listening, and what has been fetched. Times are Unix nanoseconds.
type Status struct {
	// Enabled says that catch-up is on, and has an address or a registry. Outages are on record either way.
	Enabled bool `json:"enabled"`
	// URL is that of the core-data that was last asked.
	URL string `json:"url,omitempty"`
	// Error is why the last try failed.
	Error string `json:"error,omitempty"`
	// Stored counts the events that were fetched since the start.
	Stored int64 `json:"stored"`
	// Pending counts the times that have yet to be read from core-data.
	Pending int `json:"pending"`
	// UnfilledSeconds adds up the times of which events may be missing.
	UnfilledSeconds float64 `json:"unfilledSeconds"`
	// Outages are the latest, oldest first.
	Outages []Outage `json:"outages"`
}

// Outage is a time in which we were not listening.
type Outage struct {
	Start int64 `json:"start"`
	End   int64 `json:"end,omitempty"`
	Cause Cause `json:"cause"`
	State State `json:"state"`
	// Read of core-data's Total have been seen, and Stored were new.
	Read   int64 `json:"read"`
	Total  int64 `json:"total"`
	Stored int64 `json:"stored"`
	// Withheld counts events that core-data has but fails to give.
	Withheld int64 `json:"withheld,omitempty"`
	// Gaps are the parts that core-data could not fill.
	Gaps []Gap `json:"gaps,omitempty"`
}

// Gap is a part of an outage.
type Gap struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// Status never waits for a fetch.
func (f *Fetcher) Status() Status {
	status := f.journal.status()
	status.Enabled = f.Enabled()
	if !status.Enabled {
		return status
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	status.URL, status.Stored = f.url, f.stored
	if f.failure != nil {
		status.Error = f.failure.Error()
	}
	return status
}

func (j *Journal) status() Status {
	j.lock.Lock()
	defer j.lock.Unlock()
	status := Status{Outages: []Outage{}}
	for i, s := range j.stretches {
		if s.Done == nil && !s.isFilledByBus() {
			status.Pending++
		}
		// The moments between a first start and its connection are of no interest.
		if s.Cause == FirstStart && !s.isHistory() {
			continue
		}
		if i >= len(j.stretches)-mostListed || s.Running != nil {
			status.Outages = append(status.Outages, s.outage())
		}
	}
	for _, span := range j.outages() {
		if span.End == event.Always.End {
			span.End = max(now(), span.Start)
		}
		status.UnfilledSeconds += time.Duration(span.End - span.Start).Seconds()
	}
	return status
}

func (s *stretch) outage() Outage {
	outage := Outage{Start: s.Start, End: s.End, Cause: s.Cause, State: Waiting, Stored: s.Stored}
	p := s.Done
	switch {
	case s.Open:
		outage.State, outage.End = Ongoing, 0
	case s.Running != nil:
		outage.State, p = Fetching, s.Running
	case s.isFilled():
		outage.State = Filled
	case s.Done != nil:
		outage.State = Unfilled
		for _, span := range s.unfilled() {
			outage.Gaps = append(outage.Gaps, Gap{span.Start, span.End})
		}
	}
	if p != nil {
		outage.Read, outage.Total, outage.Withheld = p.Read, max(p.Read, p.Total), p.Withheld
	}
	return outage
}
