package retention

import (
	"context"
	"errors"
	"time"

	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// longestTurn is how long a purge by age runs before the quota has its turn.
const longestTurn = 2 * time.Second

// purgeByAge leaves nextByAge as it is if there is more to do.
func (k *Keeper) purgeByAge(ctx context.Context) (err error) {
	turn, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	settings, lastSent, waiting := k.applied, k.lastSent(), false
	if settings.hasAges() {
		err = k.expire(turn, store.Expiry{Cutoff: func(device, resource string) store.Cutoff {
			cutoff := k.clock.cutoff(settings.ageOf(device, resource))
			cutoff.Seq, waiting = min(cutoff.Seq, lastSent), waiting || cutoff.Seq > lastSent
			return cutoff
		}}, func(s *Status) *Removed { return &s.ByAge })
	}
	// Rollups keep their ages after they are switched off.
	if err == nil {
		err = k.expireRollups(turn, rollup.Minutes, k.clock.cutoff(settings.Rollups.MinuteAge))
	}
	if err == nil {
		err = k.expireRollups(turn, rollup.Hours, k.clock.cutoff(settings.Rollups.HourAge))
	}
	k.note(func(s *Status) { s.WaitingForForwarders = waiting })
	if err == nil {
		k.nextByAge = k.clock.uptime + settings.Interval
	} else if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}
