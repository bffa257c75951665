package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// The bounds of one step of Expire, and so of its memory and of the time that a commit waits for it.
const (
	stepDropped   = 16 << 20 // bytes of blocks
	stepBlocks    = 4096
	stepDecoded   = 32 << 20 // roughly, bytes of memory, a block at a time
	stepRewritten = 4 << 20  // the same, held to the end of the step
	stepBuckets   = 16384
	// rewritesInLimit lowers stepRewritten for a small disk or quota.
	rewritesInLimit = 64
)

// errOvertaken says that a merge or a delete came between a step's reading and its writing.
var errOvertaken = errors.New("the data changed meanwhile")

// ErrLeftBehind says that an expiry has removed all that was due, except for what it could not read.
var ErrLeftBehind = errors.New("old data is kept")

// leftBehind is the error, or nil, of an expiry that went past data which it could not read.
func leftBehind(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w, because %w", ErrLeftBehind, cause)
}

// Cutoff takes what arrived up to a sequence, if its origin is no later than Origin. The zero value takes nothing.
type Cutoff struct {
	Seq    uint64
	Origin int64
}

func (c Cutoff) takes(seq uint64, origin int64) bool {
	return seq <= c.Seq && event.LikelyTime(origin) <= c.Origin
}

// reach judges from a header whether the cutoff may take some of a column, and whether it surely takes all.
func (c Cutoff) reach(h *block.Header, column *block.Column) (some, all bool) {
	latest := column.Span.End
	if column.Span.Overlaps(event.OddOrigins) {
		latest = math.MaxInt64
	}
	return h.FirstSeq <= c.Seq && column.Span.Start <= c.Origin, h.LastSeq <= c.Seq && latest <= c.Origin
}

// Expiry says which readings have had their time, and what becomes of them.
type Expiry struct {
	// Cutoff gives a series' cutoff.
	Cutoff func(device, resource string) Cutoff
	// Rollups keeps the readings' minutes.
	Rollups bool
	// Trace, unless nil, gives those minutes their course.
	Trace Tracer
	// Archive, unless nil, gets each event whole, once, before the first of its readings goes.
	Archive Archive
	// Record, unless nil, may add to the change that removes a step's readings.
	Record func(*Tx)
	// Removed, unless nil, is told of each step that has landed.
	Removed func(Expired)

	unreadable error // the first thing that was passed over
}

// passOver notes an error that comes from unreadable data, and returns any other.
func (x *Expiry) passOver(id streamID, err error) error {
	if !IsUnreadable(err) {
		return err
	}
	x.unreadable = cmp.Or(x.unreadable, blame(id, err))
	return nil
}

// Archive takes events in steps. What it was given counts only once the change that Record added to has landed.
type Archive interface {
	Add(*event.Event) error
	// Sync ends a step, and makes it durable.
	Sync() error
	// Record notes the step in the change that removes its readings.
	Record(*Tx)
	// Undo forgets a step whose change was not made.
	Undo() error
}

// Expired counts what was removed. An event goes with its last reading.
type Expired struct{ Events, Readings, Bytes int64 }

// Expire removes readings in steps, beside commits. Each step is one change, so
// that a reading is either stored, or archived and rolled up. The merger frees
// the space. However soon ctx ends, it takes one step.
func (s *Store) Expire(ctx context.Context, x Expiry) error {
	for _, through := range s.slicesOfLog() {
		slice := x
		slice.Cutoff = func(device, resource string) Cutoff {
			cutoff := x.Cutoff(device, resource)
			cutoff.Seq = min(cutoff.Seq, through)
			return cutoff
		}
		// The last round meets all that is left behind again.
		if err := s.expire(ctx, slice, through); err != nil && !errors.Is(err, ErrLeftBehind) {
			return err
		}
		if err := cmp.Or(s.FreeRemoved(), ctx.Err()); err != nil {
			return err
		}
	}
	return s.expire(ctx, x, math.MaxUint64)
}

