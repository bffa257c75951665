package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
)

var errTooManyUnits = fmt.Errorf(
	"%w: the readings of a series, or of a combined resource, have more than %d different units",
	ErrTooLarge, MaxUnits)

// member is a series on its way into a group.
type member struct {
	*series
	meaning meaning.Series
	// units are those of its numbers in the span, once it has been read.
	units []string
}

// fillEachUnit visits the groups of some series. They nearly always have the units of their newest
// reading, and then make one group at the first try. If not, they are read again for each kind of unit.
func (f *filler) fillEachUnit(r *reader, all []series, visit func(*Group) error) error {
	members := make([]*member, len(all))
	for i := range all {
		s := &all[i]
		members[i] = &member{series: s, meaning: f.catalog.Series(s.device, s.Resource)}
		members[i].meaning.Sampling = cmp.Or(f.Sampling, members[i].meaning.Sampling)
	}
	expected := members[0].meaning.UnitsOf(members[0].Units)
	group, seen, err := f.fill(r, members, expected)
	if err != nil {
		return err
	}
	targets := TargetUnits(slices.Concat(seen...))
	switch {
	case len(targets) > MaxUnits:
		return errTooManyUnits
	case len(targets) == 0, len(targets) == 1 && targets[0] == expected:
		return f.handOver(group, visit)
	}
	for i, m := range members {
		m.units = seen[i]
		if len(m.units) == 0 {
			m.units = []string{m.meaning.UnitsOf(m.Units)}
		}
	}
	for _, target := range targets {
		hasOtherUnits := func(m *member) bool {
			return !slices.ContainsFunc(m.units, func(units string) bool { return convertible(units, target) })
		}
		if group, _, err = f.fill(r, slices.DeleteFunc(slices.Clone(members), hasOtherUnits), target); err != nil {
			return err
		}
		if err := f.handOver(group, visit); err != nil {
			return err
		}
	}
	return nil
}

// handOver passes over a group that has nothing to say.
func (f *filler) handOver(group *Group, visit func(*Group) error) error {
	if len(group.Buckets) == 0 && group.Gaps.Count == 0 {
		return nil
	}
	f.values += len(group.Buckets) * (len(f.Functions) + 1)
	if f.values > 2*MaxValues { // weigh has refused all that it could foresee
		return tooManyValues(f.values)
	}
	return visit(group)
}

// fill makes the group of some series in one unit. It also returns the units that it has met in each.
func (f *filler) fill(r *reader, members []*member, units string) (group *Group, seen [][]string, err error) {
	group = &Group{
		Device: members[0].device, Resource: members[0].Resource, Type: members[0].Type, Units: units, Rollups: event.Never,
	}
	if f.Combine {
		group.Device = ""
	}
	f.begin(group, len(members) == 1)
	extent := event.Never
	for _, m := range members {
		blank := units
		if len(m.units) > 0 {
			blank = m.units[0]
		}
		f.device = m.device
		f.units = newUnitConverter(&m.meaning, units, blank)
		reached, err := f.fillFrom(r, m)
		if err = cmp.Or(context.Cause(r.ctx), err); err != nil {
			return nil, nil, err
		}
		seen = append(seen, f.units.seen())
		if reached.Overlaps(f.Span) || !f.Combine {
			group.Devices++
			extent = extent.Union(reached)
			if m.Type != group.Type {
				group.Type = ""
			}
		}
	}
	if f.needs&needsCoverage != 0 && group.Devices > 0 {
		f.addAskedTime(extent)
	}
	group.Buckets = f.finish()
	for i := range group.Buckets {
		group.SkippedReadings += group.Buckets[i].Skipped
	}
	for _, incidents := range [...]*Incidents{&group.Gaps, &group.Glitches, &group.Resets} {
		incidents.sort()
	}
	if f.Points > 0 && f.needs&needsTimeline == 0 && len(members) == 1 {
		err = f.findChartGaps(r, members[0])
	}
	return group, seen, cmp.Or(context.Cause(r.ctx), err)
}

// fillFrom adds a series to the group. It returns the time in which the series had a value, or should have had one.
func (f *filler) fillFrom(r *reader, m *member) (reached event.Span, err error) {
	if f.Texts != nil {
		r.points.Code = f.codeOfText
	}
	if f.usesRollups(m.series) {
		if err := f.addRollups(r, m.series); err != nil {
			return reached, err
		}
	}
	if f.needs&needsTimeline != 0 {
		return f.follower.follow(f, r, m)
	}
	return m.Span, r.read(m.series, f.Span, f)
}

func (f *filler) usesRollups(s *series) bool {
	return s.rolledUp > 0 && f.Keep == nil && f.Texts == nil
}

// timed is the part of the span that counts as time. The end is inclusive, but a
// range from midnight to midnight lasts a day, and not a nanosecond more.
func (f *filler) timed() event.Span {
	if f.End%1e9 == 0 || f.calendar.cuts != nil {
		return event.Span{Start: f.Start, End: f.End - 1}
	}
	return f.Span
}

// lastCovered is the end of the time that coverage is a share of, for series that reach up to some time.
func (f *filler) lastCovered(reached int64) int64 {
	if f.End == event.Always.End {
		return reached
	}
	return min(f.timed().End, max(f.now, reached))
}

// addAskedTime lists every bucket of the span, with the time in it that the group's devices could have covered.
func (f *filler) addAskedTime(extent event.Span) {
	asked := event.Span{Start: f.Start, End: f.lastCovered(extent.End)}
	if asked.Start == event.Always.Start {
		asked.Start = extent.Start
	}
	if !f.Interval.IsZero() && f.Start == event.Always.Start {
		asked.Start = f.calendar.at(extent.Start).Start
	}
	if !f.Interval.IsZero() && f.End == event.Always.End {
		asked.End = min(f.calendar.at(extent.End).End, max(f.now, extent.End))
	}
	f.eachBucketIn(asked, func(b *Bucket, part event.Span) {
		b.ownCourse().asked = lengthOf(part) * float64(f.group.Devices)
	})
}

// eachBucketIn visits the buckets of a span, with the part of it that lies in each.
func (f *filler) eachBucketIn(span event.Span, visit func(b *Bucket, part event.Span)) {
	for !span.IsEmpty() {
		b := f.bucketAt(span.Start)
		part := event.Span{Start: span.Start, End: min(b.End, span.End)}
		visit(b, part)
		if part.End == span.End {
			return
		}
		span.Start = part.End + 1
	}
}

// lengthOf is the nanoseconds in a span.
func lengthOf(span event.Span) float64 { return distance(span.Start, span.End) + 1 }
