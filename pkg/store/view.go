package store

import "github.com/edgehistorian/app-historian/pkg/event"

// View is the store at one moment. Commits, merges and deletes change nothing
// in it, and the space they would free stays taken until it is closed.
type View struct {
	*version
	// Streams are those of the devices asked for, in order of device.
	Streams []*Stream
	isWhole bool // Streams are all that the store has
}

// View returns a view of some devices, or of all if none is named. Close it.
func (s *Store) View(devices []string) (*View, error) {
	view := &View{isWhole: len(devices) == 0}
	var err error
	view.version, err = s.acquire(func(c *catalog) { view.Streams = c.of(devices) })
	return view, err
}

// ByDevice cuts a view's streams into those of each device.
func ByDevice(streams []*Stream) [][]*Stream {
	devices := make([][]*Stream, 0, len(streams))
	for len(streams) > 0 {
		n := 1
		for n < len(streams) && streams[n].Device == streams[0].Device {
			n++
		}
		devices, streams = append(devices, streams[:n]), streams[n:]
	}
	return devices
}

// HasTail reports whether some of the stream's events are in no large block.
func (s *Stream) HasTail() bool { return !s.tail.isEmpty() }

// Width is the number of the stream's series.
func (s *Stream) Width() int { return len(s.totals.Series) }

// ResourcesFrom lists up to that many of the stream's resources, in order, from one that it has on.
func (s *Stream) ResourcesFrom(first string, most int) []string {
	at, _ := s.totals.Find(first)
	series := s.totals.Series[at:min(at+most, len(s.totals.Series))]
	resources := make([]string, len(series))
	for i := range series {
		resources[i] = series[i].Resource
	}
	return resources
}

// IsOf reports whether the block is one of a stream's.
func (r Ref) IsOf(stream *Stream) bool { return r.stream == stream.key }

// acquire returns the current version, to be released. read, if set, sees the catalog that goes with it.
func (s *Store) acquire(read func(*catalog)) (*version, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for s.reopened != nil {
		reopened := s.reopened
		s.mu.RUnlock()
		<-reopened
		s.mu.RLock()
	}
	if s.current == nil {
		return nil, s.failure
	}
	if read != nil {
		read(&s.catalog)
	}
	s.current.users.Add(1)
	return s.current, nil
}

// Close ends the view. Events already read from it stay valid.
func (v *View) Close() { v.release() }

// LastSeq is the sequence of the last event committed.
func (v *version) LastSeq() uint64 { return v.lastSeq }

// LastSeq is the sequence of the last event committed, or 0 while the store is not open.
func (s *Store) LastSeq() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.current == nil {
		return 0
	}
	return s.current.lastSeq
}

// CountAll answers a selection of everything from the catalog's sums. It declines any other, and while a deletion is under way.
func (s *Store) CountAll(selection Selection) (count int64, ok bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.countAll(selection)
}

func (s *Store) countAll(selection Selection) (count int64, ok bool) {
	if s.current == nil || len(s.current.markers)+len(selection.Devices)+len(selection.Resources) > 0 || selection.Span != event.Always {
		return 0, false
	} else if selection.WholeEvents {
		return s.catalog.events, true
	}
	return s.catalog.readings, true
}

// Each visits a stream's blocks that may overlap span, in no order.
// visit must not wait for anything slow.
func (v *version) Each(stream *Stream, span event.Span, visit func(Ref) error) error {
	if v.isAllDeleted(stream) {
		return nil
	}
	return v.eachStored(stream, span, v.live(visit))
}

// Totals sums up a stream, which callers must not change. It reads nothing
// unless a deletion is under way.
func (v *version) Totals(stream *Stream) (*Totals, error) {
	if !stream.marked {
		return &stream.totals, nil
	}
	totals := &stream.emptied().totals
	return totals, v.Each(stream, event.Always, func(ref Ref) error {
		totals.add(ref.Header)
		return nil
	})
}
