package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// rollupEdit changes the rollups of one series. A Tx may save one for each series.
type rollupEdit struct {
	*rolled
	tx     *Tx
	chunks map[chunkID]*chunk
}

func (t *Tx) editRollups(r *rolled) *rollupEdit { return &rollupEdit{r, t, map[chunkID]*chunk{}} }

// findRolled returns a series' record, or an empty one.
func (s snapshot) findRolled(name seriesName) (*rolled, error) {
	empty := newRolled(name.device, name.resource)
	key := empty.key(prefixRolled)
	value, err := s.get(key)
	if errors.Is(err, ErrNotFound) {
		return empty, nil
	} else if err != nil {
		return nil, err
	}
	return readRolled(key, value)
}

// find returns the opened chunk that origin falls into, and where its bucket is or belongs.
func (e *rollupEdit) find(tier Tier, origin int64) (c *chunk, at int, found bool, err error) {
	id := chunkAt(tier, origin)
	if e.chunks[id] == nil {
		e.chunks[id] = &chunk{chunkID: id, key: id.key(e.rolled)}
		err = e.tx.eachChunk(e.rolled, tier, event.At(origin), func(stored *chunk) error {
			e.chunks[id] = stored
			_, err := stored.open()
			return err
		})
	}
	at, found = findBucket(e.chunks[id].buckets, origin)
	return e.chunks[id], at, found, err
}

func findBucket(buckets []Bucket, origin int64) (at int, found bool) {
	if at = len(buckets); at > 0 && origin >= buckets[at-1].Start {
		if buckets[at-1].Has(origin) {
			return at - 1, true
		}
		return at, false
	}
	at, _ = slices.BinarySearchFunc(buckets, origin, func(b Bucket, origin int64) int { return cmp.Compare(b.End, origin) })
	return at, at < len(buckets) && buckets[at].Has(origin)
}

// add merges buckets, of this tier or a finer one, into the tier.
func (e *rollupEdit) add(tier Tier, buckets []Bucket, lastSeq uint64) error {
	for i := range buckets {
		b := &buckets[i]
		c, at, found, err := e.find(tier, b.Start)
		if err != nil {
			return err
		}
		if !found {
			c.buckets = slices.Insert(c.buckets, at, Bucket{Span: block.BucketSpan(b.Start, tier.Width())})
		}
		c.buckets[at].Merge(b.Summary)
		c.lastSeq, c.changed = max(c.lastSeq, lastSeq), true
	}
	return nil
}

// save writes the changed chunks and the series' totals.
func (e *rollupEdit) save() error {
	changed := false
	for _, c := range e.chunks {
		if !c.changed {
			continue
		}
		if c.keep(c.buckets); len(c.buckets) == 0 {
			e.tx.batch.Delete(c.key)
		} else {
			value := c.encode()
			e.tx.batch.Put(c.key, value)
			c.bytes = int64(len(c.key) + len(value))
		}
		totals := &e.tiers[c.tier]
		totals.count, totals.bytes = totals.count+c.count-c.stored.count, totals.bytes+c.bytes-c.stored.bytes
		e.tx.rollupBytes, e.tx.rollupGarbage = e.tx.rollupBytes+c.bytes-c.stored.bytes, e.tx.rollupGarbage+c.stored.bytes
		changed = true
	}
	if !changed {
		return nil
	}
	for tier := range tiers {
		if err := e.measure(tier); err != nil {
			return err
		}
	}
	if e.series().Count == 0 {
		e.tx.batch.Delete(e.key(prefixRolled))
	} else {
		e.tx.batch.Put(e.key(prefixRolled), e.encode())
	}
	return nil
}

// measure finds a tier's span from the changed chunks, and from the first and the last of the others.
func (e *rollupEdit) measure(tier Tier) error {
	span := event.Never
	for _, c := range e.chunks {
		if c.changed && c.tier == tier {
			span = span.Union(c.span)
		}
	}
	var err error
	for _, descending := range [...]bool{false, true} {
		if !e.tiers[tier].span.Overlaps(event.Always) {
			break
		}
		err = errors.Join(err, e.tx.scan(e.chunkKeys(tier, e.tiers[tier].span), descending, func(key, value []byte) error {
			c, err := readChunk(key, value)
			if err != nil || e.chunks[c.chunkID] != nil && e.chunks[c.chunkID].changed {
				return err
			}
			span = span.Union(c.span)
			return errEnough
		}))
	}
	e.tiers[tier].span = span
	return err
}

type seriesName struct{ device, resource string }

// harvest is the minutes of readings that are about to expire.
type harvest struct {
	series  map[seriesName]*harvested
	buckets int
}

type harvested struct {
	valueType, units string
	newest           int64
	lastSeq          uint64
	buckets          []Bucket
}

// isRolledUp leaves out text, arrays, objects and binary values.
func isRolledUp(r *event.Reading) bool {
	class, _ := event.ClassOf(r.Type)
	return class != event.Other
}

