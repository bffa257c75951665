package store

import (
	"errors"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// The records that a repair works out anew from the blocks, entries and chunks that are left.

// rebuiltSegmentSize closes a segment whose own record is lost.
const rebuiltSegmentSize = 64 << 20

func (b *rebuilder) putDerived() error {
	for _, stream := range b.streams {
		// The record of a stream without events keeps its old entries in the log from coming back.
		stream.lastSeq = max(stream.lastSeq, stream.lastInLog)
		b.batch.Put(stream.recordKey(), stream.encode())
		if err := b.flush(stepBytes); err != nil {
			return err
		}
	}
	for _, g := range b.oldBounds {
		b.batch.Delete(g.key())
	}
	for _, g := range b.cutSegments() {
		b.batch.Put(g.key(), g.encode())
	}
	b.batch.Put([]byte{layout.Counter}, b.encode())
	return nil
}

// cutSegments keeps the old bounds wherever every event before one arrived earlier than every event after it.
func (b *rebuilder) cutSegments() []segment {
	blocks := append(slices.Clip(b.large), keptBlock{number: b.nextBlock, firstSeq: min(b.tailSeq, b.lastSeq+1)})
	lowestFrom := make([]uint64, len(blocks))
	for i, lowest := len(blocks)-1, b.tailSeq; i >= 0; i-- {
		lowest = min(lowest, blocks[i].firstSeq)
		lowestFrom[i] = lowest
	}
	segments := []segment{{firstBlock: blocks[0].number, after: min(b.purged, lowestFrom[0]-1), through: stillOpen}}
	var highest uint64
	for i, bounds := 0, b.oldBounds; i < len(blocks); i++ {
		open := &segments[len(segments)-1]
		isDue := open.bytes >= rebuiltSegmentSize
		for ; len(bounds) > 0 && bounds[0].firstBlock <= blocks[i].number; bounds = bounds[1:] {
			isDue = open.bytes > 0
		}
		if isDue && highest < lowestFrom[i] {
			open.through = highest
			segments = append(segments, segment{firstBlock: blocks[i].number, after: highest, through: stillOpen})
		}
		segments[len(segments)-1].bytes += blocks[i].bytes
		highest = max(highest, blocks[i].lastSeq)
	}
	return segments
}

func (b *rebuilder) recountLogs() error {
	names := []string{deadLetterLog}
	if err := b.Scan(logStates, "", func(name string, _ []byte) bool { names = append(names, name); return true }); err != nil {
		return err
	}
	for _, name := range sortedSet(names) {
		log := b.store.Log(name, 0)
		err := log.change(b.Tx, func(state *logState) error {
			state.Entries, state.Bytes = 0, 0
			return log.scan(&b.version, 0, func(id uint64, value []byte) bool {
				state.Entries, state.Bytes = state.Entries+1, state.Bytes+entrySize(value)
				state.gone, state.last = min(state.gone, id-1), max(state.last, id)
				return true
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// recountRollups takes the names for a lost series record from the raw readings, as a chunk's key holds only their hashes.
func (b *rebuilder) recountRollups() error {
	series := map[string]*rolled{}
	for _, stream := range b.streams {
		for _, s := range stream.totals.Series {
			r := newRolled(stream.Device, s.Resource)
			r.valueType, r.units, series[string(r.key(prefixRolled))] = s.Type, s.Units, r
		}
	}
	before := map[*rolled]RolledSeries{}
	err := b.eachSound(prefixRolled, func(key []byte, reader *record.Reader) {
		r, err := readRolled(key, reader.Rest())
		if reader.Require(err == nil); err == nil {
			series[string(key)], before[r] = r, r.series()
			r.tiers = newRolled("", "").tiers
		}
	})
	nameless := Loss{Span: event.Never}
	err = errors.Join(err, b.scan(prefixed(prefixRollup), false, func(key, value []byte) error {
		c, err := readChunk(key, value)
		if err == nil {
			_, err = c.open()
		}
		r := series[string(append([]byte{prefixRolled}, key[2:len(key)-4]...))]
		switch {
		case err == nil && r != nil:
			r.tiers[c.tier].add(c.rollupTotals)
			b.rollupBytes += c.bytes
			return nil
		case err == nil:
			nameless.Rollups, nameless.Span = nameless.Rollups+c.count, nameless.Span.Union(c.span)
		}
		b.batch.Delete(key)
		return b.flush(stepBytes)
	}))
	if nameless.Rollups > 0 {
		b.lost = append(b.lost, nameless)
	}
	for key, r := range series {
		was, count := before[r], r.series().Count
		if count > 0 {
			b.batch.Put([]byte(key), r.encode())
		} else if was.Count > 0 {
			b.batch.Delete([]byte(key))
		}
		if count < was.Count {
			b.lost = append(b.lost, Loss{Device: r.device, Span: was.Span, Rollups: was.Count - count})
		}
	}
	return err
}
