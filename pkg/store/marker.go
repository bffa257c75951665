package store

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// marker is a Deletion that has been committed but not yet carried out.
// Reads apply it to the blocks they meet.
type marker struct {
	id uint64
	Selection
	firstSeq, lastSeq uint64
	rollups           bool // it covers rollups too
}

// The flags in a marker's first byte.
const (
	marksWholeEvents = 1 << iota
	marksRollups
)

func (m *marker) key() []byte { return numberedKey(prefixMarker, m.id) }

func (m *marker) encode() []byte {
	dst := []byte{0}
	if m.WholeEvents {
		dst[0] |= marksWholeEvents
	}
	if m.rollups {
		dst[0] |= marksRollups
	}
	dst = record.AppendSpan(record.AppendCount(record.AppendCount(dst, m.firstSeq), m.lastSeq), m.Span, 0)
	for _, names := range [...][]string{m.Devices, m.Resources} {
		dst = record.AppendCount(dst, len(names))
		for _, name := range names {
			dst = record.AppendText(dst, name)
		}
	}
	return dst
}

func readMarker(key []byte, r *record.Reader) marker {
	m := marker{id: numberIn(key, 0)}
	flags := r.Count(marksWholeEvents | marksRollups)
	m.WholeEvents, m.rollups = flags&marksWholeEvents != 0, flags&marksRollups != 0
	m.firstSeq, m.lastSeq, m.Span = r.Uint(), r.Uint(), r.Span(0)
	for _, names := range [...]*[]string{&m.Devices, &m.Resources} {
		for range r.Items() {
			*names = append(*names, r.Text())
		}
	}
	return m
}

func (m *marker) mayTouch(stream *Stream) bool {
	count, span := m.InTotals(&stream.totals)
	return count > 0 && span.Overlaps(m.Span) && admits(m.Devices, stream.Device) && stream.lastSeq >= m.firstSeq
}

// reach judges from a header whether the marker may cover some of a block, and whether it surely covers all.
func (m *marker) reach(h *block.Header) (some, all bool) {
	if h.LastSeq < m.firstSeq || h.FirstSeq > m.lastSeq || !admits(m.Devices, h.Device) {
		return false, false
	}
	count, span := m.InBlock(h)
	whole := m.WholeEvents || count == int64(h.Readings)
	return count > 0, count > 0 && whole && m.Covers(span) && m.firstSeq <= h.FirstSeq && h.LastSeq <= m.lastSeq
}

// strike removes what the marker covers from an event of one of its devices.
func (m *marker) strike(e *event.Event) {
	switch {
	case e.Seq < m.firstSeq || e.Seq > m.lastSeq:
	case !m.WholeEvents:
		e.Readings = slices.DeleteFunc(e.Readings, func(r event.Reading) bool { return m.Has(r.Origin) && admits(m.Resources, r.Resource) })
	case m.Has(e.Origin):
		e.Readings = nil
	}
}

// survivors applies the markers to a block. If they change it, it returns the events that are left.
func (v *version) survivors(ref Ref) (left []*event.Event, changed bool, err error) {
	var markers []*marker
	for i := range v.markers {
		if some, all := v.markers[i].reach(ref.Header); all {
			return nil, true, nil
		} else if some {
			markers = append(markers, &v.markers[i])
		}
	}
	if markers == nil {
		return nil, false, nil
	}
	events, err := v.decode(ref, block.Parts{})
	readings := 0
	for i := range events {
		for _, m := range markers {
			m.strike(&events[i])
		}
		if n := len(events[i].Readings); n > 0 {
			left, readings = append(left, &events[i]), readings+n
		}
	}
	return left, readings != ref.Readings, err
}

// live wraps visit so that it sees stored blocks without their deleted data.
func (v *version) live(visit func(Ref) error) func(Ref) error {
	if len(v.markers) == 0 {
		return visit
	}
	return func(ref Ref) error {
		left, changed, err := v.survivors(ref)
		if err != nil || changed && left == nil {
			return err
		}
		if changed {
			ref.number = 0
			ref.Header, ref.body = new(block.Encoder).Small(left)
		}
		return visit(ref)
	}
}

// isDeleted reports whether a marker surely covers all that a header describes.
func (v *version) isDeleted(h *block.Header) bool {
	for i := range v.markers {
		if _, all := v.markers[i].reach(h); all {
			return true
		}
	}
	return false
}

// isAllDeleted reports whether a marker covers the whole of a stream.
func (v *version) isAllDeleted(stream *Stream) bool {
	return stream.marked && slices.ContainsFunc(v.markers, func(m marker) bool {
		count, span := m.InTotals(&stream.totals)
		isWhole := m.WholeEvents || count == stream.totals.Readings
		return isWhole && m.Covers(span) && m.firstSeq <= 1 && stream.lastSeq <= m.lastSeq && admits(m.Devices, stream.Device)
	})
}

// mayTouchTail reports whether the marker may cover some of the stream's entries in the commit log.
func (m *marker) mayTouchTail(stream *Stream) bool {
	return m.mayTouch(stream) && slices.ContainsFunc(stream.recentBlocks(), func(b recentBlock) bool {
		return m.mayTouchRecent(&b)
	})
}

func (m *marker) mayTouchRecent(b *recentBlock) bool {
	return b.firstSeq <= m.lastSeq && b.lastSeq >= m.firstSeq && b.span.Overlaps(m.Span)
}
