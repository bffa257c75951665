package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/read"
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
	// MaxGap, if above 0, is the longest silence in which a value holds. Otherwise the series' rhythm decides.
	MaxGap time.Duration
	// Sampling, unless it is unknown, overrules all that is known of how the series report.
	Sampling meaning.Sampling
	// Confined is InfluxDB's way with polled readings: only those in the span are joined, and
	// only polled ones by Linear. Values that were sent on change hold as ever.
	Confined bool
	// Keep, unless nil, leaves out the numbers that it refuses, and all rollups.
	Keep Condition
	// Texts, unless nil, makes each text that it admits the number 1, to be counted, and leaves out all else.
	Texts func(device, text string) bool
}

// FollowsCourse reports whether a function depends on the way from each reading to the next.
func (q *Aggregation) FollowsCourse() bool {
	return slices.ContainsFunc(q.Functions, func(f Function) bool { return f.needs&needsTimeline != 0 })
}

// Group is the buckets of one series, or of one resource across devices.
// Readings in units that do not convert into each other make a group each.
type Group struct {
	Device   string // empty if combined
	Resource string
	Type     string // of the newest reading; empty where combined devices differ
	Units    string // of its own readings
	Devices  int
	Interval time.Duration // the one chosen for Aggregation.Points
	// Buckets are in order. Those that nothing falls in are left out, unless Coverage is asked for.
	// There may be none, where a group has only a gap to tell of.
	Buckets         []Bucket
	SkippedReadings int64
	// Rollups spans the expired readings that rollups stood for, and RollupWidth is their coarsest. It is 0 if there were none.
	Rollups     event.Span
	RollupWidth time.Duration

	// What the functions that follow a series through time rest on. A chart has its gaps too.
	Gaps, Glitches, Resets Incidents
}

// Aggregate visits each group that has readings in the span, by device and
// then resource. A group is valid during its visit. A query that would pass a
// limit fails with ErrTooLarge, nearly always before the first visit.
func (e *Engine) Aggregate(ctx context.Context, q Aggregation, visit func(*Group) error) error {
	_, err := viewing(e, q.Devices, func(view *store.View) (any, error) { return nil, e.aggregate(ctx, view, &q, visit) })
	return err
}

func (e *Engine) aggregate(ctx context.Context, view *store.View, q *Aggregation, visit func(*Group) error) error {
	f := filler{Aggregation: q, catalog: e.catalog, now: time.Now().UnixNano()}
	for _, function := range q.Functions {
		f.needs |= function.needs
	}
	filter := q.Filter
	if f.needs&needsTimeline != 0 {
		filter.Start = event.Always.Start // the last value before the span may still hold
	}
	listed, err := whole(filter).withRollups(ctx, view)
	if err != nil {
		return err
	}
	all := listed.Items
	var chosen time.Duration
	if q.Points > 0 {
		chosen = q.chooseInterval(all)
		f.chartInterval = chosen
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
	r.hours.Omit = read.Omit{
		Extremes: !slices.ContainsFunc(q.Functions, func(f Function) bool { return f.side != 0 || f.spreads }),
		Ends:     !f.needsOrder(),
	}
	if err := f.checkRanked(r, groups, e.mostRanked); err != nil {
		return err
	}
	for _, members := range groups {
		err := f.fillEachUnit(r, members, func(group *Group) error {
			group.Interval = chosen
			return visit(group)
		})
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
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
