package query

import (
	"cmp"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

var tiers = [...]rollup.Tier{rollup.Hours, rollup.Minutes}

// addRollups adds the summaries of a series' expired readings.
func (f *filler) addRollups(r *reader, s *series) error {
	for _, tier := range tiers {
		err := r.view.EachRollup(s.device, s.Resource, tier, f.Span, func(rollups []rollup.Bucket) error {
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
func (f *filler) addRollup(sent *rollup.Bucket, width time.Duration) {
	seen := seenIn(&sent.Summary)
	if sent.Count == 0 {
		seen = event.At(sent.Start)
	}
	converted := f.units.rollup(*sent, seen.Overlaps(f.Span))
	if !seen.Overlaps(f.Span) || converted.Count+converted.Skipped == 0 {
		return
	}
	f.group.Rollups = f.group.Rollups.Union(seen)
	f.group.RollupWidth = max(f.group.RollupWidth, width)
	if f.Has(seen.Start) {
		b := f.bucketAt(seen.Start)
		b.Merge(converted.Summary)
		b.Seen, b.RolledUp = b.Seen.Union(seen), true
	}
	if f.needs&needsStarts != 0 && !converted.IsTraced && mayHideStarts(&converted.Summary) {
		f.eachBucketIn(seen.Intersection(f.Span), func(b *Bucket, _ event.Span) { b.ownCourse().startsUnknown = true })
	}
}

func mayHideStarts(s *event.Summary) bool {
	return s.Count > 2 && !isConstant(s) && s.Min.Float64() <= 0 && 0 <= s.Max.Float64()
}

// rollupPiece is how much time a rollupQueue loads at once: one chunk of hours.
const rollupPiece = int64(rollup.PerChunk * time.Hour)

// rollupQueue yields the hours and the minutes of a series together, in order of time.
type rollupQueue struct {
	view   *store.View
	series *series
	left   event.Span // not yet loaded
	loaded []rollup.Bucket
	err    error
}

// startOf is the origin of a rollup's first number, if it has one.
func startOf(b *rollup.Bucket) int64 {
	return b.Origins().Start
}

// peek returns nil after the last rollup, and after an error.
func (q *rollupQueue) peek() *rollup.Bucket {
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
		err := q.view.EachRollup(q.series.device, q.series.Resource, tier, piece, func(rollups []rollup.Bucket) error {
			q.loaded = append(q.loaded, rollups...)
			return nil
		})
		q.err = cmp.Or(q.err, err)
	}
	slices.SortFunc(q.loaded, func(a, b rollup.Bucket) int { return cmp.Compare(startOf(&a), startOf(&b)) })
}
