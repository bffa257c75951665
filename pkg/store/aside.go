package store

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// A stream that the merger cannot read is set aside, so that the others go on. It still takes commits,
// which stay in the commit log. That is not trimmed meanwhile, the open segment stays open, and a delete of its data stays a marker.

// retryAsideAfter is when the merger tries again the streams that it has set aside.
const retryAsideAfter = 10 * time.Minute

// allRollups stands in place of a stream when a delete meets unreadable rollups. No device has an empty name.
var allRollups = streamID{}

// IsUnreadable reports whether err comes from some records that cannot be read, while the rest of the store works.
func IsUnreadable(err error) bool {
	return (IsDamage(err) || errors.Is(err, syscall.EIO)) && !errors.Is(err, ErrUnavailable)
}

// streamError is a failure of the work on one stream.
type streamError struct {
	id    streamID
	cause error
}

func (e streamError) Error() string {
	if e.id == allRollups {
		return fmt.Sprintf("some rollups cannot be read: %v", e.cause)
	}
	return fmt.Sprintf("some data of device %q cannot be read: %v", e.id.device, e.cause)
}

func (e streamError) Unwrap() error { return e.cause }

// blame puts an error, which may be nil, down to a stream.
func blame(id streamID, err error) error {
	if err == nil {
		return nil
	}
	if IsDamage(err) && !errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return streamError{id, err}
}

// asideList holds the streams that are set aside, and why. It is replaced, and never changed.
type asideList []streamError

func (l asideList) find(id streamID) error {
	at := slices.IndexFunc(l, func(e streamError) bool { return e.id == id })
	if at < 0 {
		return nil
	}
	return l[at]
}

func (b *backlog) isAside(id streamID) bool { return b.aside.find(id) != nil }

// updateOthers is Update for work on many streams. If one is to blame for a failure, it sets
// that one aside and starts the change afresh.
func (s *Store) updateOthers(change func(*Tx) error) error {
	for {
		again := false
		err := s.Update(func(t *Tx) error {
			err := change(t)
			if failure, ok := errors.AsType[streamError](err); ok && !s.backlog.isAside(failure.id) {
				s.setAside(failure)
				again = true
			}
			return err
		})
		if !again {
			return err
		}
	}
}

// setAside needs the writer lock.
func (s *Store) setAside(failure streamError) {
	b := &s.backlog
	if len(b.aside) == 0 {
		b.asideSince = time.Now()
		s.log.Errorf("Merging goes on without a stream, because %v", advise(failure, s.settings.Dir))
	}
	b.aside = append(slices.Clip(b.aside), failure)
	delete(b.full, failure.id)
}

// retryAside gives the merger back the streams that it has set aside. It needs the writer lock.
func (s *Store) retryAside() {
	aside := s.backlog.aside
	s.backlog.aside = nil
	if len(aside) > 0 {
		s.backlog.stopClosing() // a closing may have passed over them
	}
	for _, failure := range aside {
		if stream := s.catalog.get(failure.id); stream != nil {
			s.backlog.note(stream)
		}
	}
}

// asideTailBytes is the part of the tails that cannot be folded. It needs the writer lock.
func (s *Store) asideTailBytes() (bytes int64) {
	for _, failure := range s.backlog.aside {
		if stream := s.catalog.get(failure.id); stream != nil {
			bytes += stream.tail.bytes
		}
	}
	return bytes
}

// mustStay reports whether a marker still hides data that is set aside.
func (t *Tx) mustStay(m *marker) bool {
	return slices.ContainsFunc(t.store.backlog.aside, func(failure streamError) bool {
		if failure.id == allRollups {
			return m.rollups
		}
		stream := t.stream(failure.id)
		return stream != nil && stream.marked && m.mayTouch(stream)
	})
}

// isDeleting reports whether the markers have work left that can be done.
func (t *Tx) isDeleting() bool {
	b := &t.store.backlog
	for i := range t.markers {
		m := &t.markers[i]
		if !t.mustStay(m) || m.rollups && !b.isAside(allRollups) {
			return true
		}
	}
	for id := range b.marked {
		if len(t.markers) > 0 && !b.isAside(id) {
			return true
		}
	}
	return false
}
