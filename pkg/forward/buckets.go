package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// bucketsAtOnce is how many buckets make a batch.
	bucketsAtOnce = 2048
	// bucketProfile is the profile name of a bucket's event.
	bucketProfile = "aggregate"
)

// twiceAggregated matches the source of an aggregate of aggregates, such as temp_1m_avg_1h.
var twiceAggregated = regexp.MustCompile(`_\d[\d.hms]*_[a-z][a-z\d.]*_\d[\d.hms]*$`)

type seriesName struct{ device, resource string }

// changed is a bucket that has yet to be sent as it now is.
type changed struct {
	start int64
	seq   uint64        // of the first event that changed it
	due   time.Duration // from buckets.began
	// units are those of the readings that changed it, or the zero value if they differ.
	units unique.Handle[string]
}

// tracked is a series with such buckets, or with some that a backlog may still touch.
type tracked struct {
	seriesName
	changed []changed // in order of start
	// The buckets that were last worked out count the events up to doneThrough.
	done        event.Span
	doneThrough uint64
	doneUnits   string // of the readings that had changed them
}

// run is buckets of one series that follow each other. They have the same units, since a query
// converts all its buckets into one, and a bucket's value must not depend on those that go with it.
type run struct {
	*tracked
	span  event.Span
	units unique.Handle[string]
}

var mixedUnits unique.Handle[string]

// leadsTo reports whether a bucket of a series may join the run.
func (r *run) leadsTo(s *tracked, c changed) bool {
	return r.tracked == s && r.span.End+1 == c.start && r.units == c.units && c.units != mixedUnits
}

// buckets turns events into the buckets that they change. It keeps no values: each
// bucket is worked out from the store, and set aside if that no longer holds all of it.
type buckets struct {
	*forwarder
	interval  query.Interval
	label     string // such as 5m
	names     []string
	functions []query.Function
	series    map[seriesName]*tracked
	waiting   []*tracked // those with changed buckets; a device's tend to lie together
	count     int        // of changed buckets
	began     time.Time
	resending bool // a batch may have buckets that were sent before a rewind
}

func newBuckets(f *forwarder) *buckets {
	b := &buckets{forwarder: f, interval: query.Every(f.settings.Interval, 0, nil), series: map[seriesName]*tracked{}, began: time.Now()}
	b.names, b.functions, _ = f.settings.functions() // Validate has checked them
	b.label = strings.Replace(strings.Replace(f.settings.Interval.String(), "m0s", "m", 1), "h0m", "h", 1)
	return b
}

// isEcho is true of our own aggregates that have come back, and of those that have passed two gateways.
// To aggregate them in turn would never end.
func (b *buckets) isEcho(e *event.Event) bool {
	if e.Profile != bucketProfile || !strings.Contains(e.Tags, gatewayTag) {
		return false
	}
	return b.link.gatewayOf(e) == b.shared.Gateway || twiceAggregated.MatchString(e.Source)
}

// mark notes the buckets that an event falls in. One is due shortly after it ends or, if the
// device's clock says otherwise, between no time and one interval after the event came.
func (b *buckets) mark(e *event.Event, resent bool) {
	if b.isEcho(e) {
		return
	}
	b.resending = b.resending || resent
	for i := range e.Readings {
		r := &e.Readings[i]
		if class, _ := event.ClassOf(r.Type); class == event.Other {
			continue
		}
		s := b.series[seriesName{e.Device, r.Resource}]
		if s == nil {
			s = &tracked{seriesName: seriesName{unique.Make(e.Device).Value(), unique.Make(r.Resource).Value()}}
			b.series[s.seriesName] = s
		}
		if e.Seq <= s.doneThrough && s.done.Has(r.Origin) {
			continue
		}
		span := b.interval.At(r.Origin)
		at, known := slices.BinarySearchFunc(s.changed, span.Start, func(c changed, start int64) int { return cmp.Compare(c.start, start) })
		if known {
			c := &s.changed[at]
			c.seq = min(c.seq, e.Seq)
			if c.units != mixedUnits && c.units.Value() != r.Units {
				c.units = mixedUnits
			}
			continue
		}
		if len(s.changed) == 0 {
			b.waiting = append(b.waiting, s)
		}
		now := time.Now()
		received := min(e.Received, now.UnixNano())
		due := min(max(span.End, received), received+int64(b.settings.Interval))
		wait := now.Sub(b.began) + time.Duration(due-now.UnixNano()) + b.shared.BucketDelay
		s.changed = slices.Insert(s.changed, at, changed{span.Start, e.Seq, wait, unique.Make(r.Units)})
		b.count++
	}
}

