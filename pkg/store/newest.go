package store

// ends holds where each stream ends, side by side in memory, so that the
// newest of 100,000 streams are found without a look at any of the others.
type ends struct {
	slots []streamEnd
	free  []int
}

type streamEnd struct {
	stream           *Stream // nil in a free slot
	events, readings int64
}

func (e *ends) add(stream *Stream) {
	if len(e.free) == 0 {
		e.free, e.slots = append(e.free, len(e.slots)), append(e.slots, streamEnd{})
	}
	stream.slot, e.free = e.free[len(e.free)-1], e.free[:len(e.free)-1]
	e.slots[stream.slot] = streamEnd{stream, stream.totals.EventSpan.End, stream.totals.ReadingSpan.End}
}

func (e *ends) remove(stream *Stream) {
	e.slots[stream.slot], e.free = streamEnd{}, append(e.free, stream.slot)
}

// newest returns the n streams that end last, and those that tie with them. Each has a row at its end, so they hold the newest n rows.
func (e *ends) newest(n int, wholeEvents bool) (streams []*Stream) {
	endOf := func(slot *streamEnd) int64 {
		if wholeEvents {
			return slot.events
		}
		return slot.readings
	}
	var latest Frontier[struct{}]
	// Streams tend to report in the order in which they came, so few of those further up displace these.
	for i := len(e.slots) - 1; i >= 0; i-- {
		switch slot := &e.slots[i]; {
		case slot.stream == nil:
		case len(latest.items) < n:
			latest.Add(Position{Origin: endOf(slot)}, struct{}{})
		case endOf(slot) > latest.items[0].at.Origin:
			latest.Move(Position{Origin: endOf(slot)})
		}
	}
	least, _, _ := latest.Peek()
	for i := range e.slots {
		if slot := &e.slots[i]; slot.stream != nil && endOf(slot) >= least.Origin {
			streams = append(streams, slot.stream)
		}
	}
	return streams
}

// ViewOfNewest is View for a reader of only that many of a selection's newest rows, 1 or more.
// total is CountAll's answer for the view, or 0 where it has none. Where it has one and streams
// are many, the view has just the streams that may hold those rows, in no order.
func (s *Store) ViewOfNewest(selection Selection, rows int64) (view *View, total int64, err error) {
	view = &View{}
	view.version, err = s.acquire(func(c *catalog) {
		if total, _ = s.countAll(selection); total > 0 && rows < int64(c.streams)/32 {
			view.Streams = c.ends.newest(int(rows), selection.WholeEvents)
		} else {
			view.Streams, view.isWhole = c.of(selection.Devices), len(selection.Devices) == 0
		}
	})
	return view, total, err
}
