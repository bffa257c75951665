package query

import (
	"cmp"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

var tiers = [...]store.Tier{store.Hours, store.Minutes}

// addRollups adds the summaries of a series' expired readings.
func (f *filler) addRollups(r *reader, s *series) error {
	f.units.enter(s.rolled.Units)
	for _, tier := range tiers {
		err := r.view.EachRollup(s.device, s.Resource, tier, f.Span, func(rollups []store.Bucket) error {
			for i := range rollups {
				f.addRollup(&rollups[i], time.Duration(tier.Width()))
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
	summary := f.units.summary(rollup.Summary, seen.Overlaps(f.Span))
	if !seen.Overlaps(f.Span) || summary == (event.Summary{}) {
		return
	}
	f.group.Rollups = f.group.Rollups.Union(seen)
	f.group.RollupWidth = max(f.group.RollupWidth, width)
	if f.Has(seen.Start) {
		b := f.bucketAt(seen.Start)
		b.Merge(summary)
		b.Seen, b.RolledUp = b.Seen.Union(seen), true
	}
	if f.needs&needsStarts != 0 && mayHideStarts(&summary) {
		f.eachBucketIn(seen.Intersection(f.Span), func(b *Bucket, _ event.Span) { b.ownCourse().startsUnknown = true })
	}
}

func mayHideStarts(s *event.Summary) bool {
	return s.Count > 2 && !isConstant(s) && s.Min.Float64() <= 0 && 0 <= s.Max.Float64()
}

// rollupPiece is how much time a rollupQueue loads at once: one chunk of hours.
const rollupPiece = int64(240 * time.Hour)

// rollupQueue yields the hours and the minutes of a series together, in order of time.
type rollupQueue struct {
	view   *store.View
	series *series
	left   event.Span // not yet loaded
	loaded []store.Bucket
	err    error
}

// startOf is the origin of a rollup's first number, if it has one.
func startOf(rollup *store.Bucket) int64 {
	if rollup.Count == 0 {
		return rollup.Start
	}
	return rollup.FirstAt
}

// peek returns nil after the last rollup, and after an error.
func (q *rollupQueue) peek() *store.Bucket {
	for len(q.loaded) == 0 {
		if q.left.IsEmpty() || q.err != nil {
			return nil
		}
		q.loadPiece()
	}
	return &q.loaded[0]
}

func (q *rollupQueue) drop() { q.loaded = q.loaded[1:] }

func (q *rollupQueue) loadPiece() {
	piece := q.left
	piece.End = min(piece.End, shifted(piece.Start, rollupPiece-1-floorMod(piece.Start, rollupPiece)))
	if piece == q.left {
		q.left = event.Never
	} else {
		q.left.Start = piece.End + 1
	}
	for _, tier := range tiers {
		err := q.view.EachRollup(q.series.device, q.series.Resource, tier, piece, func(rollups []store.Bucket) error {
			q.loaded = append(q.loaded, rollups...)
			return nil
		})
		q.err = cmp.Or(q.err, err)
	}
	slices.SortFunc(q.loaded, func(a, b store.Bucket) int { return cmp.Compare(startOf(&a), startOf(&b)) })
}