func (h *harvest) add(e *event.Event, r *event.Reading) {
	if !isRolledUp(r) {
		return
	}
	series := h.series[seriesName{e.Device, r.Resource}]
	if series == nil {
		series = &harvested{newest: r.Origin}
		h.series[seriesName{strings.Clone(e.Device), strings.Clone(r.Resource)}] = series
	}
	if r.Origin >= series.newest {
		if series.newest = r.Origin; series.valueType != r.Type || series.units != r.Units {
			series.valueType, series.units = strings.Clone(r.Type), strings.Clone(r.Units)
		}
	}
	series.lastSeq = max(series.lastSeq, e.Seq)
	at, found := findBucket(series.buckets, r.Origin)
	if !found {
		series.buckets = slices.Insert(series.buckets, at, Bucket{Span: block.BucketSpan(r.Origin, Minutes.Width())})
		h.buckets++
	}
	if n, ok := r.Number(); ok {
		series.buckets[at].Merge(event.Summary{Count: 1, Min: n, Max: n, Sum: n, First: n, Last: n, FirstAt: r.Origin, LastAt: r.Origin})
	} else {
		series.buckets[at].Skipped++
	}
}

func (t *Tx) rollUp(h *harvest) error {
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
		if err := errors.Join(edit.add(Minutes, series.buckets, series.lastSeq), edit.save()); err != nil {
			return err
		}
	}
	return nil
}

// takeBack takes the held events among those just stored out of the rollups that count them.
func (t *Tx) takeBack(events []*event.Event, from []event.Provenance, outcomes []Outcome) error {
	if t.rollupBytes == 0 {
		return nil
	}
	edits := rollupEdits{}
	for i, e := range events {
		for j := 0; from[i].Held && outcomes[i] == Stored && j < len(e.Readings); j++ {
			edit, err := edits.of(t, e.Device, e.Readings[j].Resource)
			if err == nil {
				_, err = edit.takeBack(&e.Readings[j])
			}
			if err != nil {
				return err
			}
		}
	}
	for _, edit := range edits {
		if err := edit.save(); err != nil {
			return err
		}
	}
	return nil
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
	return b != nil && originsOf(b).Has(r.Origin), err
}

// takeBack lowers the count and sum of the reading's bucket, if it fits that by
// time and by value. The other figures are the same however often it is counted.
func (e *rollupEdit) takeBack(r *event.Reading) (taken bool, err error) {
	c, b, err := e.bucketOf(r)
	if err != nil || b == nil {
		return false, err
	}
	switch n, hasNumber := r.Number(); {
	case !hasNumber && b.Skipped > 0:
		b.Skipped, c.changed = b.Skipped-1, true
	case hasNumber && b.Count > 0 && b.FirstAt <= r.Origin && r.Origin <= b.LastAt && n.Compare(b.Min) >= 0 && n.Compare(b.Max) <= 0:
		b.Count, b.Sum, c.changed = b.Count-1, b.Sum.Sub(n), true
	default:
		return false, nil
	}
	return true, nil
}

// bucketOf returns the bucket around a reading, or nil. If late data has left both a
// minute and an hour there, either may count a reading, so it merges them.
func (e *rollupEdit) bucketOf(r *event.Reading) (*chunk, *Bucket, error) {
	origin := r.Origin
	if !isRolledUp(r) || !e.series().Span.Overlaps(block.BucketSpan(origin, Hours.Width())) {
		return nil, nil, nil
	}
	minutes, m, inMinutes, err := e.find(Minutes, origin)
	if err != nil {
		return nil, nil, err
	}
	hours, h, inHours, err := e.find(Hours, origin)
	switch {
	case err != nil || !inMinutes && !inHours:
		return nil, nil, err
	case !inHours:
		return minutes, &minutes.buckets[m], nil
	case inMinutes:
		err = e.add(Hours, minutes.buckets[m:m+1], minutes.lastSeq)
		minutes.buckets, minutes.changed = slices.Delete(minutes.buckets, m, m+1), true
	}
	return hours, &hours.buckets[h], err
}

// hasRollups reports false if the selection surely covers none.
func (v *version) hasRollups(selection *Selection) bool {
	found := errors.New("found")
	return v.rollupBytes > 0 && v.eachRolled(selection, func(*rolled) error { return found }) != nil
}

// reclaimRollups carries out the markers on rollups until the batch is large, and reports whether it is done.
func (t *Tx) reclaimRollups() (done bool, err error) {
	span, seen := event.Never, map[seriesName]bool{}
	markers := slices.DeleteFunc(slices.Clone(t.markers), func(m marker) bool { return !m.rollups })
	for _, m := range markers {
		span = span.Union(m.Span)
	}
	done = true
	for i := 0; i < len(markers) && done && err == nil; i++ {
		err = t.eachRolled(&markers[i].Selection, func(r *rolled) error {
			if done = len(t.batch.Dump()) < stepBytes; !done {
				return errEnough
			}
			if seen[seriesName{r.device, r.resource}] {
				return nil
			}
			seen[seriesName{r.device, r.resource}] = true
			edit := t.editRollups(r)
			note := func(c *chunk) error {
				if c.changed {
					edit.chunks[c.chunkID] = c
				}
				return nil
			}
			return errors.Join(t.eachChunk(r, Minutes, span, note), t.eachChunk(r, Hours, span, note), edit.save())
		})
	}
	return done, err
}
