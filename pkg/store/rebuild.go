package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// rebuilder is the second half of a repair. Any record may be missing, or back
// from the dead because its deletion is. It keeps each event that a block still
// yields, once, and derives every other record from the blocks.
type rebuilder struct {
	*Tx       // reads the database as salvaged; its one segment takes any block
	ctx       context.Context
	streams   map[streamKey]*rebuiltStream
	large     []keptBlock // in order of number
	tailSeq   uint64      // the lowest that stays in the tail
	oldBounds []segment
	purged    uint64 // no event up to it should be left
	seen      []*block.Header
	lost      []Loss
}

type keptBlock struct {
	number, firstSeq, lastSeq uint64
	bytes                     int64
}

type rebuiltStream struct {
	*Stream
	held      stretches
	resources map[string]bool
	// What its old record said, and how many of those events are neither kept nor named as lost.
	recordedSeq, foldedSeq uint64
	recordedSpan           event.Span
	unaccounted            int64
	// lastInLog is the last sequence among its entries, and orphans the events of those that no block or tail has.
	lastInLog uint64
	orphans   int64
}

func (s *rebuiltStream) account(h *block.Header, events int) {
	if h.FirstSeq <= s.recordedSeq {
		s.unaccounted -= int64(events)
	}
}

func rebuild(ctx context.Context, files *disk.Folder, traces []*block.Header, report *Repaired) (err error) {
	s, err := offlineStore(files)
	if err != nil {
		return err
	}
	db, err := openDatabase(files, s.budget.tableSize, 0, false)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, db.Shut(ErrClosed)); err == nil {
			err = s.emptyJournal()
		}
	}()
	b := &rebuilder{Tx: &Tx{store: s, batch: new(leveldb.Batch)}, ctx: ctx, streams: map[streamKey]*rebuiltStream{}, tailSeq: math.MaxUint64, seen: traces}
	b.meta, b.segments = metaFrom(layout.NewCounters()), []segment{{through: stillOpen}}
	if err := s.migrate(db, func(h *block.Header) { b.seen = append(b.seen, h) }); err != nil {
		return err
	}
	if err := b.pin(db); err != nil {
		return err
	}
	defer b.release()
	for _, step := range []func() error{b.takeOldRecords, b.keepLargeBlocks, b.keepLog, b.recountLogs, b.recountRollups, b.putDerived} {
		if err := step(); err != nil {
			return err
		}
	}
	report.Lost = b.settleLosses(b.seen)
	for _, stream := range b.streams {
		report.Events, report.Readings = report.Events+stream.totals.Events, report.Readings+stream.totals.Readings
		if arrival := time.Unix(0, stream.LastReceived); stream.totals.Events > 0 && arrival.After(report.LastArrival) {
			report.LastArrival = arrival
		}
	}
	return b.flush(0)
}

// flush writes the batch once it has that many bytes.
func (b *rebuilder) flush(least int) error {
	if err := b.ctx.Err(); err != nil || len(b.batch.Dump()) < least {
		return err
	}
	defer b.batch.Reset()
	return b.db.Write(b.batch, &opt.WriteOptions{Sync: true})
}

func (b *rebuilder) streamOf(key streamKey, device string) *rebuiltStream {
	if b.streams[key] == nil {
		b.streams[key] = &rebuiltStream{Stream: newStream(key, device), resources: map[string]bool{}}
	}
	return b.streams[key]
}

// takeOldRecords reads the derived records for what they hint at. putDerived replaces them.
func (b *rebuilder) takeOldRecords() error {
	return errors.Join(
		b.eachSound(layout.Counter, func(_ []byte, r *record.Reader) {
			old := layout.ReadCounters(r)
			if r.Err() == nil {
				b.lastSeq, b.nextBlock, b.logStart = old.LastSeq, max(1, old.NextBlock), old.LogStart
			}
		}),
		b.eachSound(prefixMarker, func(key []byte, r *record.Reader) { b.lastSeq = max(b.lastSeq, readMarker(key, r).lastSeq) }),
		b.eachSound(prefixSegment, func(key []byte, r *record.Reader) {
			if g := readSegment(key, r); r.Err() == nil {
				b.oldBounds = append(b.oldBounds, g)
				b.purged, b.lastSeq, b.nextBlock = b.oldBounds[0].after, max(b.lastSeq, g.after), max(b.nextBlock, g.firstBlock)
			}
		}),
		b.eachSound(layout.Stream, func(key []byte, r *record.Reader) {
			if old := layout.ReadStreamRecord(r); r.Err() == nil {
				s := b.streamOf(streamIn(key), old.Device)
				s.recordedSeq, s.foldedSeq, s.recordedSpan, s.unaccounted = old.LastSeq, old.FoldedSeq, old.EventSpan, old.Events
				b.lastSeq = max(b.lastSeq, old.LastSeq)
				for _, series := range old.Series {
					s.resources[series.Resource] = true
				}
			}
		}),
	)
}

// eachSound is each, but deletes the records that do not parse.
func (b *rebuilder) eachSound(prefix byte, parse func(key []byte, r *record.Reader)) error {
	return b.each(prefix, func(key []byte, r *record.Reader) {
		if parse(key, r); r.Err() != nil {
			b.batch.Delete(key)
			*r = record.NewReader(nil)
		}
	})
}

