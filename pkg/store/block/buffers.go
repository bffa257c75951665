package block

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Buffers spare a reader of many events most of its garbage. The zero value is ready.
type Buffers struct {
	events   slab[event.Event]
	readings slab[event.Reading]
	work     workspace
}

// Reset ends the life of the events that were decoded into b, unless b is nil.
func (b *Buffers) Reset() {
	if b == nil {
		return
	}
	b.events.reset()
	b.readings.reset()
	// What is left of these would keep blocks and messages alive.
	w := &b.work
	clear(w.texts[:cap(w.texts)])
	clear(w.values.verbatim[:cap(w.values.verbatim)])
	clear(w.pointers[:cap(w.pointers)])
	clear(w.ids[:cap(w.ids)])
}

// largestSlab is in items. What is asked for beyond it is left to the collector.
const largestSlab = 12 << 10

// slab hands out zeroed items. It grows to what was asked of it before its last reset.
type slab[T any] struct {
	items       []T
	asked, size int
}

func (s *slab[T]) take(n int) []T {
	if s.asked == 0 && cap(s.items) < s.size {
		s.items = make([]T, 0, s.size)
	}
	s.asked += n
	start := len(s.items)
	if start+n > cap(s.items) {
		return make([]T, n)
	}
	s.items = s.items[:start+n]
	return s.items[start : start+n : start+n]
}

func (s *slab[T]) reset() {
	clear(s.items)
	if s.asked > s.size {
		s.size = min(s.asked+s.asked/8, largestSlab)
	}
	s.items, s.asked = s.items[:0], 0
}

// workspace holds what one Decode needs only while it runs, and the text that it writes.
type workspace struct {
	values   valueRows
	ints     []int64
	texts    []string
	byColumn [][]*event.Reading
	pointers []*event.Reading
	ids      []*string
	text     []byte // only ever appended to, as readings point into it
}

// longestNumber is room for the text of all but the oddest numbers.
const longestNumber = 32

// reserve makes room for n more bytes of text, without moving what has been written.
func (w *workspace) reserve(n int) {
	if cap(w.text)-len(w.text) < n {
		w.text = make([]byte, 0, max(n, min(2*cap(w.text), 8<<10)))
	}
}

// write returns the text of a row that is not verbatim.
func (w *workspace) write(v *values, style, mantissa int64) string {
	w.reserve(longestNumber)
	start := len(w.text)
	w.text = v.appendText(w.text, style, mantissa)
	return record.String(w.text[start:])
}

// room returns n bytes of text to fill in.
func (w *workspace) room(n int) []byte {
	w.reserve(n)
	w.text = w.text[:len(w.text)+n]
	return w.text[len(w.text)-n:]
}
