package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// Outcome is what Commit did with an event.
type Outcome uint8

// The outcomes.
const (
	Stored        Outcome = iota
	Duplicate             // the store, or this commit, has it already
	TooManySeries         // it would take the store past Settings.MaxSeries
)

// Commit stores events in one synced batch, and sets Seq and Received on those
// it stores. Each needs a device, an id and a reading. After an error, some or
// all may have landed: commit them again.
func (s *Store) Commit(events []*event.Event) ([]Outcome, error) {
	return s.CommitWith(events, make([]event.Provenance, len(events)), func(*Tx, []Outcome) error { return nil })
}

// CommitWith is Commit for events that may not be live: from says how each came. also is called
// once the events have their outcomes and sequences, and may change tables or logs in the same batch.
func (s *Store) CommitWith(
	events []*event.Event, from []event.Provenance, also func(*Tx, []Outcome) error,
) ([]Outcome, error) {
	var outcomes []Outcome
	behind := false
	s.waitForPurge()
	err := s.Update(func(t *Tx) (err error) {
		if outcomes, err = t.Commit(events, from); err == nil {
			err = also(t, outcomes)
		}
		behind = s.logIsOverfull()
		for _, stream := range t.edited {
			behind = behind || stream.tail.fills(mostBlocksBehind) && !s.backlog.isAside(stream.id())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.budget.noteCommit(events, from, outcomes)
	s.wakeMerger()
	if behind {
		// Slow the writer to the merger's pace. The events are safe whatever comes of this.
		// A stream that fails is set aside, and any other failure is the disk's. Health shows both.
		_ = s.mergeAll(foldsOnly)
	}
	return outcomes, nil
}

// Commit is Store.Commit as part of a larger change. A Tx may call it once.
func (t *Tx) Commit(events []*event.Event, from []event.Provenance) ([]Outcome, error) {
	for _, e := range events {
		if e.Device == "" || e.ID == "" || len(e.Readings) == 0 || len(e.Readings) > block.MaxReadings/2 {
			return nil, fmt.Errorf("%w: id %q, device %q, %d readings", ErrUnfit, e.ID, e.Device, len(e.Readings))
		}
	}
	known, err := t.contains(t.store.catalog.lateAmong(events), events)
	if err != nil {
		return nil, err
	}
	outcomes, seen := make([]Outcome, len(events)), event.NewSet(len(events))
	groups, quota := map[streamID][]*event.Event{}, t.newSeriesQuota(events)
	var order []streamID
	received := time.Now().UnixMilli() * int64(time.Millisecond)
	for i, e := range events {
		id := streamID{e.Device, laneOf(e)}
		if known[i] || seen.Has(e) {
			outcomes[i] = Duplicate
			continue
		}
		if !quota.admit(id, e) {
			outcomes[i] = TooManySeries
			continue
		}
		t.lastSeq++
		e.Seq, e.Received = t.lastSeq, received
		seen.Add(e)
		group := groups[id]
		if groups[id] = append(group, e); group == nil {
			order = append(order, id)
		}
	}
	slices.SortFunc(order, streamID.compare)
	defer t.store.pages.Take() // if the change fails, its last page is no part of the next
	for _, id := range order {
		if err := t.appendEvents(t.edit(id), groups[id]); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnfit, err)
		}
	}
	t.endPage()
	return outcomes, t.takeBack(events, from, outcomes)
}

// appendEvents writes events, which are in commit order, a block's worth at a time.
func (t *Tx) appendEvents(stream *Stream, events []*event.Event) error {
	for len(events) > 0 {
		var chunk load
		for chunk.events < len(events) && !chunk.fills(1) {
			e := events[chunk.events]
			chunk.add(1, len(e.Readings), e.Size())
		}
		// A block that needs no merge skips the log, unless it would overtake the tail or a closing.
		write := t.appendToLog
		if (chunk.fills(1) || hasImage(events[0])) && stream.tail.isEmpty() && !t.store.backlog.isClosing() {
			write = t.appendBlock
		}
		if err := write(stream, events[:chunk.events]); err != nil {
			return err
		}
		events = events[chunk.events:]
	}
	return nil
}

func (t *Tx) appendBlock(stream *Stream, events []*event.Event) error {
	stream.arrived(events[len(events)-1])
	stream.gap = 0
	large, err := t.putLarge(stream.key, t.nextBlock, events)
	if err != nil {
		return err
	}
	t.nextBlock++
	stream.add(large)
	t.putStream(stream)
	return nil
}

func (t *Tx) appendToLog(stream *Stream, events []*event.Event) error {
	pages := &t.store.pages
	for len(events) > 0 {
		entry, offset, err := pages.Add(stream.key.Lane(), events, t.lastSeq)
		if err != nil {
			return err
		}
		// The stream learns of the entry just as it would at a start.
		outline, err := t.store.decoder.Outline(&entry)
		if err != nil {
			return err
		}
		stream.addEntry(&entry, outline, placeIn(t.logEnd, offset))
		t.nextPage.add(outline)
		events = events[entry.Events:]
		if pages.IsFull() {
			t.endPage()
		}
	}
	return nil
}

func (t *Tx) endPage() {
	page := t.store.pages.Take()
	if len(page) > 0 {
		t.batch.Put(layout.LogKey(t.logEnd), page)
		t.logEnd++
		t.addPage(page)
	}
}

// Committed returns a channel that the next commit closes. Take it before
// reading, so that no commit falls between the read and the wait.
func (s *Store) Committed() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.committed
}
