package retention

import (
	"math"

	"github.com/edgehistorian/app-historian/pkg/store"
)

// RemoveFirst tells the quota of a history that arrived among live events. Its origins lie before a time, and it was
// stored up to a sequence. All of it goes before any live event does. Call RemoveFirst before Run.
func (k *Keeper) RemoveFirst(history func() (before int64, through uint64)) { k.history = history }

// cutoffBySize takes the arrivals up to a sequence, or only the history among them while there is some.
func (k *Keeper) cutoffBySize(through uint64) store.Cutoff {
	if k.history != nil {
		before, last := k.history()
		if last > k.Status().TakenThrough {
			return store.Cutoff{Seq: min(through, last), Origin: before - 1}
		}
	}
	return store.Cutoff{Seq: through, Origin: math.MaxInt64}
}

// hasHistory reports whether some of the history is left.
func (k *Keeper) hasHistory() bool { return k.cutoffBySize(0).Origin < math.MaxInt64 }