// held gives the lowest sequence that an unsent bucket needs, and when the next is due. b may be nil.
func (b *buckets) held() (seq uint64, next time.Time, holds bool) {
	if b == nil || b.count == 0 {
		return 0, next, false
	}
	least := b.waiting[0].changed[0]
	for _, s := range b.waiting {
		for _, c := range s.changed {
			least.seq, least.due = min(least.seq, c.seq), min(least.due, c.due)
		}
	}
	return least.seq, b.began.Add(least.due), true
}

// isCrowded bounds memory: beyond two buckets a series, a batch goes before its time.
func (b *buckets) isCrowded() bool { return b.count >= 2*len(b.series)+bucketsAtOnce }

// due returns up to a batch of buckets.
func (b *buckets) due() (runs []run, isFull bool) {
	now, crowded, count := time.Since(b.began), b.isCrowded(), 0
	for _, s := range b.waiting {
		for _, c := range s.changed {
			if c.due > now && (!crowded || len(s.changed) <= 2) {
				continue
			}
			span := b.interval.At(c.start)
			last := len(runs) - 1
			if last >= 0 && runs[last].leadsTo(s, c) {
				runs[last].span.End = span.End
			} else {
				runs = append(runs, run{s, span, c.units})
			}
			if count++; count == bucketsAtOnce {
				return runs, true
			}
		}
	}
	return runs, false
}

// collect works out buckets, and adds an event for each. One query serves the runs that share a device and a span.
func (b *buckets) collect(ctx context.Context, runs []run, to *batch) error {
	order := func(a, b run) int {
		return cmp.Or(strings.Compare(a.device, b.device), cmp.Compare(a.span.Start, b.span.Start), cmp.Compare(a.span.End, b.span.End))
	}
	slices.SortFunc(runs, order)
	var resources []string
	for i, r := range runs {
		b.count -= len(r.changed)
		r.changed = slices.DeleteFunc(r.changed, func(c changed) bool { return r.span.Has(c.start) })
		if b.count += len(r.changed); len(r.changed) == 0 {
			r.changed = nil
		}
		r.done, r.doneThrough, r.doneUnits = r.span, b.Store.LastSeq(), ""
		if r.units != mixedUnits {
			r.doneUnits = r.units.Value()
		}
		resources = append(resources, r.resource)
		if i+1 == len(runs) || order(r, runs[i+1]) != 0 {
			filter := event.Filter{Devices: []string{r.device}, Resources: resources, Span: r.span}
			if err := b.workOutOrSetAside(ctx, filter, to); err != nil {
				return err
			}
			resources = nil
		}
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(s *tracked) bool { return s.changed == nil })
	b.resending = b.resending && b.count > 0
	return nil
}

