package store

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

const (
	holesTable = "holes"
	// mostHoles keeps a wrong clock's origins apart from the rest.
	mostHoles = 16
)

// Holes are spans, in order, that cover the origins of a series' expired readings for which no rollup stands.
type Holes []event.Span

// Overlaps reports whether a reading in the span may have expired.
func (h Holes) Overlaps(span event.Span) bool { return slices.ContainsFunc(h, span.Overlaps) }

// with joins the closest spans once there are too many.
func (h Holes) with(span event.Span) Holes {
	at, _ := slices.BinarySearchFunc(h, span.Start, func(s event.Span, start int64) int { return cmp.Compare(s.End, start) })
	end := at
	for ; end < len(h) && h[end].Overlaps(span); end++ {
		span = span.Union(h[end])
	}
	if h = slices.Replace(h, at, end, span); len(h) <= mostHoles {
		return h
	}
	closest, least := 0, uint64(math.MaxUint64)
	for i := range len(h) - 1 {
		if between := uint64(h[i+1].Start - h[i].End); between < least {
			closest, least = i, between
		}
	}
	return slices.Replace(h, closest, closest+2, h[closest].Union(h[closest+1]))
}

// Holes is for those who must know that an aggregate is whole.
func (v *View) Holes(device, resource string) (Holes, error) {
	return readHoles(v.Get(holesTable, holesKey(device, resource)))
}

func holesKey(device, resource string) string { return strconv.Quote(device) + resource }

func (h Holes) encode() []byte {
	value := record.AppendCount(nil, len(h))
	for _, span := range h {
		value = record.AppendSpan(value, span, 0)
	}
	return value
}

func readHoles(value []byte, err error) (holes Holes, _ error) {
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := record.NewReader(value)
	for range r.Items() {
		holes = append(holes, r.Span(0))
	}
	return holes, r.Err()
}

// seriesHoles is the record of a series' holes.
type seriesHoles struct {
	Holes
	// missing counts the readings that they lack. It is 0 if that is not known.
	missing int64
}

func (t *Tx) holesOf(name seriesName) (h seriesHoles, err error) {
	value, err := t.Get(holesTable, holesKey(name.device, name.resource))
	if h.Holes, err = readHoles(value, err); err != nil || h.Holes == nil {
		return h, err
	}
	r := record.NewReader(value[len(h.encode()):])
	h.missing = int64(r.Uint())
	return h, nil
}

func (t *Tx) putHoles(name seriesName, h seriesHoles) {
	t.Put(holesTable, holesKey(name.device, name.resource), record.AppendCount(h.encode(), h.missing))
}

// newHoles are those that one step of a purge makes.
type newHoles map[seriesName]seriesHoles

func (n newHoles) add(device, resource string, span event.Span, readings int64) {
	name := seriesName{device, resource}
	n[name] = seriesHoles{n[name].with(span), n[name].missing + readings}
}

// needOrigins reports whether a header's spans may cover much that its block does not hold, as after a step of a clock.
func needOrigins(h *block.Header) bool {
	return slices.ContainsFunc(h.Columns, func(c block.Column) bool {
		return uint64(c.Span.End-c.Span.Start) > uint64(24*time.Hour) || c.Span.End > time.Now().UnixNano()
	})
}

func (n newHoles) write(t *Tx) error {
	for name, added := range n {
		holes, err := t.holesOf(name)
		if err != nil {
			return err
		}
		if holes.Holes == nil || holes.missing > 0 {
			holes.missing += added.missing
		}
		for _, span := range added.Holes {
			holes.Holes = holes.with(span)
		}
		t.putHoles(name, holes)
	}
	return nil
}

// fillHoles counts readings, by their origins, that have come back. A series that lacks no more has no holes.
func (t *Tx) fillHoles(restored map[seriesName][]int64) error {
	for name, origins := range restored {
		holes, err := t.holesOf(name)
		if err != nil {
			return err
		}
		if holes.missing == 0 {
			continue
		}
		for _, origin := range origins {
			if holes.Overlaps(event.At(origin)) {
				holes.missing--
			}
		}
		if holes.missing > 0 {
			t.putHoles(name, holes)
		} else {
			t.Remove(holesTable, holesKey(name.device, name.resource))
		}
	}
	return nil
}

// eachHolesKey visits the records of the series that a selection takes for all time, until visit returns false.
func (v *version) eachHolesKey(selection *Selection, visit func(key string) bool) error {
	if selection.Span != event.Always {
		return nil
	}
	prefixes := []string{""}
	if len(selection.Devices) > 0 {
		prefixes = nil
	}
	for _, device := range selection.Devices {
		prefixes = append(prefixes, holesKey(device, ""))
	}
	more := true
	for i := 0; i < len(prefixes) && more; i++ {
		err := v.scan(prefixed(tableKey(holesTable, prefixes[i])...), false, func(stored, _ []byte) error {
			key := string(stored[len(tableKey(holesTable, "")):])
			device, _ := strconv.QuotedPrefix(key) // holesKey made it
			if admits(selection.Resources, key[len(device):]) {
				more = visit(key)
			}
			if !more {
				return errEnough
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasHoles reports false if a delete of the selection surely leaves no holes to forget.
func (v *version) hasHoles(selection *Selection) (found bool) {
	err := v.eachHolesKey(selection, func(string) bool {
		found = true
		return false
	})
	return found || err != nil
}

// reclaimHoles forgets the holes of deleted series until the batch is large, and reports whether it is done.
func (t *Tx) reclaimHoles() (done bool, err error) {
	done = true
	for i := 0; i < len(t.markers) && done && err == nil; i++ {
		if m := &t.markers[i]; m.rollups {
			err = t.eachHolesKey(&m.Selection, func(key string) bool {
				t.Remove(holesTable, key)
				done = len(t.batch.Dump()) < stepBytes
				return done
			})
		}
	}
	return done, err
}