// slicesOfLog returns nothing if the disk has ample room to fold the whole log. Otherwise it cuts the
// log's sequences into slices, each of which is folded, expired and freed before the next.
func (s *Store) slicesOfLog() (ends []uint64) {
	const mostSlices = 256
	room, err := s.measure()
	if err != nil {
		return nil // the expiry meets it too
	}
	var needed int64
	var streams []*Stream
	spare := max(room.Free-room.Reserve, 4*s.budget.tableSize)
	v, err := s.acquire(func(c *catalog) {
		needed = s.foldedSize()
		if 2*needed > spare {
			streams = c.of(nil)
		}
	})
	if err != nil {
		return nil
	}
	defer v.release()
	first := v.lastSeq
	for _, stream := range streams {
		if !stream.tail.isEmpty() {
			seq, _ := stream.tail.first()
			first = min(first, seq)
		}
	}
	count := uint64(min(4*needed/spare, mostSlices))
	for i := uint64(1); len(streams) > 0 && i < count; i++ {
		ends = append(ends, first+(v.lastSeq-first)*i/count)
	}
	return ends
}

// expire folds tails no further than a sequence.
func (s *Store) expire(ctx context.Context, x Expiry, foldThrough uint64) error {
	view, err := s.View(nil)
	if err != nil {
		return err
	}
	var due []streamID
	for _, stream := range view.Streams {
		if _, ok := x.reach(stream); ok {
			due = append(due, stream.id())
		}
	}
	view.Close()
	// A device's streams often share series, whose rollups are then written once.
	slices.SortFunc(due, func(a, b streamID) int { return cmp.Compare(a.device, b.device) })
	if err := s.foldDue(due, &x, foldThrough); err != nil {
		return err
	}
	// A step that meets unreadable data while it writes is tried with half as many streams, down to the one at fault.
	for width := len(due); len(due) > 0; {
		width = min(width, len(due))
		rest, err := s.expireStep(due[:width], &x)
		switch {
		case errors.Is(err, errStepUnreadable) && width > 1:
			width = min(width, stepStreams) / 2
		case errors.Is(err, errStepUnreadable):
			x.unreadable = cmp.Or(x.unreadable, blame(due[0], err))
			due, width = due[1:], len(due)
		case err != nil:
			return err
		default:
			due = due[width-len(rest):]
		}
		if len(due) > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return leftBehind(x.unreadable)
}

var errStepUnreadable = errors.New("the removal failed")

// foldDue folds the tails that the cutoffs may reach, as only large blocks are rewritten.
func (s *Store) foldDue(due []streamID, x *Expiry, through uint64) error {
	lastSeq := min(s.LastSeq(), through) // what arrives from now on waits for the next expiry
	defer s.wakeMerger()
	return s.repeat(func(t *Tx) (bool, error) {
		var streams []*Stream
		for rest := due; len(rest) > 0 && len(streams) < stepStreams; rest = rest[1:] {
			stream := t.stream(rest[0])
			if stream != nil && stream.tail.startsBy(lastSeq) && x.reachesTail(stream) {
				failure := s.backlog.aside.find(rest[0])
				x.unreadable = cmp.Or(x.unreadable, failure)
				if failure == nil {
					streams = append(streams, stream)
				}
			}
			if len(streams) == 0 {
				due = rest[1:]
			}
		}
		if len(streams) == 0 {
			return false, nil
		}
		return true, t.foldForRemoval(streams, through)
	})
}

func (x *Expiry) reachesTail(stream *Stream) bool {
	blocks := stream.recentBlocks()
	return slices.ContainsFunc(stream.totals.Series, func(series Series) bool {
		cutoff := x.Cutoff(stream.Device, series.Resource)
		return series.Span.Start <= cutoff.Origin && slices.ContainsFunc(blocks, func(b recentBlock) bool {
			return b.firstSeq <= cutoff.Seq && b.span.Start <= cutoff.Origin
		})
	})
}

// reach gives the origins at which a stream may have readings to expire.
func (x *Expiry) reach(stream *Stream) (span event.Span, ok bool) {
	span = event.Never
	for _, series := range stream.totals.Series {
		if cutoff := x.Cutoff(stream.Device, series.Resource); cutoff.Seq > 0 && series.Span.Start <= cutoff.Origin {
			span, ok = span.Union(event.Span{Start: series.Span.Start, End: cutoff.Origin}), true
		}
	}
	return span, ok
}

// expiryStep is read from a view, with no lock held, and then written.
type expiryStep struct {
	*Expiry
	Expired
	victims map[streamID][]victim
	minutes newRollups
	holes   newHoles
	origins Holes // of the events that go

	blocks, dropped, decoded, rewritten int
	mostRewritten                       int
}

// victim is a block, and the events that are left of it.
type victim struct {
	ref  Ref
	left []*event.Event
}

func (p *expiryStep) isFull() bool {
	return len(p.victims) >= stepStreams || p.blocks >= stepBlocks || p.dropped >= stepDropped ||
		p.decoded >= stepDecoded || p.rewritten >= p.mostRewritten || p.minutes.buckets >= stepBuckets
}

// expireStep returns the streams that are still due.
func (s *Store) expireStep(due []streamID, x *Expiry) ([]streamID, error) {
	step := expiryStep{Expiry: x, victims: map[streamID][]victim{}, holes: newHoles{}, minutes: newRollups{series: map[seriesName]*newSeriesRollups{}}}
	step.mostRewritten = int(s.withinLimit(stepRewritten, rewritesInLimit))
	rest, err := step.read(s, due)
	if err != nil || step.blocks == 0 {
		return rest, err
	}
	if x.Trace != nil {
		if err := step.minutes.trace(x.Trace); err != nil {
			return nil, err
		}
	}
	if x.Archive != nil {
		if err := x.Archive.Sync(); err != nil {
			return nil, err
		}
	}
	err = s.updateUnmarked(step.write)
	if x.Archive != nil && (errors.Is(err, errOvertaken) || IsUnreadable(err)) {
		if err := x.Archive.Undo(); err != nil {
			return nil, err
		}
	}
	switch {
	case errors.Is(err, errOvertaken):
		return due, nil
	case IsUnreadable(err):
		return due, fmt.Errorf("%w: %w", errStepUnreadable, err)
	case err == nil && x.Removed != nil:
		x.Removed(step.Expired)
	}
	s.wakeMerger()
	if err == nil && len(rest) > 0 && step.rewritten > 0 {
		err = s.makeRoomToRewrite()
	}
	return rest, err
}

// updateUnmarked makes a change while no deletion is under way, whose marker would
// cover the rollups that the change writes. Or else it finishes the deletion, and returns errOvertaken.
func (s *Store) updateUnmarked(change func(*Tx) error) error {
	marked := false
	err := s.Update(func(t *Tx) error {
		marked = t.isDeleting()
		if !marked {
			return change(t)
		} else if t.mustFreeFirst() {
			return fmt.Errorf("%w: a delete has yet to free its space", ErrFull)
		}
		return nil
	})
	if marked && err == nil {
		return cmp.Or(s.mergeAll(urgent), errOvertaken)
	}
	return err
}

func (p *expiryStep) read(s *Store, due []streamID) (rest []streamID, err error) {
	streams := make([]*Stream, len(due))
	var aside asideList
	v, err := s.acquire(func(c *catalog) {
		aside = s.aside
		for i, id := range due {
			streams[i] = c.get(id)
		}
	})
	if err != nil {
		return nil, err
	}
	defer v.release()
	for i, stream := range streams {
		if stream == nil {
			continue
		}
		span, ok := p.reach(stream)
		if !ok {
			continue
		}
		if err := aside.find(stream.id()); err != nil && stream.marked {
			p.unreadable = cmp.Or(p.unreadable, err) // its blocks still hold deleted readings
			continue
		}
		refs, err := p.candidates(v, stream, span)
		if IsUnreadable(err) {
			refs, err = nil, p.passOver(stream.id(), err)
		}
		for j := 0; j < len(refs) && err == nil && !p.isFull(); j++ {
			err = p.readBlock(v, stream.id(), refs[j])
		}
		if err != nil || p.isFull() {
			return due[i:], err
		}
	}
	return nil, nil
}

// candidates lists the blocks that the cutoffs may reach, in commit order. An
// archive may be slow, and so is not written during the scan.
func (p *expiryStep) candidates(v *version, stream *Stream, span event.Span) (refs []Ref, err error) {
	sure := 0
	err = v.eachLarge(stream, span, func(ref Ref) error {
		some, all := p.reachBlock(ref.Header)
		if some {
			refs = append(refs, ref)
		}
		if all {
			sure++
		}
		if sure >= stepBlocks {
			return errEnough
		}
		return nil
	})
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.LastSeq, b.LastSeq) })
	return refs, err
}

