// Package commitlog is the codec of the commit log, where events wait until they are folded into blocks.
//
// The log is a run of pages, each of which can be read by itself. A page holds entries. An entry is some
// events of one stream and one commit that differ only in their ids, origins and values. The rest of
// them is their template, which a page spells out once. docs/storage-format.md gives the bytes.
package commitlog

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

const (
	// magic starts a page, so that a repair can find one among damaged bytes.
	magic = "\xc1log"
	// fullPage is the size at which a page ends. It fills one of LevelDB's blocks, which is what a read fetches.
	fullPage = layout.PageSize + 64
	// OffsetBits is enough for the offset of any entry in its page.
	OffsetBits = 14
	// largestKeptBuffer stops a buffer that grew for an image from staying that size.
	largestKeptBuffer = 256 << 10
)

// Writer fills one page at a time. The zero value is ready. It is not safe for concurrent use.
type Writer struct {
	// DropReadingIDs leaves the readings' ids out.
	DropReadingIDs bool

	page           []byte
	head           pageHead
	contents       Contents
	spelled        map[string]int // where the page has each device name and template
	template, rows []byte
}

// pageHead is what a page's entries count from.
type pageHead struct {
	lastSeq          uint64
	received, origin int64 // in milliseconds, and in nanoseconds
}

func (h pageHead) append(dst []byte) []byte {
	dst = append(append(dst, magic...), make([]byte, contentsBytes)...) // which Take fills in
	dst = record.AppendCount(dst, h.lastSeq)
	return binary.AppendVarint(binary.AppendVarint(dst, h.received), h.origin)
}

// Contents sums up a page, so that a repair can say what was in one whose entries are unreadable.
type Contents struct {
	Events    int
	EventSpan event.Span
}

const contentsBytes = 4 + 8 + 8

func (c Contents) put(dst []byte) {
	binary.BigEndian.PutUint32(dst, uint32(c.Events))
	binary.BigEndian.PutUint64(dst[4:], uint64(c.EventSpan.Start))
	binary.BigEndian.PutUint64(dst[12:], uint64(c.EventSpan.End))
}

// EmptyPage stands in for a page that was lost.
func EmptyPage() []byte { return pageHead{}.append(nil) }

// Add writes one entry, of as many of the leading events as can share it. The events are of one stream,
// in commit order. lastSeq is the store's last sequence after this commit. The page must not be full.
// The entry is valid until the next call.
func (w *Writer) Add(lane uint32, events []*event.Event, lastSeq uint64) (entry Entry, offset int, err error) {
	first, count := events[0], 1
	for count < len(events) && canShareEntry(first, events[count]) {
		count++
	}
	events = events[:count]
	received := first.Received / int64(time.Millisecond)
	if len(w.page) == 0 {
		w.head = pageHead{lastSeq, received, first.Origin}
		w.page, w.contents = w.head.append(w.page), Contents{EventSpan: event.Never}
	}
	w.contents.Events += count
	for _, e := range events {
		w.contents.EventSpan = w.contents.EventSpan.Union(event.At(e.Origin))
	}
	offset = len(w.page)
	w.template = appendTemplate(w.template[:0], lane, first)
	w.appendShared(first.Device)
	w.appendShared(record.String(w.template))

	ownOrigins := slices.ContainsFunc(events, hasOwnOrigins)
	w.rows = w.appendValues(appendTimes(w.rows[:0], events, ownOrigins), events)
	countAndFlag := 2 * count
	if ownOrigins {
		countAndFlag++
	}
	w.page = record.AppendCount(w.page, countAndFlag)
	w.page = record.AppendCount(w.page, w.head.lastSeq-first.Seq)
	if count > 1 {
		w.page = record.AppendCount(w.page, events[count-1].Seq-first.Seq)
	}
	w.page = binary.AppendVarint(w.page, received-w.head.received)
	w.page = binary.AppendVarint(w.page, first.Origin-w.head.origin)
	w.page = record.AppendCount(w.page, weightOf(events))
	w.page = record.AppendText(w.page, w.rows)
	entry, err = Page{data: w.page, head: w.head}.EntryAt(offset)
	return entry, offset, err
}

// IsFull reports whether the page must be taken before the next Add.
func (w *Writer) IsFull() bool { return len(w.page) >= fullPage }

// Take ends the page, and returns it. That is empty if nothing was added, and valid until the next Add.
func (w *Writer) Take() []byte {
	page := w.page
	if len(page) > 0 {
		w.contents.put(page[len(magic):])
	}
	w.page = page[:0]
	clear(w.spelled)
	if cap(page) > largestKeptBuffer {
		w.page, w.template, w.rows = nil, nil, nil
	}
	return page
}

// appendShared writes a text, or where the page has it already.
func (w *Writer) appendShared(text string) {
	at, known := w.spelled[text]
	w.page = record.AppendCount(w.page, at)
	if known {
		return
	}
	if w.spelled == nil {
		w.spelled = map[string]int{}
	}
	at = len(w.page)
	w.page = record.AppendText(w.page, text)
	// The page's own copy stays as it is until Take, and text may not.
	w.spelled[record.String(w.page[len(w.page)-len(text):])] = at
}

func hasOwnOrigins(e *event.Event) bool {
	for i := range e.Readings {
		if e.Readings[i].Origin != e.Origin {
			return true
		}
	}
	return false
}

func weightOf(events []*event.Event) (weight int) {
	for _, e := range events {
		weight += e.Size()
	}
	return weight
}

// appendTimes writes the part of the rows that a start needs.
func appendTimes(dst []byte, events []*event.Event, ownOrigins bool) []byte {
	for i, e := range events {
		if i > 0 {
			dst = record.AppendCount(dst, e.Seq-events[i-1].Seq)
			dst = binary.AppendVarint(dst, e.Origin-events[i-1].Origin)
		}
		for j := 0; ownOrigins && j < len(e.Readings); j++ {
			dst = binary.AppendVarint(dst, e.Readings[j].Origin-e.Origin)
		}
	}
	return dst
}

func (w *Writer) appendValues(dst []byte, events []*event.Event) []byte {
	for _, e := range events {
		dst = block.AppendID(dst, e.ID)
		for i := range e.Readings {
			reading := &e.Readings[i]
			id := reading.ID
			if w.DropReadingIDs {
				id = ""
			}
			dst = block.AppendValue(dst, id, reading.Kind, reading.Value)
		}
	}
	return dst
}
