package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// Aggregation asks for functions of series, bucket by bucket.
type Aggregation struct {
	event.Filter
	Interval  Interval
	Functions []Function
	// Points, if above 0, replaces Interval with one that makes at most that many buckets.
	Points int
	// Combine makes one group of all the devices that have a resource.
	Combine bool
	// Linear joins readings with straight lines. Otherwise each holds until the next.
	Linear bool
	// MaxGap is the longest time between two readings that is joined. 0 means a year.
	MaxGap time.Duration
	// Confined leaves out the readings next to the span, which otherwise
	// carry time-weighted functions and increases to its ends.
	Confined bool
	// Keep, unless nil, leaves out the numbers that it refuses, and all rollups.
	Keep Condition
	// Texts, unless nil, makes each text that it admits the number 1, to be counted, and leaves out all else.
	Texts func(device, text string) bool
}

// Group is the buckets of one series, or of one resource across devices.
type Group struct {
	Device          string // empty if combined
	Resource        string
	Type, Units     string // of the newest reading; empty where combined devices differ
	Devices         int
	Interval        time.Duration // the one chosen for Aggregation.Points
	Buckets         []Bucket      // in order; those that nothing falls in are left out
	SkippedReadings int64
	// Rollups spans the expired readings that rollups stood for, and RollupWidth is their coarsest. It is 0 if there were none.
	Rollups     event.Span
	RollupWidth time.Duration
}

// Aggregate visits each group that has readings in the span, by device and
// then resource. A group is valid during its visit. A query that would pass a
// limit fails with ErrTooLarge, nearly always before the first visit.
func (e *Engine) Aggregate(ctx context.Context, q Aggregation, visit func(*Group) error) error {
	_, err := viewing(e, q.Devices, func(view *store.View) (any, error) { return nil, e.aggregate(ctx, view, &q, visit) })
	return err
}

func (e *Engine) aggregate(ctx context.Context, view *store.View, q *Aggregation, visit func(*Group) error) error {
	f := filler{Aggregation: q}
	for _, function := range q.Functions {
		f.needs |= function.needs
	}
	listed, err := whole(q.Filter).withRollups(ctx, view)
	if err != nil {
		return err
	}
	all := listed.Items
	var chosen time.Duration
	if q.Points > 0 {
		chosen = q.chooseInterval(all)
	}
	f.calendar.Interval = q.Interval
	groups := q.groups(all)
	weight, mostBuckets, err := f.weigh(groups)
	if err != nil {
		return err
	}
	leave, err := e.gate.admit(ctx, weight)
	if err != nil {
		return err
	}
	defer leave()
	list := bucketLists.Get().(*[]Bucket)
	f.buckets = slices.Grow((*list)[:0], int(min(mostBuckets, usualBuckets)))
	defer func() { *list = f.buckets; bucketLists.Put(list) }()
	ctx, f.stop = context.WithCancelCause(ctx)
	defer f.stop(nil)

	r := e.newReader(ctx, view)
	defer r.close()
	r.hours.Omit = block.Omit{
		Extremes: !slices.ContainsFunc(q.Functions, func(f Function) bool { return f.side != 0 || f.spreads }),
		Ends:     !f.needsOrder(),
	}
	if err := f.checkRanked(r, groups, e.mostRanked); err != nil {
		return err
	}
	for _, members := range groups {
		group, err := f.fill(r, members)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		if group.Interval = chosen; len(group.Buckets) > 0 {
			if err := visit(group); err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseInterval divides the span, or where it is open, the time that the series cover.
func (q *Aggregation) chooseInterval(all []series) time.Duration {
	span, data := q.Span, event.Never
	for i := range all {
		data = data.Union(all[i].Span)
	}
	if span.Start == event.Always.Start {
		span.Start = data.Start
	}
	if span.End == event.Always.End {
		span.End = data.End
	}
	length := time.Duration(min(uint64(span.End-span.Start)/uint64(max(q.Points-1, 1)), 1<<63-2) + 1)
	if length > 3*time.Hour && length < 366*day { // blocks have summaries of whole hours
		length = (length + time.Hour - 1).Truncate(time.Hour)
	}
	q.Interval = Every(length, 0, nil)
	return length
}

func (q *Aggregation) groups(all []series) (groups [][]series) {
	if q.Combine {
		slices.SortStableFunc(all, func(a, b series) int { return strings.Compare(a.Resource, b.Resource) })
	}
	for len(all) > 0 {
		n := 1
		for q.Combine && n < len(all) && all[n].Resource == all[0].Resource {
			n++
		}
		groups, all = append(groups, all[:n]), all[n:]
	}
	return groups
}

func (f *filler) fill(r *reader, members []series) (*Group, error) {
	first := &members[0]
	group := &Group{Device: first.device, Resource: first.Resource, Type: first.Type, Units: first.Units, Devices: len(members), Rollups: event.Never}
	if f.Combine {
		group.Device = ""
	}
	f.begin(group)
	for i := range members {
		s := &members[i]
		if s.Type != group.Type {
			group.Type = ""
		}
		if s.Units != group.Units {
			group.Units = ""
		}
		if err := f.fillFrom(r, s); err != nil {
			return nil, err
		}
	}
	group.Buckets = f.finish()
	for i := range group.Buckets {
		group.SkippedReadings += group.Buckets[i].Skipped
	}
	return group, nil
}

func (f *filler) fillFrom(r *reader, s *series) (err error) {
	if f.device, f.previous = s.device, (point{}); f.Texts != nil {
		r.points.Code = f.codeOfText
	}
	if f.needs&(needsArea|needsIncrease) != 0 && !f.Confined && s.Span.Start < f.Start {
		if f.previous, err = r.nearest(s, event.Span{Start: s.Span.Start, End: f.Start - 1}, store.Descending); err != nil {
			return err
		}
	}
	if s.rolledUp > 0 && f.Keep == nil && f.Texts == nil {
		if err := f.addRollups(r, s); err != nil {
			return err
		}
	}
	if err := r.read(s, f.Span, f); err != nil || f.needs&needsArea == 0 || f.Confined || s.Span.End <= f.End {
		return err
	}
	next, err := r.nearest(s, event.Span{Start: f.End + 1, End: s.Span.End}, store.Ascending)
	f.step(next)
	return err
}
