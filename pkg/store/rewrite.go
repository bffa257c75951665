package store

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// A rewrite takes readings out of one stream, for a delete or an expiry. It replaces large
// blocks with what is left of them. Readings in the tail are folded first, by an earlier change.
type rewrite struct {
	t      *Tx
	stream *Stream // t's own copy

	gone     Totals          // of what was replaced
	replaced map[uint64]bool // the blocks that t's snapshot still lists
	written  []*block.Header // the blocks that it does not list yet
	freed    int64           // bytes
}

func (t *Tx) beginRewrite(stream *Stream) *rewrite {
	return &rewrite{t: t, stream: stream, gone: noTotals(), replaced: map[uint64]bool{}}
}

// replace writes a large block anew, under its own number, with the events that are left of it, if any.
func (r *rewrite) replace(ref Ref, left []*event.Event) error {
	r.t.drop(ref)
	r.gone.add(ref.Header)
	r.replaced[ref.number] = true
	r.freed += int64(ref.Size)
	if len(left) == 0 {
		return nil
	}
	ref, err := r.t.putLarge(ref.stream, ref.number, left)
	if err != nil {
		return err
	}
	r.stream.add(ref)
	r.written = append(r.written, ref.Header)
	r.freed -= int64(ref.Size)
	return nil
}

// finish takes what is gone off the stream's totals, and records the stream.
func (r *rewrite) finish() error {
	totals := &r.stream.totals
	totals.Events -= r.gone.Events
	totals.Readings -= r.gone.Readings
	for _, gone := range r.gone.Series {
		if at, ok := totals.Find(gone.Resource); ok {
			totals.Series[at].Count -= gone.Count
		}
	}
	totals.Series = slices.DeleteFunc(totals.Series, func(s Series) bool { return s.Count == 0 })
	switch {
	case totals.Events == 0:
		*r.stream = *r.stream.emptied()
	case r.gone.Events > 0:
		r.stream.gap = 0 // it counts from the newest event, which may have gone
		if err := r.narrowSpans(); err != nil {
			return err
		}
	}
	r.t.putStream(r.stream)
	return nil
}

// narrowSpans finds anew each end of a span that lay in what is gone.
func (r *rewrite) narrowSpans() error {
	if err := r.findEnds(Ascending); err != nil {
		return err
	}
	if err := r.findEnds(Descending); err != nil {
		return err
	}
	totals := &r.stream.totals
	totals.ReadingSpan = event.Never
	for _, series := range totals.Series {
		totals.ReadingSpan = totals.ReadingSpan.Union(series.Span)
	}
	// A shelf only has to cover its blocks.
	whole := totals.EventSpan.Union(totals.ReadingSpan)
	var shelves []shelf
	for _, sh := range r.stream.shelves {
		if sh.span.Overlaps(whole) {
			sh.span = event.Span{Start: max(sh.span.Start, whole.Start), End: min(sh.span.End, whole.End)}
			shelves = append(shelves, sh)
		}
	}
	r.stream.shelves = shelves
	return nil
}

// endSearch looks for the starts of some spans or, descending, for their ends.
type endSearch struct {
	direction Direction
	events    bool     // the span of the events is among them
	resources []string // and those of these series
	seen      Totals
}

func (e *endSearch) endOf(span event.Span) int64 { return e.direction.TurnSpan(span).Start }

// mayChange reports whether a block within that span could move any of the ends found so far.
func (e *endSearch) mayChange(span event.Span) bool {
	from := e.endOf(span)
	if e.events && from <= e.endOf(e.seen.EventSpan) {
		return true
	}
	return slices.ContainsFunc(e.resources, func(resource string) bool {
		at, ok := e.seen.Find(resource)
		return !ok || from <= e.endOf(e.seen.Series[at].Span)
	})
}

// findEnds reads headers from one end of the stream, until no other could change what they have shown.
func (r *rewrite) findEnds(direction Direction) error {
	totals := &r.stream.totals
	search := &endSearch{direction: direction, seen: noTotals()}
	search.events = search.endOf(r.gone.EventSpan) == search.endOf(totals.EventSpan)
	for _, gone := range r.gone.Series {
		at, ok := totals.Find(gone.Resource)
		if ok && search.endOf(gone.Span) == search.endOf(totals.Series[at].Span) {
			search.resources = append(search.resources, gone.Resource)
		}
	}
	for _, header := range r.written {
		search.seen.add(header)
	}
	if err := r.search(search); err != nil {
		return err
	}
	setEnd := func(span *event.Span, found event.Span) {
		if direction == Ascending {
			span.Start = found.Start
		} else {
			span.End = found.End
		}
	}
	if search.events {
		setEnd(&totals.EventSpan, search.seen.EventSpan)
	}
	for _, resource := range search.resources {
		foundAt, ok := search.seen.Find(resource)
		if !ok {
			return damaged(r.stream.recordKey(), errWrongTotals)
		}
		at, _ := totals.Find(resource)
		series, found := &totals.Series[at], &search.seen.Series[foundAt]
		setEnd(&series.Span, found.Span)
		if direction == Descending {
			series.Type, series.Units = found.Type, found.Units
		}
	}
	return nil
}

func (r *rewrite) search(search *endSearch) error {
	for i := range r.stream.shelves {
		sh := &r.stream.shelves[i]
		if !search.mayChange(sh.span) {
			continue
		}
		err := r.t.eachOnShelf(r.stream, sh, sh.placesOf(event.Always), search.direction, func(l listedRef) error {
			// This block bounds those that follow it.
			if !search.mayChange(event.Span{Start: sh.earliest(l.at.Origin), End: l.at.Origin}) {
				return errEnough
			}
			if !r.replaced[l.number] {
				search.seen.add(l.Header)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	recent := r.stream.recentBlocks()
	if search.direction == Descending {
		slices.Reverse(recent)
	}
	for _, b := range recent {
		if !search.mayChange(b.span) {
			continue
		}
		ref, err := r.t.loadRecent(r.stream, b)
		if err != nil {
			return err
		}
		search.seen.add(ref.Header)
	}
	return nil
}

// foldForRemoval takes one step to get the streams' tails, up to a sequence, where a rewrite can reach them.
// It lets a closing end first, as that would otherwise have to start again.
func (t *Tx) foldForRemoval(streams []*Stream, through uint64) error {
	b := &t.store.backlog
	t.store.noteRemoval()
	if b.isClosing() && t.hasRoomToFoldLog() {
		return t.foldForClosing()
	}
	return t.foldSome(streams, through)
}
