package store

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// stepChunks bounds the chunks that one step of ExpireRollups holds.
const stepChunks = 256

// ExpireRollups turns the minutes that are past the cutoff into hours, or drops
// such hours, a chunk at a time. It returns how many buckets went.
func (s *Store) ExpireRollups(ctx context.Context, tier rollup.Tier, cutoff Cutoff) (buckets int64, err error) {
	due, unreadable, err := s.rollupsDue(tier, cutoff)
	for len(due) > 0 && err == nil {
		var step, done int
		err = s.updateUnmarked(func(t *Tx) error {
			for chunks := 0; done < len(due) && chunks < stepChunks; {
				taken, count, err := t.expireChunks(due[done], tier, cutoff, stepChunks-chunks)
				if err != nil {
					return err
				}
				if chunks, step = chunks+taken, step+count; chunks < stepChunks {
					done++
				}
			}
			return nil
		})
		switch {
		case err == nil:
			buckets, due = buckets+int64(step), due[done:]
		case errors.Is(err, errOvertaken):
			err = nil
		case IsUnreadable(err) && done < len(due):
			unreadable = cmp.Or(unreadable, blame(streamID{device: due[done].device}, err))
			due, err = slices.Delete(due, done, done+1), nil
		}
		if len(due) > 0 {
			err = cmp.Or(err, ctx.Err())
		}
	}
	if buckets > 0 {
		s.wakeMerger()
	}
	return buckets, cmp.Or(err, leftBehind(unreadable))
}

// eachChunkDue visits a series' chunks that are wholly past the cutoff.
func (v *version) eachChunkDue(r *rolled, tier rollup.Tier, cutoff Cutoff, visit func(*chunk) error) error {
	span := event.Span{Start: r.tiers[tier].span.Start, End: min(cutoff.Origin, r.tiers[tier].span.End)}
	return v.eachChunk(r, tier, span, func(c *chunk) error {
		if !cutoff.takes(c.lastSeq, c.span.End) {
			return nil
		}
		return visit(c)
	})
}

// rollupsDue finds the series to work on without holding up commits. unreadable is why it passed any over.
func (s *Store) rollupsDue(tier rollup.Tier, cutoff Cutoff) (due []seriesName, unreadable, err error) {
	view, err := s.Tables()
	if err != nil {
		return nil, nil, err
	}
	defer view.Close()
	err = view.eachRolled(new(Readings(event.Filter{Span: event.Always})), func(r *rolled) error {
		err := view.eachChunkDue(r, tier, cutoff, func(*chunk) error {
			due = append(due, seriesName{r.device, r.resource})
			return errEnough
		})
		if IsUnreadable(err) {
			unreadable, err = cmp.Or(unreadable, blame(streamID{device: r.device}, err)), nil
		}
		return err
	})
	if IsUnreadable(err) {
		return due, blame(allRollups, err), nil
	}
	return due, unreadable, err
}

func (t *Tx) expireChunks(name seriesName, tier rollup.Tier, cutoff Cutoff, limit int) (chunks, buckets int, err error) {
	r, err := t.findRolled(name)
	if err != nil {
		return 0, 0, err
	}
	edit, holes := t.editRollups(r), newHoles{}
	err = t.eachChunkDue(r, tier, cutoff, func(c *chunk) error {
		old, err := c.open()
		if err == nil && tier == rollup.Minutes {
			err = edit.add(rollup.Hours, old, c.lastSeq)
		} else {
			holes.add(name.device, name.resource, c.span, c.count)
		}
		c.keep(nil)
		edit.chunks[c.chunkID], chunks, buckets = c, chunks+1, buckets+len(old)
		if err == nil && chunks == limit {
			return errEnough
		}
		return err
	})
	return chunks, buckets, errors.Join(err, edit.save(), holes.write(t))
}

// RollupBytes is the size of all rollups.
func (v *version) RollupBytes() int64 { return v.rollupBytes }

// EarliestRollups returns the cutoff that takes at least that many bytes of a tier, or all of it, earliest arrival first.
func (v *version) EarliestRollups(tier rollup.Tier, bytes int64) (Cutoff, error) {
	type arrival struct {
		seq   uint64
		bytes int64
	}
	var chunks []arrival
	err := v.scan(prefixed(prefixRollup, byte(tier)), false, func(key, value []byte) error {
		if c, err := readChunk(key, value); err == nil {
			chunks = append(chunks, arrival{c.lastSeq, c.bytes})
		}
		return nil
	})
	if IsUnreadable(err) {
		err = nil // ExpireRollups reports what cannot be read
	}
	slices.SortFunc(chunks, func(a, b arrival) int { return cmp.Compare(a.seq, b.seq) })
	cutoff := Cutoff{Origin: math.MaxInt64}
	for i := 0; i < len(chunks) && bytes > 0; i++ {
		cutoff.Seq, bytes = chunks[i].seq, bytes-chunks[i].bytes
	}
	return cutoff, err
}

// checkRollups holds every chunk to its buckets, and every series and the store to their chunks.
func (v *version) checkRollups(ctx context.Context) error {
	var bytes, listed int64
	err := v.eachRolled(new(Readings(event.Filter{Span: event.Always})), func(r *rolled) error {
		counted := newRolled(r.device, r.resource)
		for tier := range rollup.Tiers {
			err := v.scan(r.chunkKeys(tier, event.Always), false, func(key, value []byte) error {
				c, err := readChunk(key, value)
				if err == nil {
					err = c.check()
				}
				if err == nil {
					counted.tiers[tier].add(c.stored)
				}
				return err
			})
			if listed += counted.tiers[tier].bytes; err != nil {
				return err
			}
		}
		if counted.tiers != r.tiers {
			return damaged(r.key(prefixRolled), errors.New("the series' totals differ from its rollups"))
		}
		return ctx.Err()
	})
	err = cmp.Or(err, v.scan(prefixed(prefixRollup), false, func(key, value []byte) error {
		bytes += int64(len(key) + len(value))
		return nil
	}))
	if err == nil && (bytes != listed || bytes != v.rollupBytes) {
		return damaged([]byte{prefixRollup}, errors.New("the rollups differ in size from what their series and the store account for"))
	}
	return err
}

func (c *chunk) check() error {
	buckets, err := c.open()
	if err != nil {
		return err
	}
	for i := range buckets {
		if b := &buckets[i]; chunkAt(c.tier, b.Start) != c.chunkID || i > 0 && b.Start < buckets[i-1].Start || !b.Covers(b.Origins()) {
			return damaged(c.key, errors.New("a bucket is out of place"))
		}
	}
	if c.keep(buckets); c.count != c.stored.count || c.span != c.stored.span {
		return damaged(c.key, errors.New("the chunk's totals differ from its buckets"))
	}
	return nil
}
