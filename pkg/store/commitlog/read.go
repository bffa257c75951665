package commitlog

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Page is a page of the log, with its head read.
type Page struct {
	data       []byte
	head       pageHead
	firstEntry int
}

// ReadPage reads a page's head. The page, and its entries, share data's memory.
func ReadPage(data []byte) (Page, error) {
	r := record.NewReader(data)
	r.Require(string(r.Take(len(magic))) == magic)
	r.Take(contentsBytes)
	head := pageHead{lastSeq: r.Uint(), received: r.Int(), origin: r.Int()}
	return Page{data: data, head: head, firstEntry: len(data) - len(r.Rest())}, r.Err()
}

// FindPages returns what look like pages in bytes that failed their checksum. Each runs to the end of those bytes.
func FindPages(data []byte) (pages []Page) {
	for {
		at := bytes.Index(data, []byte(magic))
		if at < 0 {
			return pages
		}
		if page, err := ReadPage(data[at:]); err == nil {
			pages = append(pages, page)
		}
		data = data[at+len(magic):]
	}
}

// LastSeq is the store's last sequence after the commit that wrote the page.
func (p Page) LastSeq() uint64 { return p.head.lastSeq }

// Contents says what the page holds.
func (p Page) Contents() Contents {
	data := p.data[len(magic):]
	start, end := binary.BigEndian.Uint64(data[4:]), binary.BigEndian.Uint64(data[12:])
	events := min(binary.BigEndian.Uint32(data), math.MaxInt32)
	return Contents{Events: int(events), EventSpan: event.Span{Start: int64(start), End: int64(end)}}
}

// Each visits the page's entries in order. An entry is valid during its visit.
func (p Page) Each(visit func(entry *Entry, offset int) error) error {
	var entry Entry
	for offset := p.firstEntry; offset < len(p.data); offset += entry.Size {
		var err error
		entry, err = p.EntryAt(offset)
		if err != nil {
			return err
		}
		if err := visit(&entry, offset); err != nil {
			return err
		}
	}
	return nil
}

// Entry is some events of one stream and one commit, in commit order.
type Entry struct {
	Device            string
	FirstSeq, LastSeq uint64
	Received          int64 // the time of the commit, in Unix nanoseconds
	Events, Readings  int
	Weight            int // the sum of the events' Size
	Size              int // in the page, in bytes
	Lane              uint32

	ownOrigins     bool // some reading's origin is not its event's
	firstOrigin    int64
	template, rows []byte
}

// SharesOrigins reports whether each reading has its event's origin.
func (e *Entry) SharesOrigins() bool { return !e.ownOrigins }

// EntryAt reads the entry that starts at an offset.
func (p Page) EntryAt(offset int) (Entry, error) {
	if offset >= min(len(p.data), fullPage) {
		return Entry{}, record.ErrMalformed
	}
	r := record.NewReader(p.data[offset:])
	e := Entry{Device: record.String(p.shared(&r)), template: p.shared(&r)}
	countAndFlag := r.Count(2*block.MaxReadings + 1)
	e.Events, e.ownOrigins = countAndFlag/2, countAndFlag%2 == 1
	e.FirstSeq = p.head.lastSeq - r.Uint()
	e.LastSeq = e.FirstSeq
	if e.Events > 1 {
		e.LastSeq += r.Uint()
	}
	e.Received = (p.head.received + r.Int()) * int64(time.Millisecond)
	e.firstOrigin = p.head.origin + r.Int()
	e.Weight = r.Count(math.MaxInt32 / 2)
	e.rows = r.Bytes()
	e.Size = len(p.data) - offset - len(r.Rest())

	template := record.NewReader(e.template)
	lane, readings := template.Take(laneBytes), template.Items()
	r.Require(template.Err() == nil && e.Device != "" && e.Events > 0 && readings > 0)
	r.Require(0 < e.FirstSeq && e.FirstSeq <= e.LastSeq && e.LastSeq <= p.head.lastSeq)
	r.Require(int64(e.Events)*int64(readings) <= int64(len(e.rows))) // each reading takes a byte or more
	if r.Err() != nil {
		return Entry{}, r.Err()
	}
	e.Lane, e.Readings = binary.BigEndian.Uint32(lane), e.Events*readings
	return e, nil
}

// shared reads what Writer.appendShared wrote.
func (p Page) shared(r *record.Reader) []byte {
	at := r.Count(len(p.data))
	if at == 0 {
		return r.Bytes()
	}
	earlier := record.NewReader(p.data[at:])
	text := earlier.Bytes()
	r.Require(earlier.Err() == nil)
	return text
}

// Detach gives the entry memory of its own, so that it does not keep its page alive.
// It shares a template with before, an entry that was detached, if it can. device is its device's name.
func (e *Entry) Detach(device string, before *Entry) {
	e.Device = device
	if e.Size < fullPage/2 {
		e.rows = bytes.Clone(e.rows)
	}
	if before != nil && bytes.Equal(before.template, e.template) {
		e.template = before.template
	} else {
		e.template = bytes.Clone(e.template)
	}
}
