package store

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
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
	retried := false
	err := s.updateOthers(func(t *Tx) error {
		if !retried {
			s.retryAside() // the delete may take what could not be read
			retried = true
		}
		for _, d := range deletions {
			t.Delete(d)
			if err := t.noteDelete(d); err != nil {
				return err
			}
		}
		if s.isFull() {
			return nil // the markers alone may be all that fits
		}
		return t.reclaim()
	})
	s.wakeMerger()
	return err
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
			t.edit(stream.id()).marked, touches = true, true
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
	streams := 0
	for id := range t.markedStreams() {
		if streams++; streams > stepStreams || t.hasRewrittenEnough() {
			return nil
		}
		if err := t.reclaimStream(t.stream(id)); err != nil || t.stream(id).marked {
			return blame(id, err)
		}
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

// markedStreams visits the marked streams that are not set aside. It copies no more than this change has edited.
func (t *Tx) markedStreams() iter.Seq[streamID] {
	b := &t.store.backlog
	var fresh []streamID
	for id, stream := range t.edited {
		if stream.marked && !b.marked[id] {
			fresh = append(fresh, id)
		}
	}
	return func(yield func(streamID) bool) {
		for _, ids := range []iter.Seq[streamID]{slices.Values(fresh), maps.Keys(b.marked)} {
			for id := range ids {
				if !b.isAside(id) && !yield(id) {
					return
				}
			}
		}
	}
}

// hasRewrittenEnough ends a step sooner on a small disk, where the working room must hold it twice over beside a compaction.
func (t *Tx) hasRewrittenEnough() bool {
	return int64(len(t.batch.Dump())) >= min(stepBytes, 2*t.store.budget.tableSize)
}

// reclaimStream drops or rewrites a stream's marked blocks until the batch is large, and counts the stream anew.
func (t *Tx) reclaimStream(stream *Stream) error {
	next, before := stream.emptied(), t.batch.Len()
	err := t.eachStored(stream, event.Always, func(ref Ref) error {
		if t.hasRewrittenEnough() {
			next.marked = true
			next.add(ref)
			return nil
		}
		left, changed, err := t.survivors(ref)
		if err != nil {
			return err
		}
		if changed {
			if ref, err = t.replace(ref, left); err != nil || left == nil {
				return err
			}
		}
		next.add(ref)
		return nil
	})
	if t.edited[next.id()] = next; t.batch.Len() > before {
		t.putStream(next)
	}
	return err
}

// replace rewrites a block in its place with the events that are left of it, if any.
func (t *Tx) replace(ref Ref, left []*event.Event) (Ref, error) {
	if t.drop(ref); ref.number == 0 {
		t.unsettled += int64(ref.Size)
	}
	switch {
	case left == nil:
		return Ref{}, nil
	case ref.number == 0:
		return t.putSmall(ref.stream, left), nil
	}
	return t.putLarge(ref.stream, ref.number, left)
}
