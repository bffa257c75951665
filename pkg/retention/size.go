package retention

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/record"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// A purge starts a little under the quota, as freeing space first takes some: at least a few commits' worth.
func (s *Settings) trigger() int64 { return s.MaxSize - max(s.MaxSize/50, min(s.MaxSize/12, 960<<10)) }

// Under a smaller quota a purge takes less at a time, since short blocks use the room less well.
const tinyQuota, smallQuota = 64 << 20, 256 << 20

// target is where a purge stops.
func (s *Settings) target() int64 {
	switch {
	case s.MaxSize < tinyQuota:
		return s.trigger() - s.MaxSize/100
	case s.MaxSize < smallQuota:
		return s.trigger() - s.MaxSize/100*2
	}
	return s.trigger() - s.MaxSize/100*3
}

// slack is how far past the target a purge may go to reach the end of a segment.
func (s *Settings) slack() int64 {
	if s.MaxSize < smallQuota {
		return s.MaxSize / 200
	}
	return s.MaxSize / 32
}

// quarter is the most that rollups keep once the folder is full, and the least that is left to readings.
func (s *Settings) quarter() int64 { return s.MaxSize / 4 }

// largestRound bounds what one step takes when the quota has been lowered.
const largestRound = 256 << 20

// isOverfull overlooks the files that a compaction holds twice, as they go by themselves.
func (k *Keeper) isOverfull() bool {
	if k.store.FolderSize() <= k.applied.trigger() {
		return false
	}
	f, err := k.store.Footprint()
	return err != nil || f.Folder > k.applied.trigger()
}

// purgeBySize frees what LevelDB holds needlessly, and only then removes the earliest arrivals.
func (k *Keeper) purgeBySize(ctx context.Context) error {
	f, exact, err := k.free()
	if err != nil {
		return err
	}
	if f.Rollups > k.applied.quarter() {
		if err := k.shrinkRollups(ctx); err != nil {
			return err
		}
		if f, exact, err = k.free(); err != nil {
			return err
		}
	}
	events := int64(float64(f.Blocks) * k.inflation)
	excess := min(events+f.Rollups+k.other-k.applied.target(), events-k.applied.quarter(), largestRound)
	excess = int64(float64(excess) / k.inflation)
	if excess > 0 {
		before := k.Status().BySize.Bytes
		k.leftBehind = nil
		if err := k.removeEarliest(ctx, k.stuck+excess); err != nil {
			return err
		}
		// Unreadable blocks, and live events among a history, stay the earliest. The next purge must reach past them.
		k.stuck = max(0, k.stuck+excess-(k.Status().BySize.Bytes-before))
		if k.leftBehind == nil && !k.hasHistory() {
			k.stuck = 0
		}
		if err := k.store.FreeRemoved(); err != nil {
			return err
		}
	}
	if !exact {
		k.tick()
		k.nextBySize = k.clock.uptime + retryAfter/5
	} else if excess <= 0 && f.Folder > k.applied.trigger() {
		return fmt.Errorf("the data folder is too full for MaxSize: %s of it is not readings or rollups; raise MaxSize, clear the dead letters, or move other files out",
			humanize.IBytes(uint64(k.other)))
	}
	return nil
}

// free reports whether the folder is now as small as it can be. While a backup or a long query
// holds space, the overheads stay as they were last measured, so that no reading goes on that account.
func (k *Keeper) free() (f store.Footprint, exact bool, err error) {
	f, exact, err = k.store.Free()
	if err == nil && exact {
		k.other, k.inflation = f.Other, max(float64(f.Folder-f.Other-f.Rollups-f.Garbage)/float64(max(f.Blocks, 1)), 1)
	}
	return f, exact, err
}

func (k *Keeper) removeEarliest(ctx context.Context, bytes int64) error {
	view, err := k.store.View(nil)
	if err != nil {
		return err
	}
	through, err := view.Earliest(bytes, k.applied.slack())
	view.Close()
	if err != nil {
		return err
	}
	cutoff := k.cutoffBySize(through)
	through = cutoff.Seq
	taken := k.Status().TakenThrough
	return k.expire(ctx, store.Expiry{
		Cutoff: func(_, _ string) store.Cutoff { return cutoff },
		Record: func(t *store.Tx) { t.Put(table, takenKey, record.AppendCount(nil, max(taken, through))) },
		Removed: func(store.Expired) {
			if through <= taken {
				return
			}
			taken = through
			k.note(func(s *Status) { s.TakenThrough = through })
			if k.followers != nil {
				k.followers.Taken(through)
			}
		},
	}, func(s *Status) *Removed { return &s.BySize })
}

// shrinkRollups turns the earliest minutes into hours, and drops hours only if that is not enough.
func (k *Keeper) shrinkRollups(ctx context.Context) error {
	for _, tier := range [...]rollup.Tier{rollup.Minutes, rollup.Hours} {
		view, err := k.store.Tables()
		if err != nil {
			return err
		}
		var cutoff store.Cutoff
		if excess := view.RollupBytes() - k.applied.quarter(); excess > 0 {
			cutoff, err = view.EarliestRollups(tier, excess+excess/16+k.applied.quarter()/16)
		}
		view.Close()
		if err == nil {
			err = k.expireRollups(ctx, tier, cutoff)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
