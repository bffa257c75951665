package retention

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// limits are the settings that decide what is removed. 0 is no limit.
type limits struct {
	MaxAge, MinuteAge, HourAge time.Duration
	MaxSize                    int64
	Overrides                  map[string]Override
}

func (s *Settings) limits() limits {
	return limits{s.MaxAge, s.Rollups.MinuteAge, s.Rollups.HourAge, s.MaxSize, s.Overrides}
}

func (l limits) ageOf(device, resource string) time.Duration {
	return (&Settings{MaxAge: l.MaxAge, Overrides: l.Overrides}).ownAgeOf(device, resource)
}

// looser returns the limit that keeps more.
func looser[T ~int64](a, b T) T {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}

// keepingAllOf returns settings that remove only what both s and the earlier limits would remove.
func (s Settings) keepingAllOf(earlier limits) Settings {
	s.MaxAge = looser(s.MaxAge, earlier.MaxAge)
	s.MaxSize = looser(s.MaxSize, earlier.MaxSize)
	s.Rollups.MinuteAge = looser(s.Rollups.MinuteAge, earlier.MinuteAge)
	s.Rollups.HourAge = looser(s.Rollups.HourAge, earlier.HourAge)
	s.earlier = &earlier
	return s
}

// ageOf returns how long a series is kept.
func (s *Settings) ageOf(device, resource string) time.Duration {
	age := s.ownAgeOf(device, resource)
	if s.earlier != nil {
		age = looser(age, s.earlier.ageOf(device, resource))
	}
	return age
}

// weigh says what the next limits would remove, if that is over half of what the accepted ones keep, and else "".
func (g *Guard) weigh(ctx context.Context, next limits, now time.Time) (string, error) {
	accepted := g.state.Accepted
	if reflect.DeepEqual(accepted, next) {
		return "", nil
	}
	view, err := g.store.View(nil)
	if err != nil {
		return "", err
	}
	defer view.Close()

	var readings, rollups, folder tally
	for _, stream := range view.Streams {
		if err := readings.addStream(ctx, view, stream, accepted, next, now); err != nil {
			return "", err
		}
	}
	rolled, err := view.RolledSeries(event.Filter{Span: event.Always})
	if err != nil {
		return "", err
	}
	for _, series := range rolled {
		rollups.add(series.Count, series.Span, accepted.HourAge, next.HourAge, now)
	}
	if looser(accepted.MaxSize, next.MaxSize) != next.MaxSize {
		folder = tally{before: float64(g.store.FolderSize()), after: float64(next.MaxSize)}
	}

	switch {
	case readings.lostShare() > 0.5:
		return fmt.Sprintf("%.0f%% of the readings", 100*readings.lostShare()), nil
	case rollups.lostShare() > 0.5:
		return fmt.Sprintf("%.0f%% of the rollups", 100*rollups.lostShare()), nil
	case folder.lostShare() > 0.5:
		return fmt.Sprintf("%.0f%% of the data folder", 100*folder.lostShare()), nil
	}
	return "", nil
}

// A tally estimates how much is kept before a change, and how much of that after it.
type tally struct{ before, after float64 }

func (t tally) lostShare() float64 {
	if t.before == 0 {
		return 0
	}
	return 1 - t.after/t.before
}

// addStream goes block by block, so that one reading with a wild origin cannot skew the estimate much.
func (t *tally) addStream(
	ctx context.Context, view *store.View, stream *store.Stream, accepted, next limits, now time.Time,
) error {
	return view.Each(stream, event.Always, func(ref store.Ref) error {
		for _, column := range ref.Columns {
			oldAge := accepted.ageOf(stream.Device, column.Resource)
			newAge := next.ageOf(stream.Device, column.Resource)
			t.add(int64(column.Count), column.Span, oldAge, newAge, now)
		}
		return ctx.Err()
	})
}

// add goes by origin alone: imported history that is too old goes soon, even if not at once.
func (t *tally) add(count int64, span event.Span, oldAge, newAge time.Duration, now time.Time) {
	kept := keptShare(span, oldAge, now)
	t.before += float64(count) * kept
	t.after += float64(count) * min(kept, keptShare(span, newAge, now))
}

// keptShare is the share of a span that is younger than an age. The future counts as now.
func keptShare(span event.Span, age time.Duration, now time.Time) float64 {
	if age == 0 {
		return 1
	}
	start := float64(event.LikelyTime(span.Start))
	end := float64(min(event.LikelyTime(span.End), now.UnixNano()))
	cutoff := float64(now.UnixNano()) - float64(age)
	switch {
	case end <= cutoff:
		return 0
	case start >= cutoff:
		return 1
	}
	return (end - cutoff) / (end - start)
}
