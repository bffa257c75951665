package store

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// Deletion says what to delete, among the events committed so far. An event goes with its last reading.
type Deletion struct {
	Selection
	// FirstSeq and LastSeq narrow it to a stretch of commit order. 0 is no bound.
	// With neither, it also takes each rollup that may count a selected reading.
	FirstSeq, LastSeq uint64

	eventID string // set when the sequences stand for one event
}

// DeleteReadings deletes readings by their device, resource and own origin.
func (s *Store) DeleteReadings(f event.Filter) error {
	return s.Delete(Deletion{Selection: Readings(f)})
}

// DeleteEvent deletes the event that View.Find returns.
func (s *Store) DeleteEvent(ctx context.Context, id string) error {
	view, err := s.View(nil)
	if err != nil {
		return err
	}
	e, err := view.Find(ctx, id)
	view.Close()
	if err != nil {
		return err
	}
	return s.Delete(Deletion{Events(event.Filter{Devices: []string{e.Device}, Span: event.At(e.Origin)}), e.Seq, e.Seq, id})
}

// Delete hides the data from every later View. A small deletion is carried out
// at once; the merger finishes a large one.
func (s *Store) Delete(deletions ...Deletion) error {
	err := s.Update(func(t *Tx) error {
		s.retryAside() // the delete may take what could not be read
		for _, d := range deletions {
			t.Delete(d)
			if err := t.noteDelete(d); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		s.carryOutSmallDeletes()
	}
	s.wakeMerger()
	return err
}

// carryOutSmallDeletes takes the steps that a small deletion needs. If one fails, the merger tries again.
func (s *Store) carryOutSmallDeletes() {
	steps := 3 // to fold, to rewrite and to remove the markers
	_ = s.repeat(func(t *Tx) (bool, error) {
		steps--
		if s.isFull() || !t.isDeleting() {
			return false, nil
		}
		return steps > 0, t.reclaim()
	})
}

// Delete commits a marker as part of a larger change. The merger carries it out.
func (t *Tx) Delete(d Deletion) {
	m := marker{Selection: d.Selection, firstSeq: d.FirstSeq, lastSeq: t.lastSeq}
	if d.LastSeq != 0 {
		m.lastSeq = min(d.LastSeq, t.lastSeq)
	}
	if len(t.markers) > 0 {
		m.id = t.markers[len(t.markers)-1].id + 1
	}
	m.rollups = d.FirstSeq == 0 && d.LastSeq == 0 && (t.hasRollups(&m.Selection) || t.hasHoles(&m.Selection))
	touches := m.rollups
	for _, stream := range t.store.catalog.of(d.Devices) {
		if m.mayTouch(stream) {
			stream = t.edit(stream.id())
			stream.marked, stream.cleared, touches = true, nil, true
		}
	}
	if touches {
		t.markers = append(t.markers, m)
		t.batch.Put(m.key(), m.encode())
		t.store.wakeMerger()
	}
}

// reclaim carries out one batch of the markers' work, and removes them when none is left.
func (t *Tx) reclaim() error {
	if streams := t.markedStreams(); len(streams) > 0 {
		return t.reclaimStreams(streams)
	}
	rollupsAside := t.store.backlog.isAside(allRollups)
	if !rollupsAside {
		if done, err := t.reclaimRollups(); err != nil || !done {
			return blame(allRollups, err)
		}
		if done, err := t.reclaimHoles(); err != nil || !done {
			return blame(allRollups, err)
		}
	}
	var staying []marker
	for _, m := range t.markers {
		m.rollups = m.rollups && rollupsAside // or it would hide the rollups that are made later
		if t.mustStay(&m) {
			staying = append(staying, m)
			t.batch.Put(m.key(), m.encode())
		} else {
			t.batch.Delete(m.key())
		}
	}
	t.markers = staying
	return nil
}

// markedStreams returns a step's worth of the marked streams that are not set aside, in the catalog's order.
func (t *Tx) markedStreams() (streams []*Stream) {
	b := &t.store.backlog
	isWorkable := func(id streamID) bool { return b.marked[id] && !b.isAside(id) }
	for len(b.markedQueue) > 0 && !isWorkable(b.markedQueue[0]) {
		b.markedQueue = b.markedQueue[1:]
	}
	if len(b.markedQueue) == 0 {
		b.markedQueue = slices.SortedFunc(maps.Keys(b.marked), streamID.compare)
	}
	for i := 0; i < len(b.markedQueue) && len(streams) < stepStreams; i++ {
		if isWorkable(b.markedQueue[i]) {
			streams = append(streams, t.stream(b.markedQueue[i]))
		}
	}
	return streams
}

// reclaimStreams folds the tails that the markers reach or, if there are none, rewrites blocks.
func (t *Tx) reclaimStreams(streams []*Stream) error {
	var unfolded []*Stream
	for _, stream := range streams {
		if slices.ContainsFunc(t.markers, func(m marker) bool { return m.mayTouchTail(stream) }) {
			unfolded = append(unfolded, stream)
		}
	}
	if len(unfolded) > 0 {
		return t.foldForRemoval(unfolded, t.foldThroughForDelete(unfolded))
	}
	var work deleteWork
	for i := 0; i < len(streams) && !work.isEnough(t); i++ {
		if err := t.reclaimStream(t.edit(streams[i].id()), &work); err != nil {
			return blame(streams[i].id(), err)
		}
	}
	return nil
}

// foldThroughForDelete has whole tails folded. On a full disk it leaves what follows the markers' reach.
func (t *Tx) foldThroughForDelete(streams []*Stream) (through uint64) {
	if !t.store.isFull() {
		return math.MaxUint64
	}
	for _, stream := range streams {
		for _, b := range stream.recentBlocks() {
			if slices.ContainsFunc(t.markers, func(m marker) bool { return m.mayTouchRecent(&b) }) {
				through = max(through, b.lastSeq)
			}
		}
	}
	return through
}

// deleteWork is what one step has read. It bounds the time for which the step holds the writer lock.
type deleteWork struct{ headers, decoded int }

func (w *deleteWork) isEnough(t *Tx) bool {
	const mostHeaders, mostDecoded = 4096, 16 << 20
	return w.headers >= mostHeaders || w.decoded >= mostDecoded || t.hasWrittenEnough()
}

// shelfPlace is a place among all the large blocks of a stream.
type shelfPlace struct {
	class byte
	at    Position
}

// reclaimStream drops or rewrites a stream's marked blocks, from where the last step left off, until
// the work is enough.
func (t *Tx) reclaimStream(stream *Stream, work *deleteWork) error {
	span := event.Never
	for i := range t.markers {
		if t.markers[i].mayTouch(stream) {
			span = span.Union(t.markers[i].Span)
		}
	}
	change, from := t.beginRewrite(stream), stream.cleared
	stream.marked, stream.cleared = false, nil
	for _, sh := range stream.shelves {
		if !sh.span.Overlaps(span) || stream.marked || from != nil && sh.class < from.class {
			continue
		}
		wanted := sh.placesOf(span)
		if from != nil && sh.class == from.class && wanted.low.Before(from.at) {
			wanted.low = from.at
		}
		err := t.eachOnShelf(stream, &sh, wanted, Ascending, func(l listedRef) error {
			if work.isEnough(t) {
				stream.marked, stream.cleared = true, &shelfPlace{sh.class, l.at}
				return errEnough
			}
			work.headers++
			if t.needsDecoding(l.Header) {
				work.decoded += l.Weight + l.Readings*readingOverhead
			}
			left, changed, err := t.survivors(l.Ref)
			if err != nil || !changed {
				return err
			}
			return change.replace(l.Ref, left)
		})
		if err != nil {
			return err
		}
	}
	if change.gone.Events == 0 {
		return nil
	}
	return change.finish()
}

// needsDecoding reports whether the markers may cover a part of a block, and do not surely cover all.
func (v *version) needsDecoding(h *block.Header) bool {
	return !v.isDeleted(h) && slices.ContainsFunc(v.markers, func(m marker) bool {
		some, _ := m.reach(h)
		return some
	})
}
