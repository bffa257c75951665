package influx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

const (
	usualPage = 4096
	// A page opens a block for each device, so it is longer where they are many.
	readingsADevice, longestPage = 4, 32768
	// cellsAReading is what a reading on a page weighs against maxCells.
	cellsAReading = 8
)

func (t *table) pageLength() int {
	return min(max(usualPage, readingsADevice*len(t.series)), longestPage)
}

// reading is one that the statement selects.
type reading struct {
	at     int64
	device string
	value  any
}

func (t *table) writeReadings() error {
	chains := make([]chain, len(t.terms))
	for i, term := range t.terms {
		chains[i] = term.start()
	}
	if t.class == event.Other && t.count(func(t term) bool { return t.transforms != nil }) > 0 {
		return t.notForText()
	}
	for _, s := range t.series {
		if s.RolledUp > 0 {
			t.out.note = "some readings have expired, and are left only in rollups; GROUP BY time to see them"
		}
	}
	return t.eachReading(t.TimeAscending(), t.Limit, func(r reading) error {
		for i, term := range t.terms {
			if t.values[i] = chains[i].apply(r.at, r.value); term.isTag {
				t.values[i] = r.device
			}
		}
		return t.row(r.at)
	})
}

// eachReading reads a page at a time, so that it holds little while the caller is slow. wanted is a guess, or 0.
func (t *table) eachReading(ascending bool, wanted int, visit func(reading) error) error {
	filter, page := t.filter(t.Span), query.Page{Limit: usualPage, Ascending: ascending, SkipCount: true, NoIDs: true}
	if wanted > 0 {
		page.Limit = min(wanted, page.Limit)
	}
	var later []event.Span
	for narrowed := !t.byValue; ; {
		result, err := t.engine.Readings(t.ctx, filter, page)
		for i := 0; i < len(result.Items) && err == nil; i++ {
			if r, ok := t.selected(result.Items[i]); ok {
				err = visit(r)
			}
		}
		if result.Release(); err != nil {
			return err
		}
		if result.Next != "" {
			page.After = result.Next
		}
		moveOn := result.Next == ""
		if !moveOn && !narrowed && page.Limit >= usualPage {
			// The search is a long one, so it goes on only where there is something to find.
			found, err := t.findMatches()
			if err != nil {
				return err
			}
			if narrowed, moveOn, filter.Devices, later = true, true, found.devices, slices.Clone(found.spans); !ascending {
				slices.Reverse(later)
			}
		}
		if page.Limit = min(4*page.Limit, t.pageLength()); moveOn && len(later) == 0 {
			return nil
		} else if moveOn {
			filter.Span, later = later[0], later[1:]
		}
	}
}

// selected leaves out what is flagged, null or binary, and what is not a number among numbers.
func (t *table) selected(row query.Row) (r reading, ok bool) {
	r = reading{at: row.Reading.Origin, device: row.Event.Device}
	if n, isNumber := row.Reading.Number(); t.class == event.Other {
		r.value, ok = row.Reading.Value, row.Reading.Flags == "" && (row.Reading.Kind == event.Text || row.Reading.Kind == event.Object)
	} else {
		r.value, ok = valueOf(n, t.class), isNumber
	}
	return r, ok && (!t.byValue || t.admits(r.device, r.value))
}

func (t *table) notForText() error {
	return fmt.Errorf("%s holds text, whose only functions are count, first and last", t.resource)
}

// aggregateText works out first and last, as the engine can only count texts.
func (t *table) aggregateText(term term) (results []result, err error) {
	if term.transforms != nil || term.name != "first" && term.name != "last" {
		if len(t.Sources) == 1 && t.Sources.Measurements()[0].Regex == nil {
			return nil, t.notForText()
		}
		return nil, nil // one among many measurements
	}
	bucket, once := event.Never, t.every == 0
	wanted := map[bool]int{true: 1}[once]
	err = t.eachReading(!once || term.name == "first", wanted, func(r reading) error {
		fresh := !bucket.Has(r.at)
		if fresh {
			bucket = t.interval.At(r.at)
			results = append(results, result{start: bucket.Start})
		}
		if last := &results[len(results)-1]; (fresh || term.name == "last") && last.value != r.value {
			last.value = strings.Clone(r.value.(string))
		}
		if once {
			t.seen = query.Sighting{Device: strings.Clone(r.device), Origin: r.at}
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return results, err
}
