package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// Check reads the whole store and returns an ErrDamaged for each thing
// that is not as it should be: a block that does not decode or that differs
// from its header, totals that differ from the blocks, a record that nothing
// points to, or an event out of its segment.
func (s *Store) Check(ctx context.Context) error {
	problems, err := s.problems(ctx)
	return errors.Join(append(problems, err)...)
}

func (s *Store) problems(ctx context.Context) ([]error, error) {
	view, err := s.View(nil)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	c := checker{View: view, want: map[byte]int{}, segmentBytes: map[uint64]int64{}}
	for streams := range slices.Chunk(view.Streams, stepStreams) {
		c.checkStreams(ctx, streams)
	}
	// The sums mean nothing unless every block was counted.
	if len(c.found) == 0 {
		for _, g := range view.segments {
			if g.bytes != c.segmentBytes[g.firstBlock] {
				c.note(damaged(g.key(), fmt.Errorf("the segment claims %d bytes and holds %d", g.bytes, c.segmentBytes[g.firstBlock])))
			}
		}
		c.note(c.checkRecords(ctx))
	}
	c.note(c.checkRollups(ctx))
	c.note(c.checkLogs(s))
	return c.found, cmp.Or(ctx.Err(), view.db.Err())
}

type checker struct {
	*View
	encoder      block.Encoder
	want         map[byte]int // records that the streams account for, by prefix
	segmentBytes map[uint64]int64
	found        []error
}

func (c *checker) note(problem error) {
	if problem != nil {
		c.found = append(c.found, problem)
	}
}

var errWrongTotals = errors.New("the stream's totals differ from its blocks")

// recount is what a stream's blocks add up to.
type recount struct {
	*Stream
	seqs []event.Span // of each block; the merger keeps them apart
	err  error
}

// checkStreams takes neighbouring streams together, as they share pages of the commit log.
func (c *checker) checkStreams(ctx context.Context, streams []*Stream) {
	recounts := map[*Stream]*recount{}
	for _, stream := range streams {
		counted := &recount{Stream: stream.emptied()}
		recounts[stream] = counted
		counted.err = c.eachLarge(stream, event.Always, func(ref Ref) error {
			counted.add(ref)
			counted.seqs = append(counted.seqs, seqsOf(ref.Header))
			if err := c.checkBlock(ref); err != nil {
				if !errors.Is(err, ErrDamaged) {
					err = damaged(ref.shelfKey(), err)
				}
				c.note(fmt.Errorf("device %q, %s: %w", ref.Device, describeSpan(ref.Span()), err))
			}
			return ctx.Err()
		})
	}
	all := recentFilter{event.Always, 0, math.MaxUint64}
	c.note(c.eachRecent(streams, all, func(stream *Stream, ref Ref, err error) error {
		counted := recounts[stream]
		if err == nil && ref.FirstSeq <= c.openSegment().after {
			err = damaged(stream.recordKey(), errors.New("the tail holds events of a closed segment"))
		}
		counted.err = cmp.Or(counted.err, err)
		if err == nil {
			counted.totals.add(ref.Header)
			counted.lastSeq = max(counted.lastSeq, ref.LastSeq)
			counted.seqs = append(counted.seqs, seqsOf(ref.Header))
		}
		return ctx.Err()
	}))
	for _, stream := range streams {
		if err := cmp.Or(recounts[stream].err, c.compare(stream, recounts[stream])); err != nil {
			c.note(fmt.Errorf("device %q: %w", stream.Device, err))
		}
	}
}