// blockRecords is what there is of one large block.
type blockRecords struct {
	headers [][]byte // keys; those of the index first
	pages   int
}

func (b *rebuilder) keepLargeBlocks() error {
	blocks := map[uint64]*blockRecords{}
	for _, prefix := range []byte{prefixIndex, prefixDirectory, prefixData} {
		err := b.eachSound(prefix, func(key []byte, r *record.Reader) {
			number := numberIn(key, 0)
			if prefix == prefixIndex {
				number = r.Uint()
			}
			if blocks[number] == nil {
				blocks[number] = &blockRecords{}
			}
			if prefix == prefixData && !bytes.Equal(key, pageKey(number, labelPage)) {
				blocks[number].pages++
			} else {
				blocks[number].headers = append(blocks[number].headers, bytes.Clone(key))
			}
			b.nextBlock = max(b.nextBlock, number+1)
		})
		if err != nil {
			return err
		}
	}
	for _, number := range slices.Sorted(maps.Keys(blocks)) {
		if err := errors.Join(b.keepLarge(number, blocks[number]), b.flush(stepBytes)); err != nil {
			return err
		}
	}
	return nil
}

// keepLarge leaves a sound block as it is, and writes any other anew from what it yields.
func (b *rebuilder) keepLarge(number uint64, records *blockRecords) error {
	var ref Ref
	var events []*event.Event
	var gap event.Span
	for _, key := range records.headers {
		value, err := b.get(key)
		if err != nil {
			return err
		}
		if candidate, err := readRef(key, value); err == nil && (ref.Header == nil || len(events) < ref.Events) {
			if some, missed := b.yield(candidate); ref.Header == nil || len(some) > len(events) {
				ref, events, gap = candidate, some, missed
			}
		}
	}
	keep := len(events) > 0 && b.streamOf(ref.stream, ref.Device).held.claim(ref.Header)
	if keep && b.isSound(ref, records) {
		b.count(ref, events)
		return nil
	}
	for _, key := range records.headers {
		b.batch.Delete(key)
	}
	err := b.scan(prefixed(numberedKey(prefixData, number)...), false, func(key, _ []byte) error { b.batch.Delete(key); return nil })
	if !keep || err != nil {
		if ref.Header != nil {
			b.seen = append(b.seen, ref.Header)
		}
		return err
	}
	if len(events) < ref.Events {
		b.lose(b.streams[ref.stream], ref.Header, gap, ref.Events-len(events))
	}
	return b.putAnew(ref.stream, number, events)
}

func (b *rebuilder) isSound(ref Ref, records *blockRecords) bool {
	want := slices.DeleteFunc([][]byte{ref.shelfKey(), ref.directoryKey(), ref.labelKey()}, func(key []byte) bool { return key == nil })
	anywhere := &version{snapshot: b.snapshot, meta: meta{nextBlock: math.MaxUint64, foldedSeq: math.MaxUint64}, segments: b.segments}
	c := checker{View: &View{version: anywhere}, want: map[byte]int{}, segmentBytes: map[uint64]int64{}}
	return slices.EqualFunc(records.headers, want, bytes.Equal) && records.pages == (ref.Size+pageSize-1)/pageSize && c.checkBlock(ref) == nil
}

// yield returns the events of a block that can be read whole, and the span of the others.
func (b *rebuilder) yield(ref Ref) (events []*event.Event, gap event.Span) {
	opened, err := b.Open(ref)
	if err != nil || len(ref.Columns) == 0 {
		return nil, ref.Span()
	}
	gap = event.Never
	var read func(from, to int)
	read = func(from, to int) {
		some, err := opened.Decode(from, to, block.Parts{})
		switch {
		case err == nil:
			events = pointersTo(events, some)
		case errors.Is(err, ErrDamaged) && to-from > 1: // a page is missing, which not every event needs
			read(from, (from+to)/2)
			read((from+to)/2, to)
		default:
			origins := opened.Origins()
			gap = gap.Union(event.Span{Start: origins[from], End: origins[to-1]})
		}
	}
	read(0, ref.Events)
	// A block that a delete rewrote can be left with pages from before and after.
	if slices.ContainsFunc(events, func(e *event.Event) bool { return e.Seq > ref.LastSeq || !ref.EventSpan.Has(e.Origin) }) {
		return nil, ref.Span()
	}
	return events, gap
}

func (b *rebuilder) putAnew(stream streamKey, number uint64, events []*event.Event) error {
	slices.SortFunc(events, func(x, y *event.Event) int { return cmp.Compare(x.Seq, y.Seq) })
	ref, err := b.putLarge(stream, number, events)
	if err == nil {
		b.count(ref, events)
	}
	return err
}

// count adds a block that stays to its stream.
func (b *rebuilder) count(ref Ref, events []*event.Event) {
	stream := b.streams[ref.stream]
	stream.add(ref)
	stream.account(ref.Header, ref.Events)
	for i := range ref.Columns {
		stream.resources[intern(ref.Columns[i].Resource)] = true
	}
	for _, e := range events {
		if e.Seq == stream.lastSeq {
			stream.arrived(e)
		}
	}
	b.lastSeq, b.foldedSeq = max(b.lastSeq, ref.LastSeq), max(b.foldedSeq, ref.LastSeq)
	b.large = append(b.large, keptBlock{ref.number, ref.FirstSeq, ref.LastSeq, int64(ref.Size)})
}