func (p *expiryStep) reachBlock(h *block.Header) (some, all bool) {
	all = true
	for i := range h.Columns {
		ofSome, ofAll := p.Cutoff(h.Device, h.Columns[i].Resource).reach(h, &h.Columns[i])
		some, all = some || ofSome, all && ofAll
	}
	return some, all
}

func (p *expiryStep) readBlock(v *version, id streamID, ref Ref) error {
	var left []*event.Event
	readings := 0
	if _, all := p.reachBlock(ref.Header); !all || p.Rollups || p.Archive != nil || needOrigins(ref.Header) {
		noIDs := all && p.Archive == nil
		events, err := v.decode(ref, block.Parts{NoEventIDs: noIDs, NoReadingIDs: noIDs})
		if err != nil {
			return p.passOver(id, err)
		}
		cutoffs := make(map[string]Cutoff, len(ref.Columns))
		for _, c := range ref.Columns {
			cutoffs[c.Resource] = p.Cutoff(ref.Device, c.Resource)
		}
		for i := range events {
			e := &events[i]
			if err := p.strike(e, cutoffs); err != nil {
				return err
			}
			if len(e.Readings) > 0 {
				left, readings = append(left, e), readings+len(e.Readings)
			} else {
				p.origins = p.origins.with(event.At(e.Origin))
			}
		}
		if readings == ref.Readings {
			return nil
		}
		memory := ref.Weight + ref.Readings*readingOverhead
		if p.decoded += memory; left != nil {
			p.rewritten += memory
		}
	} else {
		p.origins = p.origins.with(ref.EventSpan)
		for _, c := range ref.Columns {
			p.holes.add(ref.Device, c.Resource, c.Span, int64(c.Count))
		}
	}
	p.victims[id], p.blocks, p.dropped = append(p.victims[id], victim{ref, left}), p.blocks+1, p.dropped+ref.Size
	p.Events, p.Readings = p.Events+int64(ref.Events-len(left)), p.Readings+int64(ref.Readings-readings)
	return nil
}

