package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

const (
	// blocksInStep is about how many blocks one step of a sweep should open.
	blocksInStep = 2
	// fewStreams is the most that a device may have and still be read in one step.
	fewStreams = 32
	// A sweep may have to open a block of each stream, so it may take so many bytes of each, for each of its first steps.
	bytesPerStream, firstSteps = 2 << 10, 16
)

// A Sweep reads the events with a sequence in (After, Through] in steps, a few devices at a time.
// It gives up commit order, and so takes many events from each block that it opens.
// No view stays open between steps.
type Sweep struct {
	After, Through uint64
	// SkipsDamage makes it go on past what cannot be read. TakeDamage then tells what that was.
	SkipsDamage bool

	damage      []Damage
	damageTaken int

	limits FollowLimits
	steps  [][]*lot // those that are left
}

// lot is what a step takes whole: a device's streams or, if those are many, one of them.
type lot struct {
	device  string
	streams []streamKey
	bytes   int64
}

// Plan starts a sweep from its Through, of the devices that wanted admits, in up to about that many steps, or more if the
// streams are many. limits.Bytes bounds a step, and limits.Events the whole. It needs a view of all devices.
func (w *Sweep) Plan(v *View, limits FollowLimits, steps int, wanted func(device string) bool) error {
	lots, lotOf := v.lotsAfter(w.Through, wanted)
	s, most := v.newStretch(w.Through, limits.Events), max(limits.Bytes*int64(steps), bytesPerStream*int64(min(steps, firstSteps))*int64(len(lotOf)))
	w.damage, w.damageTaken = w.TakeDamage(), 0
	err := w.eachReadableLarge(v, s, func(key streamKey) bool { _, ok := lotOf[key]; return ok }, func(ref Ref) error {
		s.add(part{lotOf[ref.stream], ref.FirstSeq, ref.LastSeq, int64(ref.Weight + ref.Readings*readingOverhead)}, most)
		return nil
	})
	if err != nil {
		return err
	}
	s.addTails(v, lotOf, most)
	for {
		for _, l := range lots {
			l.bytes = 0
		}
		var largest int64
		for i := range s.parts {
			p := &s.parts[i]
			p.lot.bytes += max(1, s.share(p))
			largest = max(largest, p.lot.bytes)
		}
		if largest <= limits.Bytes && s.bytes <= limits.Bytes*int64(1+len(s.parts)/blocksInStep) || !s.shorten() {
			break
		}
	}
	w.After, w.Through, w.limits, w.steps = w.Through, s.through, limits, nil
	lots = slices.DeleteFunc(lots, func(l *lot) bool { return l.bytes == 0 })
	slices.SortStableFunc(lots, func(a, b *lot) int { return strings.Compare(a.device, b.device) })
	var bytes int64
	for _, l := range lots {
		if bytes += l.bytes; w.steps == nil || bytes > limits.Bytes {
			w.steps, bytes = append(w.steps, nil), l.bytes
		}
		w.steps[len(w.steps)-1] = append(w.steps[len(w.steps)-1], l)
	}
	return nil
}

// addTails takes in the recent blocks without reading them. It takes a stream's entries to be of one size.
func (s *stretch) addTails(v *View, lotOf map[streamKey]*lot, limit int64) {
	var places []logPlace
	for _, stream := range v.Streams {
		to, tail := lotOf[stream.key], &stream.tail
		if to == nil || tail.isEmpty() {
			continue
		}
		ofEntry := (tail.weight + int64(tail.readings)*readingOverhead) / int64(tail.entries)
		for _, b := range stream.recentBlocks() {
			places = b.appendPlaces(places[:0], s.after, b.lastSeq)
			if len(places) > 0 && b.firstSeq <= s.through {
				s.add(part{to, max(b.firstSeq, s.after+1), b.lastSeq, int64(len(places)) * ofEntry}, limit)
			}
		}
	}
}

// lotsAfter shares out the wanted streams that have an event after a sequence.
func (v *View) lotsAfter(after uint64, wanted func(device string) bool) (lots []*lot, lotOf map[streamKey]*lot) {
	lotOf = map[streamKey]*lot{}
	for _, streams := range ByDevice(v.Streams) {
		var l *lot
		for _, stream := range streams {
			if stream.lastSeq <= after || !wanted(stream.Device) {
				continue
			}
			if l == nil || len(streams) > fewStreams {
				l = &lot{device: stream.Device}
				lots = append(lots, l)
			}
			l.streams, lotOf[stream.key] = append(l.streams, stream.key), l
		}
	}
	return lots, lotOf
}

// Done reports whether no step is left.
func (w *Sweep) Done() bool { return len(w.steps) == 0 }

// Next gives the devices that the view of the next step must have.
func (w *Sweep) Next() (devices []string) {
	for _, l := range w.steps[0] {
		devices = append(devices, l.device)
	}
	return slices.Compact(devices)
}

// Step visits the next step's events, block by block in order of arrival.
func (w *Sweep) Step(v *View, visit func(*event.Event)) error {
	streams := map[streamKey]bool{}
	for _, l := range w.steps[0] {
		for _, key := range l.streams {
			streams[key] = true
		}
	}
	var refs []Ref
	swept := &stretch{after: w.After, through: w.Through}
	err := w.eachReadable(v, swept, func(key streamKey) bool { return streams[key] }, func(ref Ref) error {
		refs = append(refs, ref)
		return nil
	})
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.FirstSeq, b.FirstSeq) })
	parts := block.Parts{NoEventIDs: w.limits.NoIDs, NoReadingIDs: w.limits.NoIDs}
	for i := 0; i < len(refs) && err == nil; i++ {
		err = v.eachBetween(refs[i], w.After, w.Through, parts, func(run []event.Event) {
			for i := range run {
				visit(&run[i])
			}
		})
		err = w.skipBlock(refs[i], swept, err)
	}
	w.steps = w.steps[1:]
	return err
}

// Run sweeps to the end of a view of all devices, or until visit fails.
func (w *Sweep) Run(v *View, limits FollowLimits, wanted func(device string) bool, visit func(*event.Event) error) (err error) {
	const steps = 4096
	for err == nil && (!w.Done() || w.Through < v.lastSeq) {
		if w.Done() {
			err = w.Plan(v, limits, steps, wanted)
			continue
		}
		var visitErr error
		err = w.Step(v, func(e *event.Event) {
			if visitErr == nil {
				visitErr = visit(e)
			}
		})
		err = cmp.Or(err, visitErr)
	}
	return err
}
