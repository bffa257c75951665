package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// blocksInStep is about how many blocks one step of a sweep should open.
const blocksInStep = 2

// A Sweep reads the events with a sequence in (After, Through] in steps, a few devices at a time.
// Unlike Follow it gives up commit order, and so takes many events from each block that it opens,
// and makes little garbage. No view stays open between steps.
type Sweep struct {
	After, Through uint64

	limits  FollowLimits
	steps   [][]string // the devices of each that is left
	buffers block.Buffers
}

// Plan starts a sweep from its Through, of the devices that wanted admits, in up to about
// that many steps. limits.Bytes bounds a step, and limits.Events the whole. It needs a view of all devices.
func (w *Sweep) Plan(v *View, limits FollowLimits, steps int, wanted func(device string) bool) error {
	s := v.newStretch(w.Through, limits.Events)
	err := v.eachInStretch(s, nil, func(ref Ref) {
		if wanted(ref.Device) {
			s.add(ref, Ref{}, limits.Bytes*int64(steps))
		}
	})
	if err != nil {
		return err
	}
	shares := map[string]int64{}
	for {
		clear(shares)
		var largest int64
		for i := range s.parts {
			p := &s.parts[i]
			shares[p.device] += s.share(p)
			largest = max(largest, shares[p.device])
		}
		if largest <= limits.Bytes && s.bytes <= limits.Bytes*int64(1+len(s.parts)/blocksInStep) || !s.shorten() {
			break
		}
	}
	w.After, w.Through, w.limits, w.steps = w.Through, s.through, limits, nil
	var bytes int64
	for _, device := range slices.Sorted(maps.Keys(shares)) {
		if bytes += shares[device]; w.steps == nil || bytes > limits.Bytes {
			w.steps, bytes = append(w.steps, nil), shares[device]
		}
		w.steps[len(w.steps)-1] = append(w.steps[len(w.steps)-1], device)
	}
	return nil
}

// Next gives the devices whose view the next step needs, or nil once the sweep is done.
func (w *Sweep) Next() []string {
	if len(w.steps) == 0 {
		return nil
	}
	return w.steps[0]
}

// Step visits the events of the Next devices, block by block in order of arrival.
// An event is valid during its visit, and its strings for good.
func (w *Sweep) Step(v *View, visit func(*event.Event)) error {
	streams := make(map[streamKey]bool, len(v.Streams))
	for _, stream := range v.Streams {
		streams[stream.key] = true
	}
	var refs []Ref
	err := v.eachInStretch(&stretch{after: w.After, through: w.Through}, streams, func(ref Ref) { refs = append(refs, ref) })
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.FirstSeq, b.FirstSeq) })
	for i := 0; i < len(refs) && err == nil; i++ {
		err = v.eachBetween(refs[i], w.After, w.Through, w.limits.parts(&w.buffers), func(run []event.Event) {
			for i := range run {
				visit(&run[i])
			}
		})
	}
	w.steps = w.steps[1:]
	return err
}
