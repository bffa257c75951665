package store

import (
	"cmp"
	"context"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
)

// This file reads the commit log page by page. Events arrive nearly in order of time, so the
// rows of all devices at one time lie on a few pages, where each stream's lie on one for each commit.

const (
	// manyTails is the number of selected streams with a tail from which the log is read by pages.
	manyTails = 16
	// pagesPerTail is about how many pages are read for a recent block of one stream.
	pagesPerTail = 16
)

// pageSummary describes the entries of a page that were in a tail when it was written, or read at the start.
type pageSummary struct {
	span             event.Span // of the events and their readings, if there are any
	events, readings int32
	size             int32 // on the disk
}

func (p *pageSummary) add(outline *commitlog.Outline) {
	if p.events == 0 {
		p.span = event.Never
	}
	p.span = p.span.Union(outline.Span())
	p.events, p.readings = p.events+int32(outline.Events), p.readings+int32(outline.Readings)
}

func (p *pageSummary) overlaps(span event.Span) bool { return p.events > 0 && p.span.Overlaps(span) }

// isWorthPaging reports whether reading that many pages beats reading the tails of that many streams, one by one.
func (v *View) isWorthPaging(pages, tails int) bool {
	const leastShare = 32 // of the streams, or most of each page would be read for nothing
	return len(v.markers) == 0 && tails >= manyTails && tails >= len(v.Streams)/leastShare &&
		pages <= tails*pagesPerTail
}

// streamOf returns the stream in whose tail an entry is, or nil if it has been folded.
func (v *View) streamOf(entry *commitlog.Entry) *Stream {
	stream := findStream(v.Streams, streamID{entry.Device, entry.Lane})
	if stream == nil || !stream.tail.startsBy(entry.FirstSeq) {
		return nil
	}
	return stream
}

// A tailCounter counts the selected rows of pages, in the tails of the streams that the selection's span cuts.
type tailCounter struct {
	view      *View
	selection *Selection
	add       func(rows int64, span event.Span)
	decoder   commitlog.Decoder
}

func (c *tailCounter) countPage(number uint64) error {
	page, err := c.view.logPage(number)
	if err != nil {
		return err
	}
	if err := page.Each(c.countEntry); err != nil {
		return c.view.db.Noted(damaged(layout.LogKey(number), err))
	}
	return nil
}

func (c *tailCounter) countEntry(entry *commitlog.Entry, _ int) error {
	outline, err := c.decoder.Outline(entry)
	if err != nil {
		return err
	}
	rows, span := c.selection.InBlock(&outline.Header)
	if rows == 0 {
		return nil
	}
	stream := c.view.streamOf(entry)
	if stream == nil {
		return nil
	}
	_, whole := c.selection.InTotals(&stream.totals)
	switch {
	case c.selection.Covers(whole): // its totals count it
	case c.selection.Covers(span):
		c.add(rows, span)
	case c.selection.WholeEvents || entry.SharesOrigins():
		c.add(rows/int64(entry.Events)*countWithin(outline.Origins, c.selection.Span), span)
	default:
		return c.countReadings(entry)
	}
	return nil
}

func (c *tailCounter) countReadings(entry *commitlog.Entry) error {
	events, err := c.decoder.Events([]commitlog.Entry{*entry})
	for _, e := range events {
		for i := range e.Readings {
			if r := &e.Readings[i]; c.selection.Has(r.Origin) && admits(c.selection.Resources, r.Resource) {
				c.add(1, event.At(r.Origin))
			}
		}
	}
	return err
}

// CountInTails gives add the selected rows in the tails of all streams that the selection's span cuts, with
// a span that covers them. It declines where it would be slower than Each. If it does not, EachLarge has the rest.
func (v *View) CountInTails(ctx context.Context, selection *Selection, add func(int64, event.Span)) (ok bool, err error) {
	if !v.isWhole || selection.Span == event.Always {
		return false, nil
	}
	tails, bySummary := v.cutTails(selection)
	var toRead []uint64
	var summed int64
	within := event.Never
	for i := range v.pages {
		switch page := &v.pages[i]; {
		case !page.overlaps(selection.Span):
		case !bySummary || !selection.Covers(page.span):
			toRead = append(toRead, v.logStart+uint64(i))
		case selection.WholeEvents:
			summed, within = summed+int64(page.events), within.Union(page.span)
		default:
			summed, within = summed+int64(page.readings), within.Union(page.span)
		}
	}
	if !v.isWorthPaging(len(toRead), tails) {
		return false, nil
	}
	add(summed, within)
	counter := tailCounter{view: v, selection: selection, add: add}
	for _, number := range toRead {
		if err := cmp.Or(ctx.Err(), counter.countPage(number)); err != nil {
			return false, err
		}
	}
	return true, nil
}

// cutTails counts the streams with a tail that the selection's span cuts. bySummary says
// that all which the pages' summaries count in the span is selected, and in those tails.
func (v *View) cutTails(selection *Selection) (tails int, bySummary bool) {
	folded := 0
	for i := range v.pages {
		folded += int(v.pages[i].events)
	}
	bySummary = len(selection.Resources) == 0
	for _, stream := range v.Streams {
		if stream.tail.isEmpty() {
			continue
		}
		folded -= stream.tail.events
		switch rows, span := selection.InTotals(&stream.totals); {
		case rows == 0 || !span.Overlaps(selection.Span):
		case selection.Covers(span):
			bySummary = false
		default:
			tails++
		}
	}
	return tails, bySummary && folded == 0
}

func countWithin(origins []int64, span event.Span) (count int64) {
	for _, origin := range origins {
		if span.Has(origin) {
			count++
		}
	}
	return count
}

// EachLarge is Each without the stream's tail.
func (v *View) EachLarge(stream *Stream, span event.Span, visit func(Ref) error) error {
	if len(stream.shelves) == 0 {
		return nil
	}
	return v.eachLarge(stream, span, v.live(visit))
}
