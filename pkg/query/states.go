package query

import (
	"context"
	"fmt"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// What States takes from one part of its span.
const (
	stateReadings = 32
	stateChanges  = 4
)

// State is a value that a series has from Start until the next State.
type State struct {
	Start   int64  `json:"start"`
	Value   string `json:"value"`
	Flagged bool   `json:"flagged,omitempty"`
}

// States gives one series as its changes of value. It cuts the span into parts and reads only
// the start of a crowded one, so its cost does not grow with the span. sampled says that it did so.
func (e *Engine) States(ctx context.Context, f event.Filter, parts int) (states []State, sampled bool, err error) {
	first, width := f.Start, min(uint64(f.End-f.Start)/uint64(parts), 1<<63)+1
	partOf := func(origin int64) uint64 { return uint64(origin-first) / width }
	states = []State{}
	for {
		page, err := e.Readings(ctx, f, Page{Limit: stateReadings, Ascending: true, SkipCount: true, NoIDs: true})
		if err != nil || len(page.Items) == 0 {
			return states, sampled, err
		}
		// The part that a page ends in is left to the next page, unless it is the only one.
		rows := page.Items
		last := partOf(rows[len(rows)-1].Reading.Origin)
		crowded := page.Next != "" && partOf(rows[0].Reading.Origin) == last
		for _, row := range rows {
			part := partOf(row.Reading.Origin)
			if part == last && page.Next != "" && !crowded {
				break
			}
			state, n := stateOf(row.Reading), len(states)
			switch {
			case n > 0 && states[n-1].Value == state.Value && states[n-1].Flagged == state.Flagged:
			case n >= stateChanges && partOf(states[n-stateChanges].Start) == part:
				states[n-1], sampled = state, true // so that the part ends on the right value
			default:
				states = append(states, state)
			}
		}
		if crowded {
			last, sampled = last+1, true
		}
		if page.Next == "" || last > partOf(f.End) {
			return states, sampled, nil
		}
		f.Start = first + int64(last*width)
	}
}

func stateOf(r *event.Reading) State {
	state := State{Start: r.Origin, Flagged: r.Flags != ""}
	if r.Kind != event.Binary {
		state.Value = fmt.Sprintf("%.100s", r.Value)
	}
	return state
}