// workOutOrSetAside is workOut, but finds by halving the buckets that can never be worked out, and sets them aside.
func (b *buckets) workOutOrSetAside(ctx context.Context, filter event.Filter, to *batch) error {
	before := *to
	cause := b.workOut(ctx, filter, to)
	if !store.IsDamage(cause) && !errors.Is(cause, query.ErrTooLarge) && !errors.Is(cause, errSeveralUnits) {
		return cause
	}
	*to = before
	first, second := filter, filter
	middle := b.interval.At(filter.Start + (filter.End-filter.Start)/2 + 1).Start
	switch half := len(filter.Resources) / 2; {
	case half > 0:
		first.Resources, second.Resources = filter.Resources[:half], filter.Resources[half:]
	case middle > filter.Start:
		first.End, second.Start = middle-1, middle
	default:
		reason := cause.Error()
		if store.IsDamage(cause) {
			reason = unreadable(cause)
		}
		from := &sender{device: filter.Devices[0], readings: int64(len(b.functions))}
		to.setAside(from, filter.Resources[0]+"_"+b.label, filter.Start, reason)
		return nil
	}
	if err := b.workOutOrSetAside(ctx, first, to); err != nil {
		return err
	}
	return b.workOutOrSetAside(ctx, second, to)
}

var errSeveralUnits = errors.New("its readings have units that do not convert into each other, so it has no one value")

// workOut adds the buckets of one device that the filter selects.
func (b *buckets) workOut(ctx context.Context, filter event.Filter, to *batch) error {
	var previous string
	return b.Query.Aggregate(ctx, query.Aggregation{Filter: filter, Interval: b.interval, Functions: b.functions}, func(g *query.Group) error {
		expected := b.series[seriesName{g.Device, g.Resource}].doneUnits
		isConverted := expected != "" && g.Units != expected && len(g.Buckets) > 1 // and so to be worked out one by one
		if g.Resource == previous || isConverted {
			return errSeveralUnits
		}
		previous = g.Resource
		holes, err := b.holesOf(g) // from a later view than the query's, so that no purge goes unseen
		if err != nil {
			return err
		}
		coarse := event.Never // rollups that do not fit into buckets
		if g.RollupWidth > 0 && b.settings.Interval%g.RollupWidth != 0 {
			coarse = g.Rollups
		}
		for i := range g.Buckets {
			e := b.eventOf(g, &g.Buckets[i])
			switch bucket := b.interval.At(e.Origin); {
			case len(e.Readings) == 0:
			case !holes.Overlaps(bucket) && !coarse.Overlaps(bucket):
				to.resending = b.resending
				b.add(to, e)
			default:
				to.setAside(to.senderOf(e, b.shared.Gateway, len(e.Readings)), e.Source, e.Origin,
					"retention has removed readings from the time of this bucket, so its values would be partial")
			}
		}
		return nil
	})
}

func (b *buckets) holesOf(g *query.Group) (store.Holes, error) {
	view, err := b.Store.Tables()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return view.Holes(g.Device, g.Resource)
}

func (b *buckets) eventOf(g *query.Group, bucket *query.Bucket) *event.Event {
	e := &event.Event{Device: g.Device, Profile: bucketProfile, Source: g.Resource + "_" + b.label, Origin: bucket.Start}
	e.Readings = make([]event.Reading, 0, len(b.functions))
	for i, function := range b.functions {
		n, ok := function.Of(bucket)
		if !ok {
			continue
		}
		r := event.Reading{Origin: e.Origin, Resource: e.Source + "_" + b.names[i], Type: "Float64", Value: n.String()}
		if !isOneOf(b.names[i], "count", "skipped") {
			r.Units = g.Units
		}
		e.Readings = append(e.Readings, r)
	}
	if kind := b.settings.kind(); kind == EdgeX || kind == MQTT {
		b.identify(e)
	}
	return e
}

// identify derives ids from the content, so that a receiver drops a mere resend and keeps a change.
func (b *buckets) identify(e *event.Event) {
	content := fmt.Appendf(nil, "%q %q %d", b.shared.Gateway, e.Device, e.Origin)
	for i := range e.Readings {
		content = fmt.Appendf(content, " %q=%s", e.Readings[i].Resource, e.Readings[i].Value)
	}
	id := uuid.NewSHA1(uuid.Nil, content)
	e.ID = id.String()
	for i := range e.Readings {
		e.Readings[i].ID = uuid.NewSHA1(id, []byte(e.Readings[i].Resource)).String()
	}
}