// strike removes an event's expired readings, after archiving the event and rolling them up.
func (p *expiryStep) strike(e *event.Event, cutoffs map[string]Cutoff) error {
	isDue := func(r event.Reading) bool { return cutoffs[r.Resource].takes(e.Seq, r.Origin) }
	if p.Archive != nil && e.Archived == "" && slices.ContainsFunc(e.Readings, isDue) {
		if err := p.Archive.Add(e); err != nil {
			return err
		}
		e.Archived = "1"
	}
	left := e.Readings[:0]
	for i := range e.Readings {
		if r := &e.Readings[i]; !isDue(*r) {
			left = append(left, *r)
		} else if p.Rollups {
			p.minutes.add(e, r)
		} else {
			p.holes.add(e.Device, r.Resource, event.At(r.Origin), 1)
		}
	}
	e.Readings = left
	return nil
}

func (p *expiryStep) write(t *Tx) error {
	for id, victims := range p.victims {
		if err := p.writeStream(t, t.stream(id), victims); err != nil {
			return err
		}
	}
	if p.Archive != nil {
		p.Archive.Record(t)
	}
	if p.Record != nil {
		p.Record(t)
	}
	if err := p.holes.write(t); err != nil {
		return err
	}
	if err := t.noteExpired(p.origins); err != nil {
		return err
	}
	return t.rollUp(&p.minutes)
}

// writeStream replaces the victims, unless one has changed since it was read.
func (p *expiryStep) writeStream(t *Tx, stream *Stream, victims []victim) error {
	if stream == nil || stream.marked {
		return errOvertaken
	}
	change := t.beginRewrite(t.edit(stream.id()))
	for _, v := range victims {
		key := v.ref.shelfKey()
		value, err := t.get(key)
		if errors.Is(err, ErrNotFound) {
			return errOvertaken
		} else if err != nil {
			return err
		}
		stored, err := readRef(key, value)
		if err != nil {
			return err
		}
		if stored.number != v.ref.number || stored.Readings != v.ref.Readings {
			return errOvertaken
		}
		if err := change.replace(stored, v.left); err != nil {
			return err
		}
	}
	p.Bytes += change.freed
	return change.finish()
}
