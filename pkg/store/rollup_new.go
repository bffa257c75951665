package store

import (
	"errors"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// A Tracer fills in the course of one series' minutes, while their readings are still in the store.
type Tracer func(device, resource string, minutes []rollup.Bucket) error

// newRollups is the minutes of readings that are about to expire.
type newRollups struct {
	series  map[seriesName]*newSeriesRollups
	buckets int
}

type newSeriesRollups struct {
	valueType, units string
	newest           int64
	lastSeq          uint64
	buckets          []rollup.Bucket
}

// isRolledUp leaves out text, arrays, objects and binary values.
func isRolledUp(r *event.Reading) bool {
	class, _ := event.ClassOf(r.Type)
	return class != event.Other
}

func (h *newRollups) add(e *event.Event, r *event.Reading) {
	if !isRolledUp(r) {
		return
	}
	series := h.series[seriesName{e.Device, r.Resource}]
	if series == nil {
		series = &newSeriesRollups{newest: r.Origin}
		h.series[seriesName{strings.Clone(e.Device), strings.Clone(r.Resource)}] = series
	}
	if r.Origin >= series.newest {
		if series.newest = r.Origin; series.valueType != r.Type || series.units != r.Units {
			series.valueType, series.units = strings.Clone(r.Type), strings.Clone(r.Units)
		}
	}
	series.lastSeq = max(series.lastSeq, e.Seq)
	one := rollup.OfReading(r)
	one.Units = series.units
	if r.Units != series.units {
		one.Units = intern(r.Units)
	}
	before := len(series.buckets)
	series.buckets = rollup.Add(series.buckets, rollup.Minutes, &one)
	h.buckets += len(series.buckets) - before
}

// trace gives the minutes their course. Beside data that cannot be read, they do without.
func (h *newRollups) trace(tracer Tracer) error {
	for name, series := range h.series {
		if err := tracer(name.device, name.resource, series.buckets); err != nil && !IsUnreadable(err) {
			return err
		}
	}
	return nil
}

func (t *Tx) rollUp(h *newRollups) error {
	for name, series := range h.series {
		r, err := t.findRolled(name)
		if err != nil {
			return err
		}
		if t.isMarked(r) {
			return t.store.backlog.aside.find(allRollups) // a delete that cannot finish would hide the new rollups
		}
		if series.newest >= r.series().Span.End {
			r.valueType, r.units = series.valueType, series.units
		}
		edit := t.editRollups(r)
		if err := errors.Join(edit.add(rollup.Minutes, series.buckets, series.lastSeq), edit.save()); err != nil {
			return err
		}
	}
	return nil
}
