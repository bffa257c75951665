package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// TraceExpiring gives the minutes of readings that are about to expire the course that those readings have now,
// so that a day's energy is the same afterwards. The minutes are of one series, and in order. It suits store.Expiry.
func (e *Engine) TraceExpiring(device, resource string, minutes []rollup.Bucket) error {
	_, err := viewing(e, []string{device}, func(view *store.View) (any, error) {
		ctx, stop := context.WithCancelCause(context.Background())
		defer stop(nil)
		filter := event.Filter{Devices: []string{device}, Resources: []string{resource}, Span: event.Always}
		listed, err := whole(filter).withRollups(ctx, view)
		if err != nil || len(listed.Items) == 0 {
			return nil, err
		}
		r := e.newReader(ctx, view)
		defer r.close()
		m := &member{series: &listed.Items[0], meaning: e.catalog.Series(device, resource)}
		for _, some := range byUnits(minutes) {
			f := &filler{Aggregation: &Aggregation{}, stop: stop, catalog: e.catalog, now: time.Now().UnixNano()}
			if err := cmp.Or(f.traceMinutes(r, m, some), context.Cause(ctx)); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	return err
}

// mostTraced keeps the parts of one tracing within MaxBuckets.
const mostTraced = MaxBuckets / 4

// byUnits sorts the minutes that have numbers into lists of one unit each.
func byUnits(minutes []rollup.Bucket) (lists [][]*rollup.Bucket) {
	for i := range minutes {
		b := &minutes[i]
		at := slices.IndexFunc(lists, func(list []*rollup.Bucket) bool {
			return list[0].Units == b.Units && len(list) < mostTraced
		})
		switch {
		case b.Count == 0:
		case at < 0:
			lists = append(lists, []*rollup.Bucket{b})
		default:
			lists[at] = append(lists[at], b)
		}
	}
	return lists
}

// traceMinutes aggregates the series with a bucket for the entry of each minute, and one for its inside.
func (f *filler) traceMinutes(r *reader, m *member, minutes []*rollup.Bucket) error {
	units := m.meaning.UnitsOf(minutes[0].Units)
	if err := takeInEarlierRollups(r.view, m.series, minutes); err != nil {
		return err
	}
	if err := f.findEntries(r, m, minutes, units); err != nil {
		return err
	}
	for _, b := range minutes {
		f.calendar.cuts = append(f.calendar.cuts, b.Entry.From, b.Inside.From, b.Inside.To)
	}
	slices.Sort(f.calendar.cuts)
	f.calendar.cuts = slices.Compact(f.calendar.cuts)
	f.Span = event.Span{Start: minutes[0].Entry.From, End: minutes[len(minutes)-1].Inside.To}
	f.needs = needsArea | needsCounter | needsStarts
	f.begin(&Group{}, true)
	f.units = newUnitConverter(&m.meaning, units, units)
	if _, err := f.follower.follow(f, r, m); err != nil {
		return err
	}
	parts := f.finish()
	for _, b := range minutes {
		b.IsTraced = true
		fillCourse(&b.Entry, parts)
		fillCourse(&b.Inside, parts)
		if b.First.IsFloat() { // so that a rise of nothing packs with the others
			b.Entry.Rise, b.Inside.Rise = event.Float(b.Entry.Rise.Float64()), event.Float(b.Inside.Rise.Float64())
		}
	}
	return nil
}

// takeInEarlierRollups makes the inside of each minute span also the readings of that minute that have expired before.
func takeInEarlierRollups(view *store.View, s *series, minutes []*rollup.Bucket) error {
	var earlier []rollup.Bucket
	span := event.Span{Start: minutes[0].Start, End: minutes[len(minutes)-1].End}
	err := view.EachRollup(s.device, s.Resource, rollup.Minutes, span, func(some []rollup.Bucket) error {
		earlier = append(earlier, some...)
		return nil
	})
	for _, b := range minutes {
		origins := b.Origins()
		if at, found := rollup.Find(earlier, b); found && earlier[at].Count > 0 {
			origins = origins.Union(earlier[at].Origins())
		}
		b.Entry = rollup.Course{From: origins.Start, To: origins.Start}
		b.Inside = rollup.Course{From: origins.Start, To: origins.End}
	}
	return err
}

// findEntries makes the entry of each minute begin at the number before its first, if there is one.
func (f *filler) findEntries(r *reader, m *member, minutes []*rollup.Bucket, units string) error {
	f.Span = event.Never // so that it converts the readings and takes none
	f.units = newUnitConverter(&m.meaning, units, units)
	var previous meaning.Sample
	var hasPrevious, isPolled bool
	left := minutes
	arrive := func(sample *meaning.Sample) {
		for len(left) > 0 && left[0].Inside.From <= sample.Time {
			if hasPrevious {
				left[0].Entry.From, left[0].Entry.IsShared = previous.Time, isPolled
			}
			left = left[1:]
		}
		isPolled = sample.Next.IsPoll()
		if sample.HasNumber() && sample.Steps == 0 {
			previous, hasPrevious = *sample, true
		}
	}
	span := event.Span{Start: minutes[0].Inside.From, End: minutes[len(minutes)-1].Inside.From}
	trace := tracing{series: m.series, meaning: m.meaning, span: span, changes: 1, aggregate: f}
	trace.holding = &meaning.Holding{Now: event.Always.Start} // so that no time has passed after the last reading
	trace.visit = func(samples []meaning.Sample) {
		for i := range samples[:len(samples)-1] {
			arrive(&samples[i])
		}
	}
	trace.end = func(last *meaning.Sample, _ meaning.Rhythm) { arrive(last) }
	_, err := r.trace(&trace, f.catalog)
	return err
}

// fillCourse adds up the parts that lie in a course.
func fillCourse(course *rollup.Course, parts []Bucket) {
	first, _ := slices.BinarySearchFunc(parts, course.From, func(b Bucket, from int64) int {
		return cmp.Compare(b.Start, from)
	})
	for i := first; i < len(parts) && parts[i].Start < course.To; i++ {
		c := parts[i].seenCourse()
		course.Held += int64(c.held)
		course.Unheard += int64(c.unheard)
		course.Area += c.area
		course.Rise = course.Rise.Add(c.rise())
		course.Resets += c.resets
		course.Starts += c.starts
		course.Glitches += c.glitches
	}
}
