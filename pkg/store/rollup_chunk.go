package store

import (
	"encoding/binary"
	"slices"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

type chunkID struct {
	tier  rollup.Tier
	index int64
}

func chunkAt(tier rollup.Tier, origin int64) chunkID {
	return chunkID{tier, block.BucketIndex(origin, tier.Width()*rollup.PerChunk)}
}

// key puts each tier's chunks together, so that dropping minutes leaves the hours alone.
func (id chunkID) key(r *rolled) []byte {
	return binary.BigEndian.AppendUint32(slices.Insert(r.key(prefixRollup), 1, byte(id.tier)), uint32(id.index)^1<<31)
}

func (r *rolled) chunkKeys(tier rollup.Tier, span event.Span) *util.Range {
	return &util.Range{Start: chunkAt(tier, span.Start).key(r), Limit: append(chunkAt(tier, span.End).key(r), 0)}
}

// A chunk is one record of buckets.
type chunk struct {
	chunkID
	rollupTotals
	stored  rollupTotals // before any change
	lastSeq uint64       // of the last event to be rolled into it
	key     []byte
	packed  []byte          // nil once opened
	buckets []rollup.Bucket // in order
	changed bool            // it differs from what is stored
}

func readChunk(key, value []byte) (*chunk, error) {
	r := record.NewReader(slices.Clone(value))
	c := &chunk{key: slices.Clone(key), lastSeq: r.Uint()}
	c.chunkID = chunkID{rollup.Tier(key[1]), int64(int32(binary.BigEndian.Uint32(key[len(key)-4:]) ^ 1<<31))}
	c.rollupTotals = rollupTotals{int64(r.Uint()), r.Span(0), int64(len(key) + len(value))}
	if c.stored, c.packed = c.rollupTotals, r.Rest(); r.Err() != nil {
		return nil, damaged(key, r.Err())
	}
	return c, nil
}

// open returns the chunk's buckets.
func (c *chunk) open() ([]rollup.Bucket, error) {
	if c.packed != nil {
		r := record.NewReader(c.packed)
		if c.buckets, c.packed = rollup.Read(&r, c.tier), nil; r.Err() != nil {
			return nil, damaged(c.key, r.Err())
		}
	}
	return c.buckets, nil
}

// keep changes the chunk to hold these buckets, less the empty ones.
func (c *chunk) keep(buckets []rollup.Bucket) {
	c.buckets = slices.DeleteFunc(buckets, func(b rollup.Bucket) bool { return b.Count+b.Skipped == 0 })
	c.rollupTotals, c.packed, c.changed = rollupTotals{span: event.Never}, nil, true
	for i := range c.buckets {
		c.add(rollupTotals{count: c.buckets[i].Count + c.buckets[i].Skipped, span: c.buckets[i].Origins()})
	}
}

func (c *chunk) encode() []byte {
	dst := record.AppendSpan(record.AppendCount(record.AppendCount(nil, c.lastSeq), c.count), c.span, 0)
	return rollup.Append(dst, c.buckets, c.tier)
}

// eachChunk visits, in order, a series' chunks that may overlap span, without
// their deleted buckets. One that a marker has changed may be empty.
func (v *version) eachChunk(r *rolled, tier rollup.Tier, span event.Span, visit func(*chunk) error) error {
	if span.Start > span.End {
		return nil
	}
	return v.scan(r.chunkKeys(tier, span), false, func(key, value []byte) error {
		c, err := readChunk(key, value)
		for i := 0; i < len(v.markers) && err == nil; i++ {
			if m := &v.markers[i]; m.reachesRollups(r) && m.Overlaps(c.span) {
				err = c.strike(m.Span)
			}
		}
		if err != nil {
			return err
		}
		return visit(c)
	})
}

// strike removes every bucket that may hold a reading in span, since no part of one can be told from the rest.
func (c *chunk) strike(span event.Span) error {
	if span.Covers(c.span) {
		c.keep(nil)
		return nil
	}
	buckets, err := c.open()
	if left := slices.DeleteFunc(buckets, func(b rollup.Bucket) bool { return b.Origins().Overlaps(span) }); len(left) < len(buckets) {
		c.keep(left)
	}
	return err
}

func (m *marker) reachesRollups(r *rolled) bool {
	return m.rollups && admits(m.Devices, r.device) && admits(m.Resources, r.resource)
}

func (v *version) isMarked(r *rolled) bool {
	return slices.ContainsFunc(v.markers, func(m marker) bool { return m.reachesRollups(r) })
}
