package store

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// Where wrong clocks make many pages overlap, a walk that has listed mostEntriesListed
// lists only fewEntries of each further page.
const mostEntriesListed, fewEntries = 1 << 14, 8

// logWalk is the part of a walk that reads the log by pages.
type logWalk struct {
	view    *View
	decoder commitlog.Decoder
	listed  int // entries, in all pages on the frontier
	buffer  []listedEntry
}

// pageRest is the entries of a page that a walk has not yet given.
type pageRest struct {
	number uint64
	// listed are the next of them, in order. If there are none, they have yet to be listed.
	listed []listedEntry
	// isCutShort says that the last one listed only marks where listing must go on.
	isCutShort bool
}

type listedEntry struct {
	origin int64  // turned
	seq    uint64 // turned
	offset int
}

// addPages puts the log's pages on the frontier in place of the streams' tails, if that is quicker.
func (w *Walk) addPages(v *View) {
	tails := 0
	for _, stream := range v.Streams {
		rows, span := w.selection.InTotals(&stream.totals)
		if stream.HasTail() && rows > 0 && span.Overlaps(w.selection.Span) {
			tails++
		}
	}
	start := w.direction.TurnSpan(event.At(w.direction.TurnSpan(w.selection.Span).Start))
	atStart, inSpan := 0, 0
	for i := range v.pages {
		if v.pages[i].overlaps(start) {
			atStart++
		}
		if v.pages[i].overlaps(w.selection.Span) {
			inSpan++
		}
	}
	if !v.isWorthPaging(atStart, tails) {
		return
	}
	w.log = &logWalk{view: v}
	w.frontier.items = make([]frontierItem[step], 0, inSpan)
	rests := make([]pageRest, 0, inSpan)
	for i := range v.pages {
		if page := &v.pages[i]; page.overlaps(w.selection.Span) {
			rests = append(rests, pageRest{number: v.logStart + uint64(i)})
			w.frontier.Add(w.direction.Entry(page.span, 0, v.lastSeq), step{page: &rests[len(rests)-1]})
		}
	}
}

// readPage takes a step in a page that the walk has reached at a position. It reports whether that gave events.
func (w *Walk) readPage(rest *pageRest, at Position) (ref Ref, ok bool, err error) {
	page, err := w.version.logPage(rest.number)
	if err != nil {
		return ref, false, err
	}
	if len(rest.listed) == 0 || rest.isCutShort && len(rest.listed) == 1 {
		err = w.listEntries(page, rest, at)
	} else {
		ref, ok, err = w.readEntry(page, rest.listed[0].offset)
		rest.listed = rest.listed[1:]
		w.log.listed--
	}
	if err != nil {
		return ref, false, w.version.db.Noted(damaged(layout.LogKey(rest.number), err))
	}
	if len(rest.listed) > 0 {
		at.Origin, at.Seq = rest.listed[0].origin, rest.listed[0].seq
		w.frontier.Add(at, step{page: rest})
	}
	return ref, ok, nil
}

// listEntries lists the page's entries that overlap the selection's span, from a turned position on.
func (w *Walk) listEntries(page commitlog.Page, rest *pageRest, from Position) error {
	found := w.log.buffer[:0]
	err := page.Each(func(entry *commitlog.Entry, offset int) error {
		span, err := w.selectedSpan(entry)
		at := w.direction.Entry(span, entry.FirstSeq, entry.LastSeq)
		if span.Overlaps(w.selection.Span) && !at.Before(from) {
			found = append(found, listedEntry{at.Origin, at.Seq, offset})
		}
		return err
	})
	slices.SortFunc(found, func(a, b listedEntry) int {
		return Position{Origin: a.origin, Seq: a.seq}.Compare(Position{Origin: b.origin, Seq: b.seq})
	})
	w.log.buffer = found
	rest.isCutShort = w.log.listed > mostEntriesListed && len(found) > fewEntries
	if rest.isCutShort {
		found = found[:fewEntries]
	}
	w.log.listed += len(found) - len(rest.listed)
	rest.listed = slices.Clone(found)
	return err
}

// selectedSpan covers an entry's selected rows.
func (w *Walk) selectedSpan(entry *commitlog.Entry) (event.Span, error) {
	if len(w.selection.Resources) == 0 {
		return entry.Span()
	}
	outline, err := w.log.decoder.Outline(entry)
	if err != nil {
		return event.Never, err
	}
	_, span := w.selection.InBlock(&outline.Header)
	return span, nil
}

// readEntry returns an entry's events with only the selected resources, unless it has been folded.
func (w *Walk) readEntry(page commitlog.Page, offset int) (ref Ref, ok bool, err error) {
	entry, err := page.EntryAt(offset)
	if err != nil {
		return ref, false, err
	}
	if w.log.view.streamOf(&entry) == nil {
		return ref, false, nil
	}
	decoded, err := w.log.decoder.Events([]commitlog.Entry{entry})
	if err != nil {
		return ref, false, err
	}
	selected := entry.Readings
	if len(w.selection.Resources) > 0 {
		selected = min(selected, entry.Events*len(w.selection.Resources))
	}
	events, readings := make([]event.Event, len(decoded)), make([]event.Reading, 0, selected)
	for i, e := range decoded {
		first := len(readings)
		for j := range e.Readings {
			if admits(w.selection.Resources, e.Readings[j].Resource) {
				readings = append(readings, e.Readings[j])
			}
		}
		events[i] = *e
		events[i].Readings = slices.Clip(readings[first:])
	}
	header := &block.Header{Events: entry.Events, Readings: entry.Readings, Weight: entry.Weight}
	return Ref{Header: header, Decoded: events}, true, nil
}
