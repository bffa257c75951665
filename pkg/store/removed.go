package store

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

const (
	// expiredKey, in the store's own table, holds the origins of the events that have expired.
	expiredKey = "expired"
	deleteLog  = "deletes"
	// deleteLogSize holds about 3,000 deletes.
	deleteLogSize = 256 << 10
)

// Removed is what the store remembers of the events that it no longer has, so that a catch-up does not
// bring them back. It is bounded, holds no names, and may cover more than was removed.
type Removed struct {
	expired Holes
	deletes []pastDelete
	// ForgottenBefore is the time before which deletes are no longer on record, or 0.
	ForgottenBefore int64
}

// pastDelete is a Deletion, with hashes for its names.
type pastDelete struct {
	at          int64 // our time
	newest      int64 // the latest origin that its devices had then
	span        event.Span
	wholeEvents bool
	// An empty list means all.
	devices, resources, ids []uint64
}

func hashNames(names ...string) []uint64 {
	var hashes []uint64
	for _, name := range names {
		if name != "" {
			hashes = append(hashes, xxhash.Sum64String(name))
		}
	}
	return hashes
}

func admitsName(hashes []uint64, name string) bool {
	return len(hashes) == 0 || slices.Contains(hashes, xxhash.Sum64String(name))
}

// noteDelete puts a deletion on record.
func (t *Tx) noteDelete(d Deletion) error {
	newest := int64(math.MinInt64)
	for _, stream := range t.store.catalog.of(d.Devices) {
		newest = max(newest, stream.totals.EventSpan.End, stream.totals.ReadingSpan.End)
	}
	value := []byte{0}
	if d.WholeEvents {
		value[0] = 1
	}
	value = record.AppendCount(value, uint64(time.Now().UnixNano()))
	value = record.AppendCount(value, uint64(newest))
	value = record.AppendSpan(value, d.Span, 0)
	for _, hashes := range [][]uint64{hashNames(d.Devices...), hashNames(d.Resources...), hashNames(d.eventID)} {
		value = record.AppendCount(value, len(hashes))
		for _, hash := range hashes {
			value = record.AppendCount(value, hash)
		}
	}
	return t.store.Log(deleteLog, deleteLogSize).AppendIn(t, value)
}

func readPastDelete(value []byte) (pastDelete, error) {
	r := record.NewReader(value)
	d := pastDelete{wholeEvents: r.Byte() == 1, at: int64(r.Uint()), newest: int64(r.Uint()), span: r.Span(0)}
	for _, hashes := range []*[]uint64{&d.devices, &d.resources, &d.ids} {
		for range r.Items() {
			*hashes = append(*hashes, r.Uint())
		}
	}
	return d, r.Err()
}

// noteExpired adds to the origins of the events that have expired.
func (t *Tx) noteExpired(origins Holes) error {
	if len(origins) == 0 {
		return nil
	}
	all, err := readHoles(t.Get(ownTable, expiredKey))
	if err != nil {
		return err
	}
	for _, span := range origins {
		all = all.with(span)
	}
	t.Put(ownTable, expiredKey, all.encode())
	return nil
}

// Removed reads the record of what has been deleted or has expired.
func (s *Store) Removed() (*Removed, error) {
	v, err := s.acquire(nil)
	if err != nil {
		return nil, err
	}
	defer v.release()
	removed := &Removed{}
	removed.expired, err = readHoles(v.Get(ownTable, expiredKey))
	if err != nil {
		return nil, err
	}
	log := s.Log(deleteLog, deleteLogSize)
	state, err := log.state(v)
	if err != nil {
		return nil, err
	}
	var parseErr error
	err = log.scan(v, state.gone, func(_ uint64, value []byte) bool {
		var d pastDelete
		d, parseErr = readPastDelete(value)
		removed.deletes = append(removed.deletes, d)
		return parseErr == nil
	})
	if state.Evicted > 0 && len(removed.deletes) > 0 {
		removed.ForgottenBefore = removed.deletes[0].at
	}
	return removed, errors.Join(err, parseErr)
}

// MayHaveExpired reports whether events from around that origin have expired.
func (r *Removed) MayHaveExpired(origin int64) bool {
	return r.expired.Overlaps(event.At(origin).WithRounding())
}

// Strike takes from an event the readings that a delete took, or would have taken had the event arrived when
// it was sent. sent is that time, by our clock. missedAfter is a time before which it surely did not arrive, or 0.
func (r *Removed) Strike(e *event.Event, sent, missedAfter int64) {
	for i := range r.deletes {
		d := &r.deletes[i]
		if d.at < missedAfter || !admitsName(d.devices, e.Device) || !admitsName(d.ids, e.ID) {
			continue
		}
		if sent > d.at && event.Rounded(e.Origin) > event.Rounded(d.newest) {
			continue
		}
		covers := func(origin int64) bool {
			rounded := event.Rounded(origin)
			return event.Rounded(d.span.Start) <= rounded && rounded <= event.Rounded(d.span.End)
		}
		e.Readings = slices.DeleteFunc(e.Readings, func(reading event.Reading) bool {
			if d.wholeEvents {
				return covers(e.Origin)
			}
			// If the event was here, a rule may have given the reading the name that was deleted.
			return covers(reading.Origin) && (missedAfter == 0 || admitsName(d.resources, reading.Resource))
		})
	}
}
