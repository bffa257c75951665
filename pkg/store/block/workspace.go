package block

import (
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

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

// forget lets go of all that was decoded, and keeps the room.
func (w *workspace) forget() {
	clear(w.texts)
	clear(w.values.verbatim[:cap(w.values.verbatim)])
	clear(w.pointers)
	clear(w.ids)
	w.text = nil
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
