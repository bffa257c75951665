package ingest

import "sync"

// sheetSize is many times bus.MaxLent, so that little of a sheet goes unused.
const sheetSize = 256 << 10

// A sheet holds copies of lent payloads, and is used again once all are settled.
type sheet struct {
	data  []byte
	users int
}

var spareSheets = sync.Pool{New: func() any { return &sheet{data: make([]byte, 0, sheetSize)} }}

// A spool keeps the payloads that the bus only lends. Queue.lock guards it.
type spool struct{ open *sheet }

// keep gives an entry a copy of its payload, which lasts until release.
func (s *spool) keep(e *entry) {
	if s.open == nil || len(s.open.data)+len(e.Payload) > sheetSize {
		s.open = spareSheets.Get().(*sheet)
	}
	start := len(s.open.data)
	s.open.data = append(s.open.data, e.Payload...)
	s.open.users++
	e.sheet, e.Payload = s.open, s.open.data[start:len(s.open.data):len(s.open.data)]
}

// release also takes from the entry what is on loan, so that no holder of it sees a later message.
func (s *spool) release(e *entry) {
	used := e.sheet
	if used == nil {
		return
	}
	if e.sheet, e.Payload = nil, nil; e.Event != nil {
		e.Event.Readings = nil
	}
	if used.users--; used.users > 0 {
		return
	}
	if used.data = used.data[:0]; used != s.open {
		spareSheets.Put(used)
	}
}
