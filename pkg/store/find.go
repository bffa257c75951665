package store

import (
	"context"
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// Find returns the event with that id, or ErrNotFound. If the id was used
// again, it returns the last one committed. It needs a view of all devices.
// There is no key per event: it asks each block's filter, newest segment first.
func (v *View) Find(ctx context.Context, id string) (*event.Event, error) {
	var found *event.Event
	search := v.live(func(ref Ref) error {
		b, err := v.Open(ref)
		if err != nil {
			return err
		}
		ids, err := b.EventIDs(0, b.Events)
		for i := 0; i < len(ids) && err == nil; i++ {
			if ids[i] == id && (found == nil || b.Seqs(i, i+1)[0] > found.Seq) {
				var events []event.Event
				if events, err = b.Decode(i, i+1, block.Parts{}); err == nil {
					found = &events[0]
				}
			}
		}
		return err
	})
	visit := func(ref Ref) error {
		if may, err := ref.MayHold(v.source(ref), id); !may {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return search(ref)
	}
	if err := v.eachRecentWithID(id, visit); err != nil {
		return nil, err
	}
	for i := len(v.segments) - 1; i >= 0; i-- {
		if err := v.eachInSegment(i, 0, math.MaxUint64, visit); err != nil {
			return nil, err
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, ErrNotFound
}
