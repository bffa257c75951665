package influx

import (
	"errors"
	"fmt"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
)

// The limits of what reducers and their results hold at once, for one table.
const (
	maxGathered  = 200_000
	maxTextBytes = 16 << 20
)

var (
	errTooManyGathered = fmt.Errorf("%w: it would hold more than %d different values or readings at once; "+
		"use a shorter range or interval", query.ErrTooLarge, maxGathered)
	errTooMuchText = fmt.Errorf("%w: it would hold more than %d MiB of text; use a shorter range",
		query.ErrTooLarge, maxTextBytes>>20)
)

// holding counts what is kept in memory.
type holding struct{ values, textBytes int }

func (h *holding) addText(value any) {
	if text, ok := value.(string); ok {
		h.textBytes += len(text)
	}
}

func (h *holding) check() error {
	switch {
	case h.values > maxGathered:
		return errTooManyGathered
	case h.textBytes > maxTextBytes:
		return errTooMuchText
	}
	return nil
}

// reduction works out aggregates a reading at a time. It serves where the engine cannot: for text,
// casts, event tags, the rows of a subquery, and the functions that the engine lacks.
type reduction struct {
	*table
	wanted   []int      // the places of its terms
	results  [][]result // by the place of the term
	bucket   event.Span
	reducers []reducer // of the bucket, for each of wanted; nil until it has a value

	// kept is what the results hold, and held adds what the reducers do.
	kept, held holding
}

// reduce fills in the results of some terms.
func (t *table) reduce(p pass, wanted []int, results [][]result) error {
	d := reduction{table: t, wanted: wanted, results: results, bucket: event.Never, reducers: make([]reducer, len(wanted))}
	span := t.widened(t.Span, p.lookback)
	if err := t.warnOfExpired(span); err != nil {
		return err
	}
	guess := 0
	if p.end != "" {
		guess = 1
	}
	err := t.eachReading(span, p.end != "last", guess, func(r *reading) error {
		if err := d.held.check(); err != nil {
			return err
		}
		// A subquery's first bucket may begin before the range.
		d.add(max(r.at, span.Start), r)
		if p.end != "" && d.reducers[0] != nil {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	d.endBucket()
	return nil
}

func (d *reduction) add(at int64, r *reading) {
	if !d.bucket.Has(at) {
		d.endBucket()
		d.bucket = d.interval.At(at)
	}
	for i, place := range d.wanted {
		term := &d.terms[place]
		value := term.of(r)
		if value == nil {
			continue
		}
		if _, isText := value.(string); isText && !term.is(takesText) {
			d.warnOfText()
			continue
		}
		if d.reducers[i] == nil {
			d.reducers[i] = term.reducer()
		}
		if d.reducers[i].add(r, value) {
			d.held.values++
			d.held.addText(value)
		}
	}
}

func (d *reduction) endBucket() {
	for i, place := range d.wanted {
		if d.reducers[i] == nil {
			continue
		}
		for _, next := range d.reducers[i].results() {
			next.start = d.bucket.Start
			d.keep(place, next)
		}
		d.reducers[i] = nil
	}
	d.held = d.kept
}

func (d *reduction) keep(place int, next result) {
	earlier := d.results[place]
	if n := len(earlier); n > 0 && earlier[n-1].value == next.value {
		next.value = earlier[n-1].value // so that a text that repeats is held once
	} else {
		d.kept.addText(next.value)
	}
	if d.terms[place].is(lists) {
		d.kept.values++
	} else if d.every > 0 {
		next.picked = nil // a bucket's row does not show it
	}
	d.results[place] = append(earlier, next)
}