func (c *checker) compare(stream *Stream, counted *recount) error {
	seqs := counted.seqs
	slices.SortFunc(seqs, func(a, b event.Span) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(seqs); i++ {
		if seqs[i].Overlaps(seqs[i-1]) {
			return damaged(stream.recordKey(), errors.New("two blocks hold the same stretch of commits"))
		}
	}
	a, b := &counted.totals, &stream.totals
	sameSeries := slices.EqualFunc(a.Series, b.Series, func(x, y Series) bool {
		return x.Resource == y.Resource && x.Count == y.Count && x.Span == y.Span
	})
	isUncovered := func(needed shelf) bool {
		at, ok := slices.BinarySearchFunc(stream.shelves, needed.class, byClass)
		return !ok || !stream.shelves[at].span.Covers(needed.span) || stream.shelves[at].width < needed.width
	}
	sameTotals := a.Events == b.Events && a.EventSpan == b.EventSpan && a.Readings == b.Readings && a.ReadingSpan == b.ReadingSpan
	if !sameSeries || !sameTotals || slices.ContainsFunc(counted.shelves, isUncovered) || counted.lastSeq != stream.lastSeq ||
		stream.lastSeq > c.lastSeq || stream.key != layout.StreamKeyOf(stream.Device, stream.key.Lane()) {
		return damaged(stream.recordKey(), errWrongTotals)
	}
	return nil
}

// checkBlock decodes a block and encodes it again, which must give the same header.
func (c *checker) checkBlock(ref Ref) error {
	decoded, err := c.decode(ref, block.Parts{})
	if err != nil {
		return err
	}
	events := pointersTo(nil, decoded)
	c.want[prefixIndex]++
	c.want[prefixDirectory]++
	c.want[prefixData] += (ref.Size + pageSize - 1) / pageSize
	if ref.labelKey() != nil {
		c.want[prefixData]++
	}
	if ref.number < c.segments[0].firstBlock || ref.number >= c.nextBlock {
		return errors.New("the block is in no segment")
	}
	g := c.segmentOf(ref.number)
	if c.segmentBytes[g.firstBlock] += int64(ref.Size); ref.FirstSeq <= g.after || ref.LastSeq > min(g.through, c.foldedSeq) {
		return errors.New("the block holds events of another segment")
	}
	entry, err := c.get(ref.directoryKey())
	if err != nil || !bytes.Equal(entry, ref.Append(ref.stream[:], false)) {
		return errors.Join(errors.New("the directory does not list the block"), err)
	}
	for _, e := range [...]*event.Event{events[0], events[len(events)-1]} {
		if may, err := ref.MayHold(c.source(ref), e.ID); !may {
			return errors.Join(errors.New("the id filter lacks an event"), err)
		}
	}
	again, _, err := c.encoder.Large(events)
	if err != nil {
		return err
	}
	return ref.Agrees(again)
}

// checkRecords reads every record, and finds the ones that no stream accounts for.
func (c *checker) checkRecords(ctx context.Context) error {
	have := map[byte]int{}
	err := c.scan(nil, false, func(key, _ []byte) error {
		have[key[0]]++
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	c.want[layout.Log] = len(c.pages)
	for _, prefix := range []byte{prefixData, prefixDirectory, prefixIndex, layout.Log} {
		if have[prefix] != c.want[prefix] {
			c.note(damaged([]byte{prefix}, fmt.Errorf("there are %d records of this kind, and the streams account for %d", have[prefix], c.want[prefix])))
		}
	}
	return nil
}

func (c *checker) checkLogs(s *Store) error {
	var names []string
	if err := c.Scan(logStates, "", func(name string, _ []byte) bool { names = append(names, name); return true }); err != nil {
		return err
	}
	for _, name := range names {
		log := s.Log(name, 0)
		state, err := log.state(c.version)
		if err != nil {
			return err
		}
		counted := LogStats{Evicted: state.Evicted}
		err = log.scan(c.version, 0, func(_ uint64, value []byte) bool {
			counted.Entries, counted.Bytes = counted.Entries+1, counted.Bytes+entrySize(value)
			return true
		})
		if err != nil {
			return err
		}
		if counted != state.LogStats {
			c.note(damaged(tableKey(logStates, name), errors.New("the log's totals differ from its entries")))
		}
	}
	return nil
}

func describeSpan(span event.Span) string {
	text := func(origin int64) string { return time.Unix(0, origin).UTC().Format(time.RFC3339Nano) }
	return text(span.Start) + " to " + text(span.End)
}
