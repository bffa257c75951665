package forward

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/store"
)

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
		e, err := view.FirstAfter(middle)
		if err != nil {
			return 0, err
		}
		if e != nil && e.Received < received {
			low = min(e.Seq, high)
		} else {
			high = middle
		}
	}
	e, err := view.FirstAfter(low)
	if e == nil {
		return view.LastSeq(), err
	}
	return e.Seq - 1, nil
}
