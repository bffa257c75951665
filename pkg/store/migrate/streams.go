package migrate

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// tailClass was the class of the shelf that held a stream's small blocks.
const tailClass = 0xff

// moveStreams gives each stream's record its new key and form.
func (m *migration) moveStreams() error {
	return m.inSteps(*prefixed(oldStream), func(key, value []byte) (int, error) {
		m.batch.Delete(key)
		m.replaced(key)
		r := record.NewReader(value)
		stream := readOldStream(&r)
		if r.Err() != nil {
			return 0, m.unreadable(key, r.Err())
		}
		m.batch.Put(layout.StreamRecordKey(layout.StreamIn(key)), stream.Encode())
		return 0, nil
	}, func([]byte) {})
}

func readOldStream(r *record.Reader) layout.StreamRecord {
	s := layout.StreamRecord{Device: r.Text(), EventSpan: r.Span(0)}
	s.LastOrigin, s.LastReceived = s.EventSpan.Start+int64(r.Uint()), int64(r.Uint())
	s.LastSeq, s.Events = r.Uint(), int64(r.Uint())

	// Of the tail: blocks, events, readings, weight, bytes, first sequence, and three numbers for gathering.
	var tail [9]uint64
	for i := range tail {
		tail[i] = r.Uint()
	}
	s.FoldedSeq = s.LastSeq
	if blocks, firstSeq := tail[0], tail[5]; blocks > 0 {
		s.FoldedSeq = firstSeq - 1
	}
	s.ReadLists(r)
	s.Shelves = slices.DeleteFunc(s.Shelves, func(shelf layout.Shelf) bool { return shelf.Class == tailClass })
	return s
}
