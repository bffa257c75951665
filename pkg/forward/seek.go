package forward

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// firstAfter returns the first stored event after a sequence, or nil.
func firstAfter(view *store.View, after uint64) (*event.Event, error) {
	for stride := 1; after < view.LastSeq(); stride = min(2*stride, 1<<24) {
		events, through, err := view.Follow(after, store.FollowLimits{Events: stride, Bytes: 256 << 10, NoIDs: true})
		if err != nil {
			return nil, err
		} else if len(events) > 0 {
			return events[0], nil
		}
		after = through
	}
	return nil, nil //nolint:nilnil // there is none
}

// lastReceivedBefore returns the sequence that parts the events received before a time from the rest.
func lastReceivedBefore(view *store.View, received int64) (uint64, error) {
	low, high := uint64(0), view.LastSeq()
	switch received {
	case math.MaxInt64:
		return high, nil
	case math.MinInt64:
		high = 0
	}
	for low < high {
		middle := low + (high-low)/2
		e, err := firstAfter(view, middle)
		if err != nil {
			return 0, err
		}
		if e != nil && e.Received < received {
			low = min(e.Seq, high)
		} else {
			high = middle
		}
	}
	e, err := firstAfter(view, low)
	if e == nil {
		return view.LastSeq(), err
	}
	return e.Seq - 1, nil
}
