package store

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// takeBack takes the held events among those just stored out of the rollups
// that count them, or else out of their series' holes.
func (t *Tx) takeBack(events []*event.Event, from []event.Provenance, outcomes []Outcome) error {
	edits, restored := rollupEdits{}, map[seriesName][]int64{}
	for i, e := range events {
		for j := 0; from[i].Held && outcomes[i] == Stored && j < len(e.Readings); j++ {
			r := &e.Readings[j]
			edit, err := edits.of(t, e.Device, r.Resource)
			if err != nil {
				return err
			}
			taken, err := edit.takeBack(r)
			if err != nil {
				return err
			}
			if !taken {
				name := seriesName{e.Device, r.Resource}
				restored[name] = append(restored[name], r.Origin)
			}
		}
	}
	for _, edit := range edits {
		if err := edit.save(); err != nil {
			return err
		}
	}
	return t.fillHoles(restored)
}

type rollupEdits map[seriesName]*rollupEdit

func (edits rollupEdits) of(t *Tx, device, resource string) (*rollupEdit, error) {
	name := seriesName{device, resource}
	if edits[name] == nil {
		series, err := t.findRolled(name)
		if err != nil {
			return nil, err
		}
		edits[name] = t.editRollups(series)
	}
	return edits[name], nil
}

// spans reports whether a bucket has readings around the time of this one, whatever its value.
func (e *rollupEdit) spans(r *event.Reading) (bool, error) {
	_, b, err := e.bucketOf(r)
	return b != nil && b.Origins().Has(r.Origin), err
}

// takeBack takes a reading out of its bucket, if it fits that.
func (e *rollupEdit) takeBack(r *event.Reading) (taken bool, err error) {
	c, b, err := e.bucketOf(r)
	if err != nil || b == nil || !b.TakeBack(rollup.OfReading(r)) {
		return false, err
	}
	c.changed = true
	return true, nil
}

// bucketOf returns the bucket around a reading, or nil. If late data has left both a
// minute and an hour there, either may count a reading, so it merges them.
func (e *rollupEdit) bucketOf(r *event.Reading) (*chunk, *rollup.Bucket, error) {
	if !isRolledUp(r) || !e.series().Span.Overlaps(block.BucketSpan(r.Origin, rollup.Hours.Width())) {
		return nil, nil, nil
	}
	minutes, err := e.chunkOf(rollup.Minutes, r.Origin)
	if err != nil {
		return nil, nil, err
	}
	hours, err := e.chunkOf(rollup.Hours, r.Origin)
	if err != nil {
		return nil, nil, err
	}
	one := rollup.OfReading(r)
	m, inMinutes := rollup.Find(minutes.buckets, &one)
	h, inHours := rollup.Find(hours.buckets, &one)
	switch {
	case !inMinutes && !inHours:
		return nil, nil, nil
	case !inHours:
		return minutes, &minutes.buckets[m], nil
	case inMinutes:
		err = e.add(rollup.Hours, minutes.buckets[m:m+1], minutes.lastSeq)
		minutes.buckets = slices.Delete(minutes.buckets, m, m+1)
		minutes.changed = true
	}
	return hours, &hours.buckets[h], err
}
