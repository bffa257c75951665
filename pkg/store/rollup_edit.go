package store

import (
	"errors"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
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

// chunkOf returns the opened chunk that origin falls into.
func (e *rollupEdit) chunkOf(tier rollup.Tier, origin int64) (_ *chunk, err error) {
	id := chunkAt(tier, origin)
	if e.chunks[id] == nil {
		e.chunks[id] = &chunk{chunkID: id, key: id.key(e.rolled)}
		err = e.tx.eachChunk(e.rolled, tier, event.At(origin), func(stored *chunk) error {
			e.chunks[id] = stored
			_, err := stored.open()
			return err
		})
	}
	return e.chunks[id], err
}

// add merges buckets, of this tier or a finer one, into the tier.
func (e *rollupEdit) add(tier rollup.Tier, buckets []rollup.Bucket, lastSeq uint64) error {
	for i := range buckets {
		c, err := e.chunkOf(tier, buckets[i].Start)
		if err != nil {
			return err
		}
		c.buckets = rollup.Add(c.buckets, tier, &buckets[i])
		c.lastSeq = max(c.lastSeq, lastSeq)
		c.changed = true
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
	for tier := range rollup.Tiers {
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
func (e *rollupEdit) measure(tier rollup.Tier) error {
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
			return errors.Join(t.eachChunk(r, rollup.Minutes, span, note), t.eachChunk(r, rollup.Hours, span, note), edit.save())
		})
	}
	return done, err
}
