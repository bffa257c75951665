package query

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// rollupReach is how far beyond the span the neighbours of its first and last readings are sought among rollups.
const rollupReach = int64(day)

// addRollups comes before the series' raw readings, which are as a rule the later ones.
func (f *filler) addRollups(r *reader, s *series) error {
	span, stepping := f.Span, f.needs&(needsArea|needsIncrease) != 0
	if stepping && !f.Confined {
		span = event.Span{Start: shifted(span.Start, -rollupReach), End: shifted(span.End, rollupReach)}
	}
	for _, tier := range [...]store.Tier{store.Hours, store.Minutes} {
		err := r.view.EachRollup(s.device, s.Resource, tier, span, func(rollups []store.Bucket) error {
			for i := range rollups {
				f.addRollup(&rollups[i], time.Duration(tier.Width()))
				if stepping && rollups[i].Count > 0 {
					f.stepThrough(&rollups[i].Summary)
				}
			}
			return r.ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addRollup gives the whole of a rollup to the bucket of its first reading, so
// that it counts once however time is cut.
func (f *filler) addRollup(rollup *store.Bucket, width time.Duration) {
	seen := seenIn(&rollup.Summary)
	if rollup.Count == 0 {
		seen = event.At(rollup.Start)
	}
	if seen.Overlaps(f.Span) {
		f.group.Rollups, f.group.RollupWidth = f.group.Rollups.Union(seen), max(f.group.RollupWidth, width)
	}
	if f.Has(seen.Start) {
		b := f.bucketAt(seen.Start)
		b.Merge(rollup.Summary)
		b.Seen, b.RolledUp = b.Seen.Union(seen), true
	}
}

// stepThrough is step for the numbers of a rollup, taken as evenly spaced.
// A counter that did not only rise is taken to have restarted once, at its highest.
func (f *filler) stepThrough(s *event.Summary) {
	if f.previous.ok && s.FirstAt < f.previous.time {
		return
	}
	f.step(point{s.FirstAt, s.First, true})
	f.previous = point{s.LastAt, s.Last, true}
	if s.Count == 1 {
		return
	}
	if f.needs&needsArea != 0 {
		unweighted := s.Last.Float64()
		if f.Linear {
			unweighted = (s.First.Float64() + s.Last.Float64()) / 2
		}
		level := event.Float((s.Sum.Float64() - unweighted) / float64(s.Count-1))
		f.spread(point{s.FirstAt, level, true}, point{s.LastAt, level, true})
	}
	if f.needs&needsIncrease != 0 && f.Has(s.FirstAt) {
		rise := s.Max.Sub(s.First)
		if s.Min.Compare(s.First) < 0 || s.Last.Compare(s.Max) < 0 {
			rise = rise.Add(s.Last)
		}
		b := f.bucketAt(s.FirstAt)
		b.increase = b.increase.Add(rise)
	}
}
